//! What the registry says about drivers, layers and programs.

use std::path::PathBuf;

use winreg::RegKey;
use winreg::enums::{HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE};

use super::packages::{application_id, compatibility_pack};
use super::present::present_adapters;
use crate::system::platform::Environment;

const DISPLAY_ADAPTERS: &str =
    r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}";
const GRAPHICS_SETTINGS: &str = r"Software\Microsoft\DirectX\UserGpuPreferences";
const GENERAL_SETTINGS: &str = "DirectXUserGlobalSettings";

/// Where the registry lists one kind of manifest.
struct RegistryKind {
    /// The name of its directory on Linux.
    name: &'static str,
    key: &'static str,
    /// The value under which a display driver lists its own.
    adapter_value: &'static str,
}

static KINDS: [RegistryKind; 4] = [
    RegistryKind {
        name: "icd.d",
        key: "Drivers",
        adapter_value: "VulkanDriverName",
    },
    RegistryKind {
        name: "implicit_layer.d",
        key: "ImplicitLayers",
        adapter_value: "VulkanImplicitLayers",
    },
    RegistryKind {
        name: "explicit_layer.d",
        key: "ExplicitLayers",
        adapter_value: "VulkanExplicitLayers",
    },
    RegistryKind {
        name: "loader_settings.d",
        key: "LoaderSettings",
        adapter_value: "VulkanLoaderSettings",
    },
];

fn kind_named(name: &str) -> Option<&'static RegistryKind> {
    KINDS.iter().find(|kind| kind.name == name)
}

pub(super) fn hive(is_system: bool) -> RegKey {
    RegKey::predef(if is_system {
        HKEY_LOCAL_MACHINE
    } else {
        HKEY_CURRENT_USER
    })
}

/// The key whose values name the manifests of this kind.
pub(super) fn key_for(kind: &str) -> Option<String> {
    let key = kind_named(kind)?.key;
    Some(format!(r"SOFTWARE\Khronos\Vulkan\{key}"))
}

/// A value of 0 turns its manifest on.
pub(super) fn registered(is_system: bool, kind: &str) -> Vec<PathBuf> {
    let Some(key) = key_for(kind).and_then(|path| hive(is_system).open_subkey(path).ok()) else {
        return Vec::new();
    };
    key.enum_values()
        .map_while(Result::ok)
        .filter(|(_, value)| *value.bytes == [0; 4])
        .map(|(name, _)| name.into())
        .collect()
}

/// The keys of the adapters that are present, which are the ones that the loader asks.
fn adapters() -> Vec<RegKey> {
    let Ok(class) = hive(true).open_subkey(DISPLAY_ADAPTERS) else {
        return Vec::new();
    };
    let all = || class.enum_keys().map_while(Result::ok).collect();
    present_adapters()
        .unwrap_or_else(all)
        .iter()
        .filter_map(|name| class.open_subkey(name).ok())
        .collect()
}

/// The manifests of one kind, such as `icd.d`, in the loader's order.
pub fn manifest_places(_: &Environment, kind: &str) -> Vec<PathBuf> {
    let Some(row) = kind_named(kind) else {
        return Vec::new();
    };
    let suffix = if usize::BITS == 32 { "Wow" } else { "" };
    let value = format!("{}{suffix}", row.adapter_value);
    let mut places = Vec::new();
    if matches!(kind, "icd.d" | "implicit_layer.d") {
        places.extend(compatibility_pack());
    }
    for adapter in adapters() {
        // A list of several comes as lines.
        let listed: String = adapter.get_value(&value).unwrap_or_default();
        places.extend(listed.lines().map(PathBuf::from));
    }
    places.extend(registered(true, kind));
    // The loader takes no driver from the user's key.
    if kind != "icd.d" {
        places.extend(registered(false, kind));
    }
    places
}

/// Text that changes with the display adapters or their drivers.
pub fn machine_stamp() -> String {
    let mut facts: Vec<String> = Vec::new();
    for adapter in adapters() {
        for name in ["MatchingDeviceId", "DriverVersion"] {
            facts.push(adapter.get_value(name).unwrap_or_default());
        }
    }
    facts.join("\n")
}

/// A program's entry in "Graphics settings", such as `GpuPreference=1;`. If the user has said which card
/// "High performance" means, that pair is added.
pub fn graphics_setting(executables: impl FnOnce() -> Vec<String>) -> Option<String> {
    let entries = hive(false).open_subkey(GRAPHICS_SETTINGS).ok()?;
    // A packaged program is listed by its ID, since its path changes with each version.
    let mut names = executables().into_iter().chain(application_id());
    let entry: String = names.find_map(|name| entries.get_value(name).ok())?;
    let general: String = entries.get_value(GENERAL_SETTINGS).unwrap_or_default();
    let mut pairs = general.split(';');
    match pairs.find(|pair| pair.starts_with("HighPerfAdapter=")) {
        Some(card) => Some(format!("{};{card};", entry.trim_end_matches(';'))),
        None => Some(entry),
    }
}

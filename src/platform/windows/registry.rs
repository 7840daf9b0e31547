//! What the registry says about drivers, layers and programs.

use std::path::PathBuf;

use winreg::RegKey;
use winreg::enums::{HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE};

const DISPLAY_ADAPTERS: &str =
    r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}";
const GRAPHICS_SETTINGS: &str = r"Software\Microsoft\DirectX\UserGpuPreferences";

/// For each kind of manifest: its folder's name on Linux, its key, and the value under which a display
/// driver lists its own.
const KINDS: [(&str, &str, &str); 4] = [
    ("icd.d", "Drivers", "VulkanDriverName"),
    ("implicit_layer.d", "ImplicitLayers", "VulkanImplicitLayers"),
    ("explicit_layer.d", "ExplicitLayers", "VulkanExplicitLayers"),
    (
        "loader_settings.d",
        "LoaderSettings",
        "VulkanLoaderSettings",
    ),
];

pub(super) fn hive(is_system: bool) -> RegKey {
    RegKey::predef(if is_system {
        HKEY_LOCAL_MACHINE
    } else {
        HKEY_CURRENT_USER
    })
}

/// The key whose values name the manifests of this kind.
pub(super) fn key_for(kind: &str) -> Option<String> {
    KINDS
        .iter()
        .find(|row| row.0 == kind)
        .map(|(_, key, _)| format!(r"SOFTWARE\Khronos\Vulkan\{key}"))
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

fn adapters() -> Vec<RegKey> {
    let Ok(class) = hive(true).open_subkey(DISPLAY_ADAPTERS) else {
        return Vec::new();
    };
    class
        .enum_keys()
        .map_while(Result::ok)
        .filter_map(|name| class.open_subkey(name).ok())
        .collect()
}

/// The manifests of one kind, such as `icd.d`, in the loader's order.
pub fn manifest_places(kind: &str) -> Vec<PathBuf> {
    let Some((.., value)) = KINDS.iter().find(|row| row.0 == kind) else {
        return Vec::new();
    };
    let value = format!("{value}{}", if usize::BITS == 32 { "Wow" } else { "" });
    let listed = |adapter: RegKey| adapter.get_value::<String, _>(&value).unwrap_or_default();
    // A list of several comes as lines.
    let vendors: Vec<PathBuf> = adapters()
        .into_iter()
        .flat_map(|it| listed(it).lines().map(PathBuf::from).collect::<Vec<_>>())
        .collect();
    let users = if kind == KINDS[0].0 {
        Vec::new()
    } else {
        registered(false, kind)
    };
    [vendors, registered(true, kind), users].concat()
}

/// Text that changes with the display adapters or their drivers.
pub fn machine_stamp() -> String {
    let facts = |adapter: RegKey| {
        ["MatchingDeviceId", "DriverVersion"]
            .map(|name| adapter.get_value::<String, _>(name).unwrap_or_default())
    };
    adapters()
        .into_iter()
        .flat_map(facts)
        .collect::<Vec<_>>()
        .join("\n")
}

/// A program's entry in "Graphics settings", such as `GpuPreference=1;`.
pub fn graphics_setting(executables: impl FnOnce() -> Vec<String>) -> Option<String> {
    let entries = hive(false).open_subkey(GRAPHICS_SETTINGS).ok()?;
    executables()
        .iter()
        .find_map(|path| entries.get_value(path).ok())
}

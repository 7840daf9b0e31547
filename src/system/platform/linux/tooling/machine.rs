//! A view of the machine, for finding errors.

use std::ffi::{OsStr, c_void};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elf::ElfStream;
use elf::endian::NativeEndian;
use elf::symbol::Symbol;

use super::super::drm::PCI_DEVICES;
pub use super::super::drm::drm_entries;
use super::super::files::{attribute, entries, name_of};
use super::super::libdrm::LIST_DRM_DEVICES;
use super::super::machine::kernel_driver_at;
pub use super::super::machine::{may_use, nvidia_nodes, pci_gpus, render_nodes};
use super::super::process::library_path;
use crate::core::device::ids::Pci;
use crate::core::device::names::vendor;
use crate::core::loader::LIB_TOKEN;
use crate::core::text::file_name;
use crate::system::platform::PciGpu;

/// Each device in a board's device tree: its name, what it is compatible with, and its kernel driver.
pub fn board_devices() -> Vec<(String, String, Option<String>)> {
    let describe = |device: &PathBuf| {
        let compatible = attribute(device.join("of_node/compatible"))?.replace('\0', " ");
        Some((
            name_of(device).to_owned(),
            compatible.trim().to_owned(),
            kernel_driver_at(device),
        ))
    };
    entries("/sys/bus/platform/devices")
        .iter()
        .filter_map(describe)
        .collect()
}

/// That of the kernel module that is loaded, which the graphics libraries must have too.
pub fn nvidia_version() -> Option<String> {
    attribute("/sys/module/nvidia/version").or_else(|| {
        let text = attribute("/proc/driver/nvidia/version")?;
        let is_version = |word: &&str| word.contains('.') && word.starts_with(char::is_numeric);
        Some(text.split_whitespace().find(is_version)?.to_owned())
    })
}

pub fn is_container() -> bool {
    ["/.dockerenv", "/run/.containerenv", "/.singularity.d"]
        .iter()
        .any(|mark| Path::new(mark).exists())
}

/// The distribution's ID, then those that it is like.
pub fn distribution_ids() -> Vec<String> {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let mut ids = Vec::new();
    for key in ["ID=", "ID_LIKE="] {
        if let Some(value) = release.lines().find_map(|line| line.strip_prefix(key)) {
            let words = value.trim_matches('"').split_whitespace();
            ids.extend(words.map(str::to_owned));
        }
    }
    ids
}

/// 32 or 64 for an ELF file; `None` for a script or anything else.
pub fn bitness(path: &Path) -> Option<u32> {
    if !path.is_file() {
        return None;
    }
    let mut start = [0; 5];
    File::open(path).ok()?.read_exact(&mut start).ok()?;
    let [0x7f, b'E', b'L', b'F', class] = start else {
        return None;
    };
    Some(u32::from(class) * 32)
}

/// Whether a driver's library asks libdrm for its GPUs, as Mesa's do.
pub fn asks_libdrm(library: &Path) -> bool {
    let imports_it = || {
        let mut file = ElfStream::<NativeEndian, _>::open_stream(File::open(library).ok()?).ok()?;
        let (symbols, names) = file.dynamic_symbol_table().ok()??;
        let mut imports = symbols.iter().filter(Symbol::is_undefined);
        let wanted = Some(LIST_DRM_DEVICES.to_bytes());
        Some(imports.any(|symbol| names.get_raw(symbol.st_name as usize).ok() == wanted))
    };
    imports_it() == Some(true)
}

/// The path of the library that holds an address.
pub fn library_at(address: usize) -> Option<PathBuf> {
    library_path(address as *const c_void).map(|path| OsStr::from_bytes(path.to_bytes()).into())
}

/// Whether NVIDIA's driver has split a GPU into instances.
pub fn has_mig_instances() -> bool {
    let gpus = entries("/proc/driver/nvidia/capabilities");
    gpus.iter()
        .flat_map(|gpu| entries(gpu.join("mig")))
        .any(|instance| name_of(&instance).starts_with("gi"))
}

/// Where a library that a manifest names without a directory, or with `$LIB`, has its 32-bit build.
pub fn build_for_32_bits(library: &str) -> Option<PathBuf> {
    const DIRECTORIES: [&str; 3] = ["lib/i386-linux-gnu", "lib32", "lib"];
    let mut candidates = Vec::new();
    if library.contains('/') {
        for directory in DIRECTORIES {
            candidates.push(PathBuf::from(library.replace(LIB_TOKEN, directory)));
        }
    } else {
        let searched = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        for directory in std::env::split_paths(&searched) {
            candidates.push(directory.join(library));
        }
        for directory in DIRECTORIES {
            candidates.push(Path::new("/usr").join(directory).join(library));
        }
    }
    candidates
        .into_iter()
        .find(|path| bitness(path) == Some(32))
}

/// That of a mouse or a game pad does not count.
pub fn has_battery() -> bool {
    entries("/sys/class/power_supply").iter().any(|supply| {
        attribute(supply.join("type")).as_deref() == Some("Battery")
            && attribute(supply.join("scope")).as_deref() != Some("Device")
    })
}

/// The kernel's word for a GPU's state, such as `suspended`. To read it wakes nothing.
pub fn power_state(address: Pci) -> Option<String> {
    attribute(format!("{PCI_DEVICES}/{address}/power/runtime_status"))
}

/// Its PCI power state, such as `D3cold`.
pub fn pci_power_state(address: Pci) -> Option<String> {
    attribute(format!("{PCI_DEVICES}/{address}/power_state"))
}

/// The setting that keeps a GPU from sleeping. Call it only for one that is awake, since to read the file of
/// NVIDIA's driver may wake its card.
pub fn setting_against_sleep(address: Pci) -> Option<String> {
    if attribute(format!("{PCI_DEVICES}/{address}/power/control")).as_deref() == Some("on") {
        return Some("its power/control is \"on\"".to_owned());
    }
    let facts = attribute(format!("/proc/driver/nvidia/gpus/{address}/power"))?;
    let mut lines = facts.lines();
    let status = lines
        .find_map(|line| line.strip_prefix("Runtime D3 status:"))?
        .trim();
    let is_off = status.starts_with("Disabled") || status.starts_with("Not supported");
    is_off.then(|| format!("its driver's Runtime D3 status is \"{status}\""))
}

/// The GPU that a device file, such as /dev/dri/renderD128 or /dev/nvidia0, stands for.
pub fn gpu_of_node(path: &str) -> Option<Pci> {
    let Some(minor) = path.strip_prefix("/dev/nvidia") else {
        let device = fs::read_link(format!("/sys/class/drm/{}/device", file_name(path))).ok()?;
        return Pci::parse(name_of(&device));
    };
    let mut cards = pci_gpus();
    cards.retain(|gpu| gpu.vendor_id == vendor::NVIDIA);
    if let [only] = &cards[..] {
        return Some(only.address);
    }
    // To read the driver's own file may wake the card.
    cards.retain(|card| power_state(card.address).as_deref() != Some("suspended"));
    let has_minor = |card: &&PciGpu| {
        let facts = fs::read_to_string(format!(
            "/proc/driver/nvidia/gpus/{}/information",
            card.address
        ))
        .unwrap_or_default();
        facts
            .lines()
            .any(|line| line.strip_prefix("Device Minor:").map(str::trim) == Some(minor))
    };
    Some(cards.iter().find(has_minor)?.address)
}

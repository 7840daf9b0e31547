//! A view of the machine, for finding errors.

use std::fs::File;
use std::os::windows::fs::FileExt;
use std::path::{Path, PathBuf};

use super::super::process::{module_at, path_of};
use crate::core::device::ids::Pci;
use crate::system::platform::PciGpu;

pub fn distribution_ids() -> Vec<String> {
    Vec::new()
}

/// 32 or 64 for a program or a library; `None` for a script or anything else.
pub fn bitness(path: &Path) -> Option<u32> {
    const HEADER_POINTER: u64 = 0x3c;
    const MAGIC_IN_HEADER: u64 = 24;
    let file = File::open(path).ok()?;
    let read = |offset: u64| {
        let mut bytes = [0; 4];
        (file.seek_read(&mut bytes, offset).ok()? == bytes.len()).then_some(bytes)
    };
    let header = u64::from(u32::from_le_bytes(read(HEADER_POINTER)?));
    match (&read(header)?, read(header + MAGIC_IN_HEADER)?) {
        (b"PE\0\0", [0x0b, 1, ..]) => Some(32),
        (b"PE\0\0", [0x0b, 2, ..]) => Some(64),
        _ => None,
    }
}

/// The path of the library that holds an address.
pub fn library_at(address: usize) -> Option<PathBuf> {
    path_of(module_at(address, 0)?)
}

/// A 32-bit driver has a manifest of its own here, which this process does not see.
pub fn build_for_32_bits(_: &str) -> Option<PathBuf> {
    None
}

// A display driver brings Vulkan along, and there are no device nodes, so the rest finds nothing.

pub fn pci_gpus() -> Vec<PciGpu> {
    Vec::new()
}

pub fn drm_entries(_: Pci) -> Vec<PathBuf> {
    Vec::new()
}

pub fn render_nodes() -> Vec<PathBuf> {
    Vec::new()
}

pub fn nvidia_nodes() -> Vec<PathBuf> {
    Vec::new()
}

pub fn board_devices() -> Vec<(String, String, Option<String>)> {
    Vec::new()
}

pub fn nvidia_version() -> Option<String> {
    None
}

pub fn may_use(_: &Path) -> bool {
    true
}

pub fn asks_libdrm(_: &Path) -> bool {
    false
}

pub fn is_container() -> bool {
    false
}

pub fn has_mig_instances() -> bool {
    false
}

pub fn has_battery() -> bool {
    false
}

pub fn power_state(_: Pci) -> Option<String> {
    None
}

pub use power_state as pci_power_state;
pub use power_state as setting_against_sleep;

pub fn gpu_of_node(_: &str) -> Option<Pci> {
    None
}

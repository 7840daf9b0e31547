//! A view of the machine.

use std::ffi::{OsStr, c_void};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::super::drm::PCI_DEVICES;
use super::super::files::{entries, name_of};
use super::super::process::library_path;
use crate::device::ids::{Pci, parse_hex};
use crate::platform::PciGpu;

pub fn pci_gpus() -> Vec<PciGpu> {
    const DISPLAY_CLASS: u32 = 0x03;
    let gpu = |path: &PathBuf| {
        let number = |file| parse_hex(fs::read_to_string(path.join(file)).ok()?.trim());
        (number("class")? >> 16 == DISPLAY_CLASS).then_some(())?;
        Some(PciGpu {
            address: Pci::parse(name_of(path))?,
            vendor_id: number("vendor")?,
            device_id: number("device")?,
            kernel_driver: fs::read_link(path.join("driver")).ok().map(|driver| name_of(&driver).to_owned()),
        })
    };
    entries(PCI_DEVICES).iter().filter_map(gpu).collect()
}

pub fn render_nodes() -> Vec<PathBuf> {
    entries("/dev/dri").into_iter().filter(|path| name_of(path).starts_with("renderD")).collect()
}

pub fn nvidia_nodes() -> Vec<PathBuf> {
    entries("/dev").into_iter().filter(|path| name_of(path).starts_with("nvidia")).collect()
}

/// Without opening it, which would wake the card.
pub fn may_use(node: &Path) -> bool {
    access(node, Access::READ_OK | Access::WRITE_OK).is_ok()
}

pub fn is_container() -> bool {
    ["/.dockerenv", "/run/.containerenv", "/.singularity.d"].iter().any(|mark| Path::new(mark).exists())
}

/// The distribution's ID, then those that it is like.
pub fn distribution_ids() -> Vec<String> {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let value = |key| release.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
    ["ID=", "ID_LIKE="]
        .into_iter()
        .flat_map(|key| value(key).trim_matches('"').split_whitespace())
        .map(str::to_owned)
        .collect()
}

/// Text that changes when a file does, or when the link to it is pointed elsewhere.
pub fn stamp(path: &Path) -> String {
    let describe =
        |it: fs::Metadata| format!("{} {} {}.{}", it.ino(), it.size(), it.ctime(), it.ctime_nsec());
    path.metadata().map_or_else(|error| error.kind().to_string(), describe)
}

/// Text that changes when the set of GPUs, the rights to them, or the system's libraries do.
/// Swapping a card in its slot takes a reboot, so the boot's ID stands in for reading every slot.
pub fn machine_stamp() -> String {
    let nodes =
        render_nodes().into_iter().chain(nvidia_nodes()).map(|node| (may_use(&node), stamp(&node), node));
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    format!(
        "{boot} {:?} {:?} {}",
        entries(PCI_DEVICES),
        nodes.collect::<Vec<_>>(),
        stamp(Path::new("/etc/ld.so.cache"))
    )
}

pub fn host_name() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().replace('/', "_")
}

/// 32 or 64 for an ELF file; `None` for a script or anything else.
pub fn word_size(path: &Path) -> Option<u32> {
    let mut start = [0; 5];
    path.is_file().then_some(())?;
    File::open(path).ok()?.read_exact(&mut start).ok()?;
    start.starts_with(b"\x7fELF").then_some(u32::from(start[4]) * 32)
}

/// The path of the library that holds an address.
pub fn library_at(address: usize) -> Option<PathBuf> {
    library_path(address as *const c_void).map(|path| OsStr::from_bytes(path.to_bytes()).into())
}

/// Whether NVIDIA's driver has split a GPU into instances.
pub fn has_mig_instances() -> bool {
    let gpus = entries("/proc/driver/nvidia/capabilities");
    gpus.iter().flat_map(|gpu| entries(gpu.join("mig"))).any(|instance| name_of(&instance).starts_with("gi"))
}

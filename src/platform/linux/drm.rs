//! What the kernel knows about GPUs. The files read here are cached values, so none wakes a card.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, major, minor, stat};

use super::files::{attribute, entries, name_of};
use crate::device::Device;
use crate::device::ids::{Node, Pci};

pub(super) const PCI_DEVICES: &str = "/sys/bus/pci/devices";
const DRM_CLASS: &str = "/sys/class/drm";
const DRM_MAJOR: i64 = 226;

fn holds(path: &Path, word: &str) -> bool {
    attribute(path).is_some_and(|text| text == word)
}

fn node_named(name: &str) -> Option<Node> {
    let minor = name.strip_prefix("renderD").or(name.strip_prefix("card"))?;
    Some(Node {
        major: DRM_MAJOR,
        minor: minor.parse().ok()?,
    })
}

/// The node at a path. Where a sandbox hides it, the kernel's name for it still gives its number.
pub fn find_node(path: &str) -> Option<Node> {
    match stat(path) {
        Ok(file) if FileType::from_raw_mode(file.st_mode).is_char_device() => Some(Node {
            major: major(file.st_rdev).into(),
            minor: minor(file.st_rdev).into(),
        }),
        _ => {
            let target = fs::read_link(path).unwrap_or_else(|_| PathBuf::from(path));
            node_named(target.file_name()?.to_str()?)
        }
    }
}

/// Every driver for a PCI card gives its address itself.
pub fn pci_address_of(_: [u8; 8]) -> Option<Pci> {
    None
}

pub fn drives_display(device: &impl Device) -> Option<bool> {
    let address = device.pci();
    let is_ours = |card: &str| {
        let parent =
            fs::canonicalize(Path::new(DRM_CLASS).join(card).join("device")).unwrap_or_default();
        match Pci::parse(name_of(&parent)).zip(address) {
            Some((theirs, ours)) => theirs == ours,
            None => node_named(card).is_some_and(|node| device.nodes().contains(&node)),
        }
    };
    Some(entries(DRM_CLASS).iter().any(|connector| {
        let card = name_of(connector).split_once('-');
        card.is_some_and(|(card, _)| holds(&connector.join("enabled"), "enabled") && is_ours(card))
    }))
}

pub fn is_boot_device(address: Option<Pci>) -> bool {
    address
        .is_some_and(|address| holds(Path::new(&format!("{PCI_DEVICES}/{address}/boot_vga")), "1"))
}

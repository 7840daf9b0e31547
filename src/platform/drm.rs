//! What the kernel knows about GPUs. The files read here are cached values, so none wakes a card.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::device::Device;
use crate::device::ids::{Node, Pci};

pub(super) const PCI_DEVICES: &str = "/sys/bus/pci/devices";
const DRM_CLASS: &str = "/sys/class/drm";
const DRM_MAJOR: i64 = 226;

fn holds(path: &Path, word: &str) -> bool {
    fs::read_to_string(path).is_ok_and(|text| text.trim() == word)
}

fn node_named(name: &str) -> Option<Node> {
    let minor = name.strip_prefix("renderD").or(name.strip_prefix("card"))?;
    Some(Node { major: DRM_MAJOR, minor: minor.parse().ok()? })
}

/// The node at a path. Where a sandbox hides it, the kernel's name for it still gives its number.
pub fn find_node(path: &str) -> Option<Node> {
    match fs::metadata(path) {
        Ok(file) if file.file_type().is_char_device() => {
            Some(Node { major: libc::major(file.rdev()).into(), minor: libc::minor(file.rdev()).into() })
        }
        _ => {
            let target = fs::read_link(path).unwrap_or_else(|_| PathBuf::from(path));
            node_named(target.file_name()?.to_str()?)
        }
    }
}

pub fn drives_display(device: &impl Device) -> bool {
    let is_ours = |card: &str| {
        let parent = fs::canonicalize(Path::new(DRM_CLASS).join(card).join("device")).unwrap_or_default();
        let address = parent.file_name().and_then(|name| Pci::parse(name.to_str()?));
        match address.zip(device.pci()) {
            Some((theirs, ours)) => theirs == ours,
            None => node_named(card).is_some_and(|node| device.nodes().contains(&node)),
        }
    };
    fs::read_dir(DRM_CLASS).into_iter().flatten().flatten().any(|connector| {
        let name = connector.file_name();
        let card = name.to_str().and_then(|name| name.split_once('-'));
        card.is_some_and(|(card, _)| holds(&connector.path().join("enabled"), "enabled") && is_ours(card))
    })
}

pub fn is_boot_device(address: Option<Pci>) -> bool {
    address.is_some_and(|address| holds(Path::new(&format!("{PCI_DEVICES}/{address}/boot_vga")), "1"))
}

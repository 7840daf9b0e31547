//! What the kernel knows about GPUs. The files read here are cached values, so none wakes a card.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, major, minor, stat};

use super::files::{attribute, entries, name_of};
use crate::core::device::ids::{Node, Pci};
use crate::core::device::{Device, Screen};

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
    if let Ok(file) = stat(path)
        && FileType::from_raw_mode(file.st_mode).is_char_device()
    {
        return Some(Node {
            major: major(file.st_rdev).into(),
            minor: minor(file.st_rdev).into(),
        });
    }
    let target = fs::read_link(path).unwrap_or_else(|_| PathBuf::from(path));
    node_named(name_of(&target))
}

pub fn drm_entries(address: Pci) -> Vec<PathBuf> {
    entries(format!("{PCI_DEVICES}/{address}/drm"))
}

/// The nodes that the GPU at this address has in this boot.
pub fn nodes_at(address: Pci) -> Vec<Node> {
    drm_entries(address)
        .iter()
        .filter_map(|entry| node_named(name_of(entry)))
        .collect()
}

/// Every driver for a PCI card gives its address itself.
pub fn pci_address_of(_: [u8; 8]) -> Option<Pci> {
    None
}

fn is_enabled(connector: &Path) -> bool {
    holds(&connector.join("enabled"), "enabled")
}

pub fn drives_display(device: &impl Device) -> Option<bool> {
    Some(!connectors_of(device, is_enabled).is_empty())
}

/// A screen that is off counts too, since the desktop still renders on its GPU.
pub fn screen_of(device: &impl Device) -> Screen {
    let is_there =
        |connector: &Path| is_enabled(connector) || holds(&connector.join("status"), "connected");
    let kind_of = |name: &String| match name.split('-').next() {
        Some("eDP" | "LVDS" | "DSI") => Screen::Panel,
        Some("Writeback") => Screen::None,
        _ => Screen::Monitor,
    };
    let connectors = connectors_of(device, is_there);
    connectors.iter().map(kind_of).max().unwrap_or_default()
}

/// The names, such as HDMI-A-1, of those that count.
fn connectors_of(device: &impl Device, counts: fn(&Path) -> bool) -> Vec<String> {
    let (address, mut names) = (device.pci(), Vec::new());
    for connector in entries(DRM_CLASS) {
        if let Some((card, name)) = name_of(&connector).split_once('-')
            && counts(&connector)
            && is_card_of(device, address, card)
        {
            names.push(name.to_owned());
        }
    }
    names
}

/// By PCI address if both have one, and otherwise by node.
fn is_card_of(device: &impl Device, address: Option<Pci>, card: &str) -> bool {
    let link = Path::new(DRM_CLASS).join(card).join("device");
    let parent = fs::canonicalize(link).unwrap_or_default();
    if let Some(address) = address
        && let Some(cards_address) = Pci::parse(name_of(&parent))
    {
        return address == cards_address;
    }
    node_named(card).is_some_and(|node| device.nodes().contains(&node))
}

/// Linux 6.18 added `boot_display`, which is right where the older `boot_vga` is not.
pub fn is_boot_device(device: &impl Device) -> bool {
    let address = device.pci();
    for card in entries(DRM_CLASS) {
        let name = name_of(&card);
        if name.starts_with("card") && !name.contains('-') && holds(&card.join("boot_display"), "1")
        {
            return is_card_of(device, address, name);
        }
    }
    address
        .is_some_and(|address| holds(Path::new(&format!("{PCI_DEVICES}/{address}/boot_vga")), "1"))
}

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

/// A DRM card, with its PCI address if it has one.
struct Card(Option<Node>, Option<Pci>);

impl Card {
    fn named(name: &str) -> Self {
        let parent = fs::canonicalize(format!("{DRM_CLASS}/{name}/device")).unwrap_or_default();
        Self(node_named(name), Pci::parse(name_of(&parent)))
    }

    /// By address if both have one, and otherwise by node.
    fn is_of(&self, device: &impl Device) -> bool {
        match self.1.zip(device.pci()) {
            Some((own, devices)) => own == devices,
            None => self.0.is_some_and(|node| device.nodes().contains(&node)),
        }
    }
}

/// The machine's screens, read once for all devices.
#[derive(Default)]
pub struct Screens {
    /// One that is off counts too, since the desktop still renders on its GPU. The flag says that it is on.
    connected: Vec<(Card, Screen, bool)>,
    /// Linux 6.18 added `boot_display`, which is right where the older `boot_vga` is not.
    boot_display: Option<Card>,
}

impl Screens {
    pub fn read() -> Self {
        let mut screens = Self::default();
        for path in entries(DRM_CLASS) {
            let has = |file: &str, word: &str| holds(&path.join(file), word);
            let Some((card, connector)) = name_of(&path).split_once('-') else {
                if has("boot_display", "1") {
                    screens.boot_display = Some(Card::named(name_of(&path)));
                }
                continue;
            };
            let screen = match connector.split('-').next() {
                Some("eDP" | "LVDS" | "DSI") => Screen::Panel,
                Some("Writeback") => Screen::None,
                _ => Screen::Monitor,
            };
            let is_on = has("enabled", "enabled");
            if is_on || has("status", "connected") {
                screens.connected.push((Card::named(card), screen, is_on));
            }
        }
        screens
    }

    pub fn drives_display(&self, device: &impl Device) -> Option<bool> {
        Some(
            self.connected
                .iter()
                .any(|(card, _, is_on)| *is_on && card.is_of(device)),
        )
    }

    pub fn screen_of(&self, device: &impl Device) -> Screen {
        let own = self
            .connected
            .iter()
            .filter(|(card, ..)| card.is_of(device));
        own.map(|(_, screen, _)| *screen).max().unwrap_or_default()
    }

    pub fn is_boot_device(&self, device: &impl Device) -> bool {
        if let Some(card) = &self.boot_display {
            return card.is_of(device);
        }
        device
            .pci()
            .is_some_and(|at| holds(Path::new(&format!("{PCI_DEVICES}/{at}/boot_vga")), "1"))
    }
}

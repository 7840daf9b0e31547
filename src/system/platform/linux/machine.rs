//! The machine's GPUs and its power. Only cached values are read, so no card wakes.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access, stat};

use super::drm::{PCI_DEVICES, drm_entries};
use super::files::{attribute, entries, name_of};
use crate::core::device::ids::{Pci, parse_hex};
use crate::core::device::names::vendor;
use crate::core::env_vars::{CONTAINER, STEAMS_CONTAINER};
use crate::system::platform::{PciGpu, variable};

pub fn pci_gpus() -> Vec<PciGpu> {
    entries(PCI_DEVICES)
        .iter()
        .filter_map(|directory| gpu_at(directory))
        .collect()
}

/// `None` for another kind of PCI device.
fn gpu_at(directory: &Path) -> Option<PciGpu> {
    const DISPLAY_CLASS: u32 = 0x03;
    let number = |file| parse_hex(&attribute(directory.join(file))?);
    if number("class")? >> 16 != DISPLAY_CLASS {
        return None;
    }
    Some(PciGpu {
        address: Pci::parse(name_of(directory))?,
        vendor_id: number("vendor")?,
        device_id: number("device")?,
        kernel_driver: kernel_driver_at(directory),
    })
}

pub(super) fn kernel_driver_at(device: &Path) -> Option<String> {
    Some(name_of(&fs::read_link(device.join("driver")).ok()?).to_owned())
}

pub fn render_nodes() -> Vec<PathBuf> {
    entries("/dev/dri")
        .into_iter()
        .filter(|path| name_of(path).starts_with("renderD"))
        .collect()
}

pub fn nvidia_nodes() -> Vec<PathBuf> {
    entries("/dev")
        .into_iter()
        .filter(|path| name_of(path).starts_with("nvidia"))
        .collect()
}

/// Those of NVIDIA's cards that may be used, where a job or a container has only some. Otherwise none is named,
/// since they may appear only at the driver's first use.
fn nvidia_share(gpus: &[PciGpu]) -> Vec<PathBuf> {
    let cards = gpus.iter().filter(|gpu| gpu.vendor_id == vendor::NVIDIA);
    let mut nodes = nvidia_nodes();
    nodes.retain(|node| name_of(node)["nvidia".len()..].parse::<u32>().is_ok());
    let existing = nodes.len();
    nodes.retain(|node| may_use(node));
    if existing == 0 || nodes.len() == cards.count() {
        return Vec::new();
    }
    // This tells a share of no card from all of them.
    nodes.push("/dev/nvidiactl".into());
    nodes
}

/// Without opening it, which would wake the card.
pub fn may_use(node: &Path) -> bool {
    access(node, Access::READ_OK | Access::WRITE_OK).is_ok()
}

/// Text that changes with the GPUs, their kernel drivers or the rights to their nodes, but not with a
/// reboot. So a PCI GPU's nodes go unnamed: the kernel numbers them anew at each boot.
///
/// A GPU's line starts with four words that say which it is. Any other line is a path.
pub fn machine_stamp() -> String {
    let mut usable = render_nodes();
    usable.retain(|node| may_use(node));
    let (gpus, mut stamp) = (pci_gpus(), String::new());
    usable.extend(nvidia_share(&gpus));
    for gpu in gpus {
        let nodes = drm_entries(gpu.address);
        let is_own = |path: &mut PathBuf| nodes.iter().any(|node| name_of(node) == name_of(path));
        let usable_count = usable.extract_if(.., is_own).count();
        stamp.push_str(&format!(
            "{} {} {usable_count}\n",
            stamp_of(gpu),
            nodes.len()
        ));
    }
    for node in usable {
        stamp.push_str(&format!("{}\n", node.display()));
    }
    stamp
}

fn stamp_of(gpu: PciGpu) -> String {
    let PciGpu {
        address,
        vendor_id,
        device_id,
        kernel_driver,
    } = gpu;
    let driver = kernel_driver.unwrap_or_default();
    format!("{address} {vendor_id} {device_id} {driver}")
}

/// Whether this is a Flatpak or Steam's container, whose drivers are not the host's.
pub fn is_in_app_sandbox() -> bool {
    let has_mark = ["/.flatpak-info", "/run/pressure-vessel"]
        .iter()
        .any(|mark| stat(*mark).is_ok());
    has_mark || is_in_flatpak() || variable(CONTAINER).is_some_and(|kind| kind == STEAMS_CONTAINER)
}

/// Not in Steam's container inside one, which has new manifests at each start.
pub fn is_in_flatpak() -> bool {
    variable(CONTAINER).is_some_and(|kind| kind == "flatpak")
}

pub fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .replace('/', "_")
}

/// A USB port that only gives power out is no charger.
fn gives_power_out(supply: &Path) -> bool {
    let roles: Vec<String> = entries(supply.join("device/typec"))
        .iter()
        .filter_map(|port| attribute(port.join("power_role")))
        .collect();
    roles.iter().any(|role| role.contains("[source]"))
        && !roles.iter().any(|role| role.contains("[sink]"))
}

fn is_discharging(battery: &Path) -> bool {
    attribute(battery.join("present")).is_none_or(|present| present != "0")
        && attribute(battery.join("status")).is_none_or(|status| status == "Discharging")
}

fn is_online(charger: &Path) -> bool {
    attribute(charger.join("online")).is_some_and(|online| online != "0")
}

/// As systemd has it: a battery of the machine's own discharges, and no charger is online.
pub fn is_on_battery() -> Option<bool> {
    let mut discharges = false;
    for supply in entries("/sys/class/power_supply") {
        // That of a mouse or a game pad.
        if attribute(supply.join("scope")).is_some_and(|scope| scope == "Device") {
            continue;
        }
        let kind = attribute(supply.join("type")).unwrap_or_default();
        if kind == "USB" && gives_power_out(&supply) {
            continue;
        }
        if kind == "Battery" {
            discharges |= is_discharging(&supply);
        } else if is_online(&supply) {
            return Some(false);
        }
    }
    Some(discharges)
}

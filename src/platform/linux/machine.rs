//! The machine's GPUs and its power. Only cached values are read, so no card wakes.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::drm::PCI_DEVICES;
use super::files::{attribute, entries, name_of};
use crate::device::ids::{Pci, parse_hex};
use crate::platform::PciGpu;

pub fn pci_gpus() -> Vec<PciGpu> {
    const DISPLAY_CLASS: u32 = 0x03;
    let gpu = |path: &PathBuf| {
        let number = |file| parse_hex(&attribute(path.join(file))?);
        (number("class")? >> 16 == DISPLAY_CLASS).then_some(())?;
        Some(PciGpu {
            address: Pci::parse(name_of(path))?,
            vendor_id: number("vendor")?,
            device_id: number("device")?,
            kernel_driver: fs::read_link(path.join("driver"))
                .ok()
                .map(|driver| name_of(&driver).to_owned()),
        })
    };
    entries(PCI_DEVICES).iter().filter_map(gpu).collect()
}

pub fn render_nodes() -> Vec<PathBuf> {
    entries("/dev/dri")
        .into_iter()
        .filter(|path| name_of(path).starts_with("renderD"))
        .collect()
}

/// Without opening it, which would wake the card.
pub fn may_use(node: &Path) -> bool {
    access(node, Access::READ_OK | Access::WRITE_OK).is_ok()
}

/// Text that changes with the GPUs, their kernel drivers, their nodes or the rights to those, but not with a reboot.
pub fn machine_stamp() -> String {
    let gpu = |PciGpu {
                   address,
                   vendor_id,
                   device_id,
                   kernel_driver,
               }| {
        let nodes = entries(format!("{PCI_DEVICES}/{address}/drm"));
        let nodes: Vec<&str> = nodes.iter().map(|node| name_of(node)).collect();
        format!(
            "{address} {vendor_id} {device_id} {} {}\n",
            Option::unwrap_or_default(kernel_driver),
            nodes.join(" ")
        )
    };
    let usable = render_nodes()
        .into_iter()
        .filter(|node| may_use(node))
        .map(|node| format!("{}\n", node.display()));
    pci_gpus().into_iter().map(gpu).chain(usable).collect()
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

/// As systemd has it: a battery of the machine's own discharges, and no charger is online.
pub fn is_on_battery() -> Option<bool> {
    let mut discharges = false;
    for supply in entries("/sys/class/power_supply") {
        let read = |file: &str| attribute(supply.join(file));
        // That of a mouse or a game pad.
        if read("scope").is_some_and(|scope| scope == "Device") {
            continue;
        }
        match read("type").as_deref() {
            Some("Battery") => {
                discharges |= read("present").is_none_or(|it| it != "0")
                    && read("status").is_none_or(|it| it == "Discharging");
            }
            Some("USB") if gives_power_out(&supply) => {}
            _ if read("online").is_some_and(|online| online != "0") => return Some(false),
            _ => {}
        }
    }
    Some(discharges)
}

//! Decides which cards the drivers that are loaded need not open.
//!
//! Mesa's drivers open every GPU that libdrm lists for them, and that wakes a card. This is decided for one
//! instance, whose policy is known, so nothing is assumed about the program.
//!
//! Take a laptop whose two GPUs are both RADV's, after `vkpick use integrated`. The program gets only the
//! integrated one, whichever the system puts first and whether RADV lists the card or not. So the card stays closed.

use super::inventory::{Icd, IcdStatus, Inventory};
use crate::core::decide::decide;
use crate::core::device::ids::Pci;
use crate::core::device::{Device, DeviceInfo, Screen};
use crate::core::policy::Policy;

/// The work grows with the third power of their number.
const MAX_DEVICES: usize = 16;

/// How a driver finds its devices in this process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Discovery {
    NotLoaded,
    Libdrm,
    /// In a way of its own, so its devices come in any case.
    Other,
}

/// The GPUs that libdrm may leave out, with no change to the program's list. There is a discovery for each driver.
pub fn closed_cards(policy: &Policy, inventory: &Inventory, discoveries: &[Discovery]) -> Vec<Pci> {
    let mut entries: Vec<(Discovery, &DeviceInfo)> = Vec::new();
    for (discovery, driver) in discoveries.iter().zip(&inventory.drivers) {
        if *discovery != Discovery::NotLoaded && may_have_other_devices(driver, inventory) {
            return Vec::new();
        }
        entries.extend(driver.devices().iter().map(|device| (*discovery, device)));
    }
    if !discoveries.contains(&Discovery::Libdrm) || is_in_doubt(policy, inventory) {
        return Vec::new();
    }
    let Some(expected) = list_without(&[], policy, &entries) else {
        return Vec::new();
    };
    let mut closed = Vec::new();
    for card in entries.iter().filter_map(|(_, device)| device.pci) {
        let is_needed = |(index, (_, device)): (usize, &(Discovery, &DeviceInfo))| {
            device.pci == Some(card) && (expected.contains(&index) || may_have_the_screen(device))
        };
        if closed.contains(&card) || entries.iter().enumerate().any(is_needed) {
            continue;
        }
        closed.push(card);
        if list_without(&closed, policy, &entries).as_ref() != Some(&expected) {
            closed.pop();
        }
    }
    closed
}

fn may_have_other_devices(driver: &Icd, inventory: &Inventory) -> bool {
    match &driver.outcome {
        IcdStatus::Devices(devices) => devices.is_empty() && inventory.has_idle_gpu,
        _ => true,
    }
}

fn is_in_doubt(policy: &Policy, inventory: &Inventory) -> bool {
    // A driver that passes a host's GPU on may give the host's address for it.
    let is_unclear = |device: &DeviceInfo| device.unreadable || device.is_translated();
    inventory.devices().count() > MAX_DEVICES
        || inventory.devices().any(is_unclear)
        || policy.rules().any(|rule| rule.selector.depends_on_version())
        || policy.external.id_filter.is_some()
        // Mesa's layer may then pass on only its own pick, which may change.
        || policy.external.mesa_single_device_variable.is_some()
}

fn may_have_the_screen(device: &DeviceInfo) -> bool {
    device.screen != Screen::None || device.drives_display() || device.boot
}

/// The indices of the entries that the program gets. `None` if it gets none, or if that depends on which one
/// the system puts first, since a missing card may change that.
fn list_without(
    closed: &[Pci],
    policy: &Policy,
    entries: &[(Discovery, &DeviceInfo)],
) -> Option<Vec<usize>> {
    let is_listed = |index: &usize| match entries[*index] {
        (Discovery::NotLoaded, _) => false,
        (Discovery::Libdrm, device) => device.pci.is_none_or(|card| !closed.contains(&card)),
        (Discovery::Other, _) => true,
    };
    let mut indices: Vec<usize> = (0..entries.len()).filter(is_listed).collect();
    let mut devices: Vec<DeviceInfo> = indices.iter().map(|at| entries[*at].1.clone()).collect();
    let mut lists: Vec<Vec<usize>> = Vec::new();
    for _ in 0..devices.len() {
        let visible = decide(policy, &devices).visible;
        lists.push(visible.iter().map(|place| indices[*place]).collect());
        indices.rotate_left(1);
        devices.rotate_left(1);
    }
    lists.dedup();
    let [list] = lists.try_into().ok()?;
    (!list.is_empty()).then_some(list)
}

//! Tells when two entries are one GPU.
//!
//! A card is listed once for each of its drivers, and again if a driver is installed twice. Two
//! drivers agree on its PCI address or LUID, but not on its UUID. One driver gives it one UUID.
//!
//! So RADV and AMDVLK at 03:00.0 are one GPU. Two of NVIDIA's entries at one address with different
//! UUIDs are two: they are partitions of a card.

use std::cmp::Ordering;

use super::order::{by_place, sort};
use crate::core::device::Device;
use crate::core::device::names::driver;

/// `None` if either is unknown.
fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<bool> {
    Some(a? == b?)
}

fn model(device: &impl Device) -> (u32, u32) {
    (device.identity().vendor_id, device.identity().device_id)
}

pub fn same_gpu<D: Device>(a: &D, b: &D) -> bool {
    if model(a) != model(b) {
        return false;
    }
    let (first, second) = (a.identity(), b.identity());
    let same_address = || agree(a.pci(), b.pci());
    let same_uuid =
        || agree(first.uuid, second.uuid) == Some(true) && same_address() != Some(false);
    match (a.driver_id(), b.driver_id()) {
        (Some(one), Some(other)) if one != other => {
            same_address() == Some(true) || agree(first.luid, second.luid) == Some(true)
        }
        // MoltenVK gives different GPUs one UUID.
        (Some(driver::MOLTENVK), _) => false,
        (Some(_), Some(_)) => same_uuid(),
        (None, None) => first.driver_version == second.driver_version && same_uuid(),
        _ => false,
    }
}

/// For each device that is a duplicate among the `entries`, the better entry that stands in for it.
pub(super) fn stand_ins<D: Device>(
    devices: &[D],
    entries: &[usize],
    best_first: &dyn Fn(usize, usize) -> Ordering,
) -> Vec<Option<usize>> {
    let mut duplicates = vec![Vec::new(); devices.len()];
    for (place, &entry) in entries.iter().enumerate() {
        for &other in &entries[..place] {
            if same_gpu(&devices[entry], &devices[other]) {
                duplicates[entry].push(other);
                duplicates[other].push(entry);
            }
        }
    }
    let mut contenders: Vec<usize> = (0..devices.len())
        .filter(|entry| !duplicates[*entry].is_empty())
        .collect();
    sort(&mut contenders, best_first);

    let mut stand_ins = vec![None; devices.len()];
    for entry in contenders {
        if stand_ins[entry].is_some() {
            continue;
        }
        for &other in &duplicates[entry] {
            if stand_ins[other].is_none() {
                stand_ins[other] = Some(entry);
            }
        }
    }
    stand_ins
}

/// The hardware GPUs among the wanted entries, in PCI order, each as the indices of its entries.
pub(super) fn distinct_gpus<D: Device>(
    devices: &[D],
    is_wanted: &dyn Fn(&D) -> bool,
) -> Vec<Vec<usize>> {
    let mut entries: Vec<usize> = (0..devices.len())
        .filter(|index| is_wanted(&devices[*index]) && !devices[*index].is_software())
        .collect();
    sort(&mut entries, &|a, b| by_place(&devices[a], &devices[b]));

    let mut gpus: Vec<Vec<usize>> = Vec::new();
    for entry in entries {
        let is_same = |other: &usize| same_gpu(&devices[*other], &devices[entry]);
        match gpus.iter_mut().find(|gpu| gpu.iter().all(is_same)) {
            Some(gpu) => gpu.push(entry),
            None => gpus.push(vec![entry]),
        }
    }
    gpus
}

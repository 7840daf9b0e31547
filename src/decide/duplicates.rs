//! Tells when two entries are one GPU.

use super::order::{by_place, sort};
use crate::device::Device;
use crate::device::names::driver;

fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<bool> {
    Some(a? == b?)
}

pub fn same_gpu<D: Device>(a: &D, b: &D) -> bool {
    let (first, second) = (a.identity(), b.identity());
    if (first.vendor_id, first.device_id) != (second.vendor_id, second.device_id) {
        return false;
    }
    let same_address = || agree(a.pci(), b.pci());
    let same_uuid = || agree(first.uuid, second.uuid) == Some(true) && same_address() != Some(false);
    match (a.driver_id(), b.driver_id()) {
        (Some(one), Some(other)) if one != other => {
            same_address() == Some(true) || agree(first.luid, second.luid) == Some(true)
        }
        // It gives different GPUs one UUID.
        (Some(driver::MOLTENVK), _) => false,
        (Some(_), Some(_)) => same_uuid(),
        (None, None) => first.driver_version == second.driver_version && same_uuid(),
        _ => false,
    }
}

/// The hardware GPUs among the `wanted` entries, in PCI order, each as the indices of its entries.
pub(super) fn distinct_gpus<D: Device>(devices: &[D], wanted: fn(&D) -> bool) -> Vec<Vec<usize>> {
    let mut entries: Vec<usize> = (0..devices.len())
        .filter(|index| wanted(&devices[*index]) && !devices[*index].is_software())
        .collect();
    sort(&mut entries, &|a, b| by_place(&devices[a], &devices[b]));
    let mut gpus: Vec<Vec<usize>> = Vec::new();
    for entry in entries {
        match gpus.iter_mut().find(|gpu| gpu.iter().all(|known| same_gpu(&devices[*known], &devices[entry])))
        {
            Some(gpu) => gpu.push(entry),
            None => gpus.push(vec![entry]),
        }
    }
    gpus
}

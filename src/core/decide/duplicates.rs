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

/// Something that two entries of one GPU may share.
#[derive(Clone, Copy)]
enum Mark {
    Uuid,
    Luid,
    Address,
}

impl Mark {
    /// As a number, so that all kinds sort alike.
    fn of(self, device: &impl Device) -> Option<u128> {
        let identity = device.identity();
        match self {
            Self::Uuid => Some(u128::from_be_bytes(identity.uuid?.0)),
            Self::Luid => Some(u64::from_be_bytes(identity.luid?).into()),
            Self::Address => {
                let pci = device.pci()?;
                let [domain, bus, slot, function] =
                    [pci.domain, pci.bus, pci.device, pci.function].map(u128::from);
                Some(domain << 96 | bus << 64 | slot << 32 | function)
            }
        }
    }

    /// Under one driver only the UUID counts, and an address is slow to ask for.
    fn worth_comparing(devices: &[impl Device], entries: &[usize]) -> &'static [Self] {
        let driver_of = |entry: usize| devices[entry].driver_id();
        let first_driver = driver_of(entries[0]);
        if entries
            .iter()
            .all(|entry| driver_of(*entry) == first_driver)
        {
            &[Self::Uuid]
        } else {
            &[Self::Uuid, Self::Luid, Self::Address]
        }
    }
}

/// For each device, those of the `entries` that share its model and a mark, and so may be the same
/// GPU. Sorting finds them: comparing every pair would stall a node with hundreds of partitions.
fn candidates<D: Device>(devices: &[D], entries: &[usize]) -> Vec<Vec<usize>> {
    let model_of = |entry: usize| model(&devices[entry]);
    let mut entries = entries.to_vec();
    sort(&mut entries, &|a, b| model_of(a).cmp(&model_of(b)));

    let mut candidates = vec![Vec::new(); devices.len()];
    for of_one_model in entries.chunk_by_mut(|a, b| model_of(*a) == model_of(*b)) {
        if of_one_model.len() < 2 {
            continue;
        }
        for mark in Mark::worth_comparing(devices, of_one_model) {
            let mark_of = |entry: usize| mark.of(&devices[entry]);
            add_candidates(&mut candidates, of_one_model, &mark_of);
        }
    }
    candidates
}

/// Makes the entries that share a mark candidates for each other.
fn add_candidates(
    candidates: &mut [Vec<usize>],
    entries: &mut [usize],
    mark_of: &dyn Fn(usize) -> Option<u128>,
) {
    sort(entries, &|a, b| mark_of(a).cmp(&mark_of(b)));
    for alike in entries.chunk_by(|a, b| agree(mark_of(*a), mark_of(*b)) == Some(true)) {
        for entry in alike {
            candidates[*entry].extend(alike.iter().filter(|other| *other != entry));
        }
    }
}

/// For each device that is a duplicate among the `entries`, the better entry that stands in for it.
pub(super) fn stand_ins<D: Device>(
    devices: &[D],
    entries: &[usize],
    best_first: &dyn Fn(usize, usize) -> Ordering,
) -> Vec<Option<usize>> {
    let mut duplicates = candidates(devices, entries);
    for (entry, others) in duplicates.iter_mut().enumerate() {
        others.retain(|other| same_gpu(&devices[entry], &devices[*other]));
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
    let candidates = candidates(devices, &entries);

    let mut gpus: Vec<Vec<usize>> = Vec::new();
    let mut gpu_of: Vec<Option<usize>> = vec![None; devices.len()];
    for entry in entries {
        let is_same = |other: &usize| same_gpu(&devices[*other], &devices[entry]);
        let known_gpu = candidates[entry]
            .iter()
            .filter_map(|other| gpu_of[*other])
            .filter(|gpu| gpus[*gpu].iter().all(is_same))
            .min();
        if let Some(gpu) = known_gpu {
            gpu_of[entry] = Some(gpu);
            gpus[gpu].push(entry);
        } else {
            gpu_of[entry] = Some(gpus.len());
            gpus.push(vec![entry]);
        }
    }
    gpus
}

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
    let same_uuid =
        || agree(first.uuid, second.uuid) == Some(true) && same_address() != Some(false);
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

/// Something that two entries of one GPU may share.
type Mark<D> = fn(&D) -> Option<u128>;

/// For each device, those of the `entries` that may be the same GPU. Sorting finds them, where
/// comparing every pair would stall a program on a node with hundreds of partitions.
pub(super) fn suspects<D: Device>(devices: &[D], entries: &[usize]) -> Vec<Vec<usize>> {
    let marks: [Mark<D>; 3] = [
        |device| {
            device
                .identity()
                .uuid
                .map(|uuid| u128::from_be_bytes(uuid.0))
        },
        |device| {
            device
                .identity()
                .luid
                .map(|luid| u64::from_be_bytes(luid).into())
        },
        |device| {
            let pci = device.pci()?;
            Some(
                [pci.domain, pci.bus, pci.device, pci.function]
                    .iter()
                    .fold(0, |sum, part| sum << 32 | u128::from(*part)),
            )
        },
    ];
    let model = |entry: usize| {
        (
            devices[entry].identity().vendor_id,
            devices[entry].identity().device_id,
        )
    };
    let mut entries = entries.to_vec();
    sort(&mut entries, &|a, b| model(a).cmp(&model(b)));
    let mut suspects = vec![Vec::new(); devices.len()];
    for twins in entries
        .chunk_by_mut(|a, b| model(*a) == model(*b))
        .filter(|twins| twins.len() > 1)
    {
        // Under one driver only the UUID counts, and an address is dear to ask for.
        let has_one_driver = twins
            .iter()
            .all(|it| devices[*it].driver_id() == devices[twins[0]].driver_id());
        for mark in &marks[..if has_one_driver { 1 } else { marks.len() }] {
            let mark = |entry: usize| mark(&devices[entry]);
            sort(twins, &|a, b| mark(a).cmp(&mark(b)));
            for alike in twins.chunk_by(|a, b| mark(*a).is_some() && mark(*a) == mark(*b)) {
                for entry in alike {
                    suspects[*entry].extend(alike.iter().filter(|other| *other != entry));
                }
            }
        }
    }
    suspects
}

/// The hardware GPUs among the `wanted` entries, in PCI order, each as the indices of its entries.
pub(super) fn distinct_gpus<D: Device>(
    devices: &[D],
    wanted: &dyn Fn(&D) -> bool,
) -> Vec<Vec<usize>> {
    let mut entries: Vec<usize> = (0..devices.len())
        .filter(|index| wanted(&devices[*index]) && !devices[*index].is_software())
        .collect();
    sort(&mut entries, &|a, b| by_place(&devices[a], &devices[b]));
    let suspects = suspects(devices, &entries);
    let mut gpu_of: Vec<Option<usize>> = vec![None; devices.len()];
    let mut gpus: Vec<Vec<usize>> = Vec::new();
    for entry in entries {
        let is_it = |gpu: &usize| {
            gpus[*gpu]
                .iter()
                .all(|known| same_gpu(&devices[*known], &devices[entry]))
        };
        let gpu = suspects[entry]
            .iter()
            .filter_map(|other| gpu_of[*other])
            .filter(is_it)
            .min();
        let gpu = *gpu_of[entry].insert(gpu.unwrap_or(gpus.len()));
        gpus.resize(gpus.len().max(gpu + 1), Vec::new());
        gpus[gpu].push(entry);
    }
    gpus
}

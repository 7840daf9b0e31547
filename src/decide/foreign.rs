//! Finds the devices that other tools' variables mean.

use super::duplicates::distinct_gpus;
use super::{Choice, Note};
use crate::device::Device;
use crate::device::ids::UuidPrefix;
use crate::device::names::{DeviceType, vendor};
use crate::policy::foreign::{CudaList, Launch, Target};

/// The default is never a place in the incoming list, which Mesa's layer may have changed already.
fn prime_entries<D: Device>(devices: &[D], nth: usize) -> Vec<usize> {
    let mut gpus = distinct_gpus(devices, |_| true);
    let first_with = |test: fn(&D) -> bool| gpus.iter().position(|gpu| test(&devices[gpu[0]]));
    let integrated = || first_with(|device| device.identity().device_type == DeviceType::Integrated);
    if let Some(default) = first_with(D::is_boot_device).or_else(integrated) {
        gpus[..=default].rotate_right(1);
    }
    gpus.into_iter().nth(nth).unwrap_or_default()
}

pub(super) fn launch_choice<D: Device>(launch: &Launch, devices: &[D]) -> Choice {
    let gpus = |test: &dyn Fn(&D) -> bool| -> Vec<usize> {
        (0..devices.len()).filter(|index| !devices[*index].is_software() && test(&devices[*index])).collect()
    };
    let entries = match &launch.target {
        Target::Selector(selector) => selector.select(devices),
        Target::Prime(nth) => prime_entries(devices, *nth),
        Target::NotVendor(id) => gpus(&|device| device.vendor() != *id),
        Target::MesaDefault => {
            let tests: [fn(&D) -> bool; 3] =
                [|it| it.drives_display() && it.is_boot_device(), D::drives_display, D::is_boot_device];
            tests.iter().map(|test| gpus(test)).find(|found| !found.is_empty()).unwrap_or_default()
        }
    };
    Choice { entries, rule: launch.statement.clone() }
}

/// CUDA's GPUs in its order; `None` if there is no NVIDIA GPU for the list to be about.
pub(super) fn cuda_choices<D: Device>(
    list: &CudaList,
    devices: &[D],
    notes: &mut Vec<Note>,
) -> Option<Vec<Choice>> {
    let gpus = distinct_gpus(devices, |device| device.identity().vendor_id == vendor::NVIDIA);
    let model = |gpu: &Vec<usize>| devices[gpu[0]].identity().device_id;
    let first_model = model(gpus.first()?);
    let by_uuid = |item: &str| {
        let prefix = UuidPrefix::parse(item)?;
        let fits = |entry: &usize| devices[*entry].identity().uuid.is_some_and(|uuid| prefix.matches(uuid));
        let mut fitting = gpus.iter().filter(|gpu| gpu.iter().any(fits));
        fitting.next().filter(|_| fitting.next().is_none())
    };
    let mut choices: Vec<Choice> = Vec::new();
    let mut counted = false;
    for item in list.items.split(',').map(str::trim) {
        let index = item.parse::<usize>().ok();
        let gpu = index.map_or_else(|| by_uuid(item), |index| gpus.get(index));
        let Some(gpu) = gpu.filter(|gpu| choices.iter().all(|choice| choice.entries != **gpu)) else { break };
        counted |= index.is_some();
        choices.push(Choice { entries: gpu.clone(), rule: list.statement.clone() });
    }
    if counted && !list.in_pci_order && gpus.iter().any(|gpu| model(gpu) != first_model) {
        notes.push(Note::CudaOrderUnknown);
    }
    Some(choices)
}

//! Finds the devices that other tools' variables mean.

use super::choice::Choice;
use super::duplicates::distinct_gpus;
use crate::device::Device;
use crate::device::names::DeviceType;
use crate::policy::foreign::{Launch, Target};

pub(super) fn launch_choice<D: Device>(launch: &Launch, devices: &[D]) -> Choice {
    let entries = match &launch.target {
        Target::Selector(selector) => selector.select(devices),
        Target::Prime(nth) => prime_entries(devices, *nth),
        Target::NotVendor(id) => hardware_where(devices, &|device| device.vendor() != *id),
        Target::MesaDefault => mesa_default_entries(devices),
    };
    Choice {
        entries,
        rule: launch.statement.clone(),
    }
}

fn hardware_where<D: Device>(devices: &[D], is_wanted: &dyn Fn(&D) -> bool) -> Vec<usize> {
    (0..devices.len())
        .filter(|index| !devices[*index].is_software() && is_wanted(&devices[*index]))
        .collect()
}

/// `DRI_PRIME` counts the default GPU first, then the others in PCI order.
///
/// The default is the boot device, or else an integrated GPU. The incoming order cannot tell which it
/// is, because Mesa's layer may have changed that order already.
fn prime_entries<D: Device>(devices: &[D], nth: usize) -> Vec<usize> {
    let mut gpus = distinct_gpus(devices, &|_| true);
    let first_that = |test: fn(&D) -> bool| gpus.iter().position(|gpu| test(&devices[gpu[0]]));
    let is_integrated = |device: &D| device.identity().device_type == DeviceType::Integrated;
    if let Some(default) = first_that(D::is_boot_device).or_else(|| first_that(is_integrated)) {
        gpus[..=default].rotate_right(1);
    }
    gpus.into_iter().nth(nth).unwrap_or_default()
}

/// The GPUs that pass the first of these tests that any passes.
fn mesa_default_entries<D: Device>(devices: &[D]) -> Vec<usize> {
    let tests: [fn(&D) -> bool; 3] = [
        |device| device.drives_display() && device.is_boot_device(),
        D::drives_display,
        D::is_boot_device,
    ];
    for test in tests {
        let entries = hardware_where(devices, &test);
        if !entries.is_empty() {
            return entries;
        }
    }
    Vec::new()
}

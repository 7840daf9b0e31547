//! Finds the devices that other tools' variables mean.

use super::Choice;
use super::duplicates::distinct_gpus;
use crate::device::Device;
use crate::device::names::DeviceType;
use crate::policy::foreign::{Launch, Target};

/// The default is never a place in the incoming list, which Mesa's layer may have changed already.
fn prime_entries<D: Device>(devices: &[D], nth: usize) -> Vec<usize> {
    let mut gpus = distinct_gpus(devices, &|_| true);
    let first_with = |test: fn(&D) -> bool| gpus.iter().position(|gpu| test(&devices[gpu[0]]));
    let integrated =
        || first_with(|device| device.identity().device_type == DeviceType::Integrated);
    if let Some(default) = first_with(D::is_boot_device).or_else(integrated) {
        gpus[..=default].rotate_right(1);
    }
    gpus.into_iter().nth(nth).unwrap_or_default()
}

pub(super) fn launch_choice<D: Device>(launch: &Launch, devices: &[D]) -> Choice {
    let gpus = |test: &dyn Fn(&D) -> bool| -> Vec<usize> {
        (0..devices.len())
            .filter(|index| !devices[*index].is_software() && test(&devices[*index]))
            .collect()
    };
    let entries = match &launch.target {
        Target::Selector(selector) => selector.select(devices),
        Target::Prime(nth) => prime_entries(devices, *nth),
        Target::NotVendor(id) => gpus(&|device| device.vendor() != *id),
        Target::MesaDefault => {
            let tests: [fn(&D) -> bool; 3] = [
                |it| it.drives_display() && it.is_boot_device(),
                D::drives_display,
                D::is_boot_device,
            ];
            tests
                .iter()
                .map(|test| gpus(test))
                .find(|found| !found.is_empty())
                .unwrap_or_default()
        }
    };
    Choice {
        entries,
        rule: launch.statement.clone(),
    }
}

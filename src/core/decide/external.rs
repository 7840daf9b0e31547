//! Finds the devices that other tools' variables mean.

use super::duplicates::distinct_gpus;
use super::order::Claim;
use super::selection::RuleMatch;
use crate::core::device::Device;
use crate::core::device::names::DeviceType;
use crate::core::policy::external::{DeviceOverride, OverrideTarget};

pub(super) fn override_match<D: Device>(
    device_override: &DeviceOverride,
    devices: &[D],
) -> RuleMatch {
    let entries = match &device_override.target {
        OverrideTarget::Selector(selector) => selector.select(devices),
        OverrideTarget::Prime(nth) => prime_entries(devices, *nth),
        OverrideTarget::NotVendor(id) => hardware_where(devices, &|device| device.vendor() != *id),
        OverrideTarget::MesaDefault => default_gpu(devices),
    };
    RuleMatch {
        entries,
        rule: device_override.statement.clone(),
    }
}

fn hardware_where<D: Device>(devices: &[D], is_wanted: &dyn Fn(&D) -> bool) -> Vec<usize> {
    (0..devices.len())
        .filter(|index| !devices[*index].is_software() && is_wanted(&devices[*index]))
        .collect()
}

/// `DRI_PRIME` counts the default GPU first, then the others in PCI order. Where nothing marks a
/// default, an integrated GPU is the likeliest.
fn prime_entries<D: Device>(devices: &[D], nth: usize) -> Vec<usize> {
    let mut gpus = distinct_gpus(devices, &|_| true);
    let default = default_gpu(devices);
    let is_integrated = |gpu: &Vec<usize>| devices[gpu[0]].is_of_type(DeviceType::Integrated);
    let marked = gpus.iter().position(|gpu| *gpu == default);
    if let Some(place) = marked.or_else(|| gpus.iter().position(is_integrated)) {
        gpus[..=place].rotate_right(1);
    }
    gpus.into_iter().nth(nth).unwrap_or_default()
}

/// The entries of the GPU that the desktop runs on; empty if none has a screen or a boot flag.
///
/// `DRI_PRIME`, Mesa's forced default, the screen rule and `run --use` all go by this. The incoming
/// order cannot tell, because Mesa's layer may have changed it already.
pub fn default_gpu<D: Device>(devices: &[D]) -> Vec<usize> {
    let (mut best, mut strongest) = (Vec::new(), Claim::default());
    for gpu in distinct_gpus(devices, &|_| true) {
        let claim = Claim::of(&devices[gpu[0]]);
        if claim > strongest {
            (best, strongest) = (gpu, claim);
        }
    }
    best
}

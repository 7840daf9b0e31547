//! Compares devices. Each key asks for its facts only when the keys before it tie.

use std::cmp::Ordering;

use crate::device::Device;
use crate::device::names::DeviceType;
use crate::policy::{Order, OrderKey, Policy};

/// The device's type, with software last whatever type it claims.
pub(super) fn class(device: &impl Device) -> DeviceType {
    if device.is_software() { DeviceType::Cpu } else { device.identity().device_type }
}

/// `None` sorts last.
pub(super) fn known_first<T: Ord>(value: Option<T>) -> (bool, Option<T>) {
    (value.is_none(), value)
}

fn rank_in(list: &[u32], id: Option<u32>) -> usize {
    list.iter().position(|listed| Some(*listed) == id).unwrap_or(list.len())
}

fn type_rank(device: &impl Device, low_power: bool) -> u8 {
    match class(device) {
        DeviceType::Discrete => u8::from(low_power),
        DeviceType::Integrated => u8::from(!low_power),
        DeviceType::Virtual => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    }
}

pub(super) fn by_key<D: Device>(policy: &Policy, key: OrderKey, a: &D, b: &D) -> Ordering {
    let driver_rank = |device: &D| (rank_in(&policy.drivers, device.driver_id()), device.is_translated());
    let vendor_rank = |device: &D| rank_in(&policy.vendors, Some(device.vendor()));
    match key {
        OrderKey::Type => type_rank(a, false).cmp(&type_rank(b, false)),
        OrderKey::LowPower => type_rank(a, true).cmp(&type_rank(b, true)),
        OrderKey::Native => a.is_translated().cmp(&b.is_translated()),
        OrderKey::Memory => b.memory_gib().cmp(&a.memory_gib()),
        OrderKey::Api => b.api().cmp(&a.api()),
        OrderKey::Vendor => vendor_rank(a).cmp(&vendor_rank(b)),
        OrderKey::Driver => driver_rank(a).cmp(&driver_rank(b)),
        OrderKey::Display => b.drives_display().cmp(&a.drives_display()),
        OrderKey::Pci => known_first(a.pci()).cmp(&known_first(b.pci())),
    }
}

/// By PCI address, then UUID.
pub(super) fn by_place<D: Device>(a: &D, b: &D) -> Ordering {
    let place = |device: &D| (known_first(device.pci()), known_first(device.identity().uuid));
    place(a).cmp(&place(b))
}

pub(super) fn by_policy<D: Device>(policy: &Policy, a: &D, b: &D) -> Ordering {
    match &policy.order {
        Order::Keep => Ordering::Equal,
        Order::By(keys) => {
            let deciding = keys.iter().map(|key| by_key(policy, *key, a, b)).find(|order| order.is_ne());
            deciding.unwrap_or_else(|| by_place(a, b))
        }
    }
}

/// Sorts indices, lowest first among equals.
pub(super) fn sort(indices: &mut [usize], compare: &dyn Fn(usize, usize) -> Ordering) {
    indices.sort_by(|a, b| compare(*a, *b).then(a.cmp(b)));
}

//! Compares devices. Each key asks for its facts only when the keys before it tie.

use std::cmp::Ordering;

use crate::device::Device;
use crate::device::names::DeviceType;
use crate::policy::{Order, OrderKey, Policy};

/// The device's type, with software last whatever type it claims.
pub(super) fn class(device: &impl Device) -> DeviceType {
    if device.is_software() {
        DeviceType::Cpu
    } else {
        device.identity().device_type
    }
}

/// `None` sorts last.
pub(super) fn known_first<T: Ord>(value: Option<T>) -> (bool, Option<T>) {
    (value.is_none(), value)
}

fn rank_in(list: &[u32], is_it: impl Fn(u32) -> bool) -> usize {
    list.iter()
        .position(|listed| is_it(*listed))
        .unwrap_or(list.len())
}

/// Whether a program that sorts by type would take `device` before `other`.
pub fn outranks<D: Device>(device: &D, other: &D) -> bool {
    let views: [fn(&D) -> DeviceType; 2] = [class, |device| device.identity().device_type];
    views
        .iter()
        .any(|type_of| type_rank(type_of(device), false) < type_rank(type_of(other), false))
}

pub(super) fn type_rank(device_type: DeviceType, low_power: bool) -> u8 {
    match device_type {
        DeviceType::Discrete => u8::from(low_power),
        DeviceType::Integrated => u8::from(!low_power),
        DeviceType::Virtual => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    }
}

pub(super) fn by_key<D: Device>(policy: &Policy, key: OrderKey, a: &D, b: &D) -> Ordering {
    let driver_rank = |device: &D| {
        (
            rank_in(&policy.drivers, |id| device.has_driver(id)),
            device.is_translated(),
        )
    };
    let vendor_rank = |device: &D| rank_in(&policy.vendors, |id| id == device.vendor());
    // NVIDIA's driver may show no connectors. The card that the machine booted on then has the screen.
    let screen_rank = |device: &D| {
        (
            !device.drives_display(),
            !device.drives_display() && !device.is_boot_device(),
        )
    };
    match key {
        OrderKey::Type => type_rank(class(a), false).cmp(&type_rank(class(b), false)),
        OrderKey::LowPower => type_rank(class(a), true).cmp(&type_rank(class(b), true)),
        OrderKey::Native => a.is_translated().cmp(&b.is_translated()),
        OrderKey::Screen => screen_rank(a).cmp(&screen_rank(b)),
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
    let place = |device: &D| {
        (
            known_first(device.pci()),
            known_first(device.identity().uuid),
        )
    };
    place(a).cmp(&place(b))
}

pub(super) fn by_policy<D: Device>(policy: &Policy, is_windowed: bool, a: &D, b: &D) -> Ordering {
    match &policy.order {
        Order::Keep => Ordering::Equal,
        Order::By(keys) => {
            let keys = keys
                .iter()
                .filter(|key| is_windowed || **key != OrderKey::Screen);
            let deciding = keys
                .map(|key| by_key(policy, *key, a, b))
                .find(|order| order.is_ne());
            deciding.unwrap_or_else(|| by_place(a, b))
        }
    }
}

/// Sorts indices, lowest first among equals.
pub(super) fn sort(indices: &mut [usize], compare: &dyn Fn(usize, usize) -> Ordering) {
    indices.sort_unstable_by(|a, b| compare(*a, *b).then(a.cmp(b)));
}

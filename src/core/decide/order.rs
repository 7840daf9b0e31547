//! Compares devices. Each key asks for its facts only when the keys before it tie.

use std::cmp::Ordering;

use crate::core::device::names::DeviceType;
use crate::core::device::{Device, Screen};
use crate::core::policy::{Order, OrderKey, Policy};

/// The device's type, with software last whatever type it claims.
pub(super) fn class(device: &impl Device) -> DeviceType {
    if device.is_software() {
        DeviceType::Cpu
    } else {
        device.identity().device_type
    }
}

/// How strong a GPU's claim to be the default is. A field counts only where those before it tie.
///
/// The boot flag comes last because it misleads. On many laptops the firmware marks the NVIDIA card,
/// although the integrated GPU drives the panel.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Claim {
    screen: Screen,
    /// NVIDIA's driver may show no connectors, so this counts even without a screen.
    has_boot_flag: bool,
}

impl Claim {
    pub fn of(device: &impl Device) -> Self {
        Self {
            screen: device.screen(),
            has_boot_flag: device.is_boot_device(),
        }
    }
}

/// `None` sorts last.
pub(super) fn known_first<T: Ord>(value: Option<T>) -> (bool, Option<T>) {
    (value.is_none(), value)
}

/// The place of the first entry that fits; past the end if none does.
fn place_in(list: &[u32], is_it: impl Fn(u32) -> bool) -> usize {
    list.iter()
        .position(|listed| is_it(*listed))
        .unwrap_or(list.len())
}

/// Whether a program that sorts by type would take `device` before `other`. Some programs know a
/// software device for what it is, and some trust the type that it claims.
pub fn outranks<D: Device>(device: &D, other: &D) -> bool {
    let claimed = |device: &D| device.identity().device_type;
    type_place(class(device)) < type_place(class(other))
        || type_place(claimed(device)) < type_place(claimed(other))
}

/// Lower is faster.
pub(super) fn type_place(device_type: DeviceType) -> u8 {
    match device_type {
        DeviceType::Discrete => 0,
        DeviceType::Integrated => 1,
        DeviceType::Virtual => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    }
}

/// As `type_place`, but with integrated GPUs before discrete ones.
fn low_power_place(device_type: DeviceType) -> u8 {
    match device_type {
        DeviceType::Integrated => 0,
        DeviceType::Discrete => 1,
        other => type_place(other),
    }
}

pub(super) fn by_key<D: Device>(policy: &Policy, key: OrderKey, a: &D, b: &D) -> Ordering {
    let driver_place = |device: &D| {
        (
            place_in(&policy.drivers, |id| device.has_driver(id)),
            device.is_translated(),
        )
    };
    let vendor_place = |device: &D| place_in(&policy.vendors, |id| id == device.vendor());
    match key {
        OrderKey::Type => type_place(class(a)).cmp(&type_place(class(b))),
        OrderKey::LowPower => low_power_place(class(a)).cmp(&low_power_place(class(b))),
        OrderKey::Native => a.is_translated().cmp(&b.is_translated()),
        OrderKey::Screen => Claim::of(b).cmp(&Claim::of(a)),
        OrderKey::Memory => b.memory_gib().cmp(&a.memory_gib()),
        OrderKey::Api => b.api().cmp(&a.api()),
        OrderKey::Vendor => vendor_place(a).cmp(&vendor_place(b)),
        OrderKey::Driver => driver_place(a).cmp(&driver_place(b)),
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

/// By the first key of `order` that tells them apart, then by place.
pub(super) fn by_policy<D: Device>(policy: &Policy, a: &D, b: &D) -> Ordering {
    let Order::By(keys) = &policy.order else {
        return Ordering::Equal;
    };
    for &key in keys {
        let order = by_key(policy, key, a, b);
        if order.is_ne() {
            return order;
        }
    }
    by_place(a, b)
}

/// Sorts indices, lowest first among equals.
pub(super) fn sort(indices: &mut [usize], compare: &dyn Fn(usize, usize) -> Ordering) {
    indices.sort_unstable_by(|a, b| compare(*a, *b).then(a.cmp(b)));
}

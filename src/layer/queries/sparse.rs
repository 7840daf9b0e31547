//! The queries that could reveal masked sparse features: the queue families and the sparse formats.
//!
//! Queue families keep their number and order, because a program names them by index.

use ash::vk;

use super::features::apply_mask;
use super::limits::{SPARSE_BINDING, hides_formats};
use crate::core::plan::Mask;
use crate::layer::state::{INSTANCES, Instance};

/// # Safety
/// `physical` is a valid device of this instance.
unsafe fn has_no_formats(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    image: vk::ImageType,
    samples: vk::SampleCountFlags,
) -> bool {
    let mut is_hidden = false;
    // SAFETY: the caller's promise.
    unsafe {
        apply_mask(instance, physical, |mask| {
            is_hidden = hides_formats(mask, image, samples);
        })
    };
    is_hidden
}

pub unsafe extern "system" fn formats(
    physical: vk::PhysicalDevice,
    format: vk::Format,
    image: vk::ImageType,
    samples: vk::SampleCountFlags,
    usage: vk::ImageUsageFlags,
    tiling: vk::ImageTiling,
    count: *mut u32,
    out: *mut vk::SparseImageFormatProperties,
) {
    // SAFETY: Vulkan's contract.
    unsafe {
        if let Some(instance) = INSTANCES.get(physical)
            && let Some(ask_below) = instance.next.changeable.sparse_formats
            && !has_no_formats(&instance, physical, image, samples)
        {
            ask_below(physical, format, image, samples, usage, tiling, count, out);
        } else {
            *count = 0;
        }
    }
}

pub unsafe extern "system" fn formats2<const SPELLING: usize>(
    physical: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceSparseImageFormatInfo2<'_>,
    count: *mut u32,
    out: *mut vk::SparseImageFormatProperties2<'_>,
) {
    // SAFETY: Vulkan's contract.
    unsafe {
        if let Some(instance) = INSTANCES.get(physical)
            && let Some(ask_below) = instance.next.changeable.sparse_formats2[SPELLING]
            && !has_no_formats(&instance, physical, (*info).ty, (*info).samples)
        {
            ask_below(physical, info, count, out);
        } else {
            *count = 0;
        }
    }
}

/// Has the next layer list the queue families, and takes the sparse bit from each.
///
/// # Safety
/// Vulkan's contract for a query that fills `out` with `count` items.
unsafe fn list_queues<T>(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut T,
    list_below: Option<unsafe extern "system" fn(vk::PhysicalDevice, *mut u32, *mut T)>,
    flags_of: fn(&mut T) -> &mut vk::QueueFlags,
) {
    let Some(list_below) = list_below else {
        return;
    };
    // SAFETY: the caller's promise. Without an array, the count need not be initialised.
    let room = if out.is_null() { 0 } else { unsafe { *count } };
    // SAFETY: the caller's promise.
    unsafe { list_below(physical, count, out) };
    // Where the loader emulates this query, it answers an empty array with the full count.
    if room == 0 {
        return;
    }
    // SAFETY: the next layer has written that many, they fit the array, and nothing else refers to them.
    let families = unsafe { std::slice::from_raw_parts_mut(out, room.min(*count) as usize) };
    let clear_bit = |mask: &Mask| {
        if mask.hides(SPARSE_BINDING) {
            for family in families {
                *flags_of(family) &= !vk::QueueFlags::SPARSE_BINDING;
            }
        }
    };
    // SAFETY: the caller's promise.
    unsafe { apply_mask(instance, physical, clear_bit) };
}

pub unsafe extern "system" fn queues(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    // SAFETY: Vulkan's contract.
    let Some(instance) = (unsafe { INSTANCES.get(physical) }) else {
        return;
    };
    let below = instance.next.changeable.queues;
    // SAFETY: Vulkan's contract.
    unsafe {
        list_queues(&instance, physical, count, out, below, |family| {
            &mut family.queue_flags
        })
    };
}

pub unsafe extern "system" fn queues2<const SPELLING: usize>(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties2<'_>,
) {
    // SAFETY: Vulkan's contract.
    let Some(instance) = (unsafe { INSTANCES.get(physical) }) else {
        return;
    };
    let below = instance.next.changeable.queues2[SPELLING].map(|list| list as _);
    // SAFETY: Vulkan's contract.
    unsafe {
        list_queues(&instance, physical, count, out, below, |family| {
            &mut family.queue_family_properties.queue_flags
        })
    };
}

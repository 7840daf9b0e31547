//! The queries in which a device describes itself. They are hooked only where the policy changes an answer.
//!
//! Each hook calls down first, and then lowers what the answer says. Selectors never see that, because
//! the layer's own questions go straight down.

use std::mem::offset_of;

use ash::vk;

use super::features::ask_and_lower;
use crate::core::plan::heaps::fit_budget;
use crate::core::plan::{DeviceCaps, Mask};
use crate::layer::abi::walk;
use crate::system::probe::{heaps_of, vulkan_type};

/// The chained structs that hold the largest allocation, or a limit that may not exceed it, and where.
const SIZE_LIMITS: [(vk::StructureType, usize); 4] = [
    (
        vk::StructureType::PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
        offset_of!(
            vk::PhysicalDeviceMaintenance3Properties<'_>,
            max_memory_allocation_size
        ),
    ),
    (
        vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
        offset_of!(
            vk::PhysicalDeviceVulkan11Properties<'_>,
            max_memory_allocation_size
        ),
    ),
    (
        vk::StructureType::PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES,
        offset_of!(
            vk::PhysicalDeviceMaintenance4Properties<'_>,
            max_buffer_size
        ),
    ),
    (
        vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES,
        offset_of!(vk::PhysicalDeviceVulkan13Properties<'_>, max_buffer_size),
    ),
];

fn cap_basics(mask: &Mask, properties: &mut vk::PhysicalDeviceProperties) {
    let caps = &mask.caps;
    let packed = properties.api_version;
    let real = [
        vk::api_version_major(packed),
        vk::api_version_minor(packed),
        vk::api_version_patch(packed),
    ];
    let [major, minor, patch] = caps.version(real);
    properties.api_version =
        vk::make_api_version(vk::api_version_variant(packed), major, minor, patch);
    if let Some(device_type) = caps.device_type() {
        properties.device_type = vulkan_type(device_type);
    }
    let limits = &mut properties.limits;
    for range in [
        &mut limits.max_storage_buffer_range,
        &mut limits.max_uniform_buffer_range,
    ] {
        *range = caps.size_limit((*range).into()) as u32;
    }
}

/// # Safety
/// `head` starts a valid chain, all of which may be written.
unsafe fn lower_chain(mask: &Mask, head: &mut vk::PhysicalDeviceProperties2<'_>) {
    cap_basics(mask, &mut head.properties);
    // SAFETY: the caller's promise.
    for (stype, node) in unsafe { walk(head.p_next) } {
        if let Some((_, offset)) = SIZE_LIMITS.iter().find(|(known, _)| *known == stype) {
            let limit = node
                .wrapping_byte_add(*offset)
                .cast::<vk::DeviceSize>()
                .cast_mut();
            // SAFETY: a struct of this type has a size at that offset.
            unsafe { limit.write(mask.caps.size_limit(limit.read())) };
        }
    }
}

fn cap_heaps(caps: &DeviceCaps, memory: &mut vk::PhysicalDeviceMemoryProperties) {
    let capped = caps.heaps(&heaps_of(memory));
    for (heap, capped) in memory.memory_heaps.iter_mut().zip(capped) {
        heap.size = capped.size;
    }
}

fn cap_budgets(
    memory: &vk::PhysicalDeviceMemoryProperties,
    budgets: &mut vk::PhysicalDeviceMemoryBudgetPropertiesEXT<'_>,
) {
    // A driver without the extension leaves the struct alone.
    if budgets.heap_budget.iter().all(|budget| *budget == 0) {
        return;
    }
    for (index, heap) in heaps_of(memory).iter().enumerate() {
        let (budget, usage) = (
            &mut budgets.heap_budget[index],
            &mut budgets.heap_usage[index],
        );
        (*budget, *usage) = fit_budget(heap.size, *budget, *usage);
    }
}

/// # Safety
/// `head` starts a valid chain, all of which may be written.
unsafe fn cap_memory_chain(caps: &DeviceCaps, head: &mut vk::PhysicalDeviceMemoryProperties2<'_>) {
    if !caps.has_memory_cap() {
        return;
    }
    cap_heaps(caps, &mut head.memory_properties);
    // SAFETY: the caller's promise.
    for (stype, node) in unsafe { walk(head.p_next) } {
        if stype == vk::StructureType::PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT {
            // SAFETY: the node has this type.
            cap_budgets(&head.memory_properties, unsafe {
                &mut *node.cast_mut().cast()
            });
        }
    }
}

pub unsafe extern "system" fn properties(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties,
) {
    // SAFETY: Vulkan's contract.
    unsafe { ask_and_lower(physical, out, |next| next.properties, cap_basics) };
}

pub unsafe extern "system" fn properties2<const SPELLING: usize>(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties2<'_>,
) {
    // SAFETY: Vulkan's contract, by which the whole chain is output.
    unsafe {
        ask_and_lower(
            physical,
            out,
            |next| next.properties2[SPELLING].map(|ask| ask as _),
            |mask, head| lower_chain(mask, head),
        )
    };
}

pub unsafe extern "system" fn memory(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceMemoryProperties,
) {
    // SAFETY: Vulkan's contract.
    unsafe {
        ask_and_lower(
            physical,
            out,
            |next| next.memory,
            |mask, memory| cap_heaps(&mask.caps, memory),
        )
    };
}

pub unsafe extern "system" fn memory2<const SPELLING: usize>(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceMemoryProperties2<'_>,
) {
    // SAFETY: Vulkan's contract, by which the whole chain is output.
    unsafe {
        ask_and_lower(
            physical,
            out,
            |next| next.memory2[SPELLING].map(|ask| ask as _),
            |mask, head| cap_memory_chain(&mask.caps, head),
        )
    };
}

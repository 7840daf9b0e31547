//! A device's heaps, budgets and limits on size.

use std::ffi::c_void;

use ash::vk;

use crate::create::gpu;
use crate::features::chain;
use crate::machine::Gpu;
use crate::queries::{knows, log_query};

const LARGEST_ALLOCATION: u64 = 4 << 30;
const LARGEST_BUFFER: u64 = 1 << 40;

/// Fills a struct of properties that holds a limit on size, and leaves any other alone.
pub unsafe fn write_limit(gpu: &Gpu, stype: vk::StructureType, node: *mut c_void) {
    match stype {
        vk::StructureType::PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES
            if knows(gpu, 1, "VK_KHR_maintenance3") =>
        {
            let limits = &mut *node.cast::<vk::PhysicalDeviceMaintenance3Properties<'_>>();
            limits.max_memory_allocation_size = LARGEST_ALLOCATION;
        }
        vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES if knows(gpu, 2, "") => {
            let limits = &mut *node.cast::<vk::PhysicalDeviceVulkan11Properties<'_>>();
            limits.max_memory_allocation_size = LARGEST_ALLOCATION;
        }
        vk::StructureType::PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES
            if knows(gpu, 3, "VK_KHR_maintenance4") =>
        {
            let limits = &mut *node.cast::<vk::PhysicalDeviceMaintenance4Properties<'_>>();
            limits.max_buffer_size = LARGEST_BUFFER;
        }
        vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES if knows(gpu, 3, "") => {
            let limits = &mut *node.cast::<vk::PhysicalDeviceVulkan13Properties<'_>>();
            limits.max_buffer_size = LARGEST_BUFFER;
        }
        _ => {}
    }
}

/// Each heap has one memory type.
pub unsafe extern "system" fn properties(
    handle: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceMemoryProperties,
) {
    let gpu = gpu(handle);
    log_query(gpu, "memory");
    let mut memory = vk::PhysicalDeviceMemoryProperties {
        memory_heap_count: gpu.heap_count.unwrap_or(gpu.heaps.len() as u32),
        ..Default::default()
    };
    for (index, mebibytes) in gpu.heaps.iter().take(vk::MAX_MEMORY_HEAPS).enumerate() {
        let (heap, memory_type) = (
            &mut memory.memory_heaps[index],
            &mut memory.memory_types[index],
        );
        heap.size = mebibytes.unsigned_abs().saturating_mul(1 << 20);
        memory_type.heap_index = index as u32;
        if *mebibytes > 0 {
            heap.flags = vk::MemoryHeapFlags::DEVICE_LOCAL;
            memory_type.property_flags = vk::MemoryPropertyFlags::DEVICE_LOCAL;
        }
        memory.memory_type_count += 1;
    }
    out.write(memory);
}

/// A budget is half of its heap, as if other programs had the rest.
pub unsafe extern "system" fn properties2(
    handle: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceMemoryProperties2<'_>,
) {
    let gpu = gpu(handle);
    properties(handle, &raw mut (*out).memory_properties);
    for (stype, node, _) in chain((*out).p_next) {
        if stype == vk::StructureType::PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT.as_raw()
            && knows(gpu, 99, "VK_EXT_memory_budget")
        {
            let budgets = &mut *node.cast::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT<'_>>();
            budgets.heap_budget = (*out)
                .memory_properties
                .memory_heaps
                .map(|heap| heap.size / 2);
            budgets.heap_usage = budgets
                .heap_budget
                .map(|budget| budget.min(gpu.usage << 20));
        }
    }
}

//! What a physical device says of its version, type and sizes, by every form of each query.

use std::ffi::CStr;

use ash::khr::get_physical_device_properties2 as khr;
use ash::vk;
use serde_json::{Value, json};

use crate::Job;

/// What the old queries give, and the heads of the new ones.
fn basics(
    properties: &vk::PhysicalDeviceProperties,
    memory: &vk::PhysicalDeviceMemoryProperties,
) -> Value {
    let (version, limits) = (properties.api_version, &properties.limits);
    let name = properties.device_name_as_c_str().unwrap().to_string_lossy();
    let heaps = memory.memory_heaps_as_slice();
    let types = memory
        .memory_types_as_slice()
        .iter()
        .map(|kind| json!([kind.heap_index, kind.property_flags.as_raw()]));
    json!({
        "identity": [name, properties.vendor_id, properties.device_id, properties.driver_version],
        "version": [vk::api_version_major(version), vk::api_version_minor(version), vk::api_version_patch(version)],
        "type": properties.device_type.as_raw(),
        "ranges": [limits.max_storage_buffer_range, limits.max_uniform_buffer_range],
        "heaps": heaps.iter().map(|heap| heap.size).collect::<Value>(),
        "heap_flags": heaps.iter().map(|heap| heap.flags.as_raw()).collect::<Value>(),
        "memory_types": types.collect::<Value>(),
    })
}

/// A device, and what decides which structs it may be asked for.
struct Asked {
    device: vk::PhysicalDevice,
    minor: u32,
    has_budget: bool,
}

impl Asked {
    /// A limit is 0 if the device's version lacks its struct.
    unsafe fn extended(
        &self,
        ask_properties: vk::PFN_vkGetPhysicalDeviceProperties2,
        ask_memory: vk::PFN_vkGetPhysicalDeviceMemoryProperties2,
    ) -> Value {
        let mut maintenance3 = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut maintenance4 = vk::PhysicalDeviceMaintenance4Properties::default();
        let mut vulkan11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut vulkan13 = vk::PhysicalDeviceVulkan13Properties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default();
        if self.minor >= 1 {
            properties = properties.push_next(&mut maintenance3);
        }
        if self.minor >= 2 {
            properties = properties.push_next(&mut vulkan11);
        }
        if self.minor >= 3 {
            properties = properties
                .push_next(&mut maintenance4)
                .push_next(&mut vulkan13);
        }
        ask_properties(self.device, &mut properties);

        let mut budgets = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut memory = vk::PhysicalDeviceMemoryProperties2::default();
        if self.has_budget {
            memory = memory.push_next(&mut budgets);
        }
        ask_memory(self.device, &mut memory);

        let heap_count = memory.memory_properties.memory_heap_count as usize;
        let mut figures = basics(&properties.properties, &memory.memory_properties);
        figures["allocation"] = json!([
            maintenance3.max_memory_allocation_size,
            vulkan11.max_memory_allocation_size
        ]);
        figures["buffer"] = json!([maintenance4.max_buffer_size, vulkan13.max_buffer_size]);
        if self.has_budget {
            figures["budgets"] = json!(budgets.heap_budget[..heap_count]);
            figures["usage"] = json!(budgets.heap_usage[..heap_count]);
        }
        figures
    }
}

/// `old`, and where the instance has them, `core` and `alias`.
pub unsafe fn by_form(
    entry: &ash::Entry,
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
    job: &Job,
) -> Value {
    let properties = instance.get_physical_device_properties(device);
    let memory = instance.get_physical_device_memory_properties(device);
    let extensions = instance
        .enumerate_device_extension_properties(device)
        .unwrap();
    let lists = |name: &CStr| {
        extensions
            .iter()
            .any(|listed| listed.extension_name_as_c_str() == Ok(name))
    };
    let asked = Asked {
        device,
        minor: vk::api_version_minor(properties.api_version),
        has_budget: lists(ash::ext::memory_budget::NAME),
    };
    let mut forms = json!({ "old": basics(&properties, &memory) });
    if job.api >= Some(1) {
        let calls = instance.fp_v1_1();
        forms["core"] = asked.extended(
            calls.get_physical_device_properties2,
            calls.get_physical_device_memory_properties2,
        );
    }
    if job
        .instance_extensions
        .iter()
        .any(|name| name.as_bytes() == khr::NAME.to_bytes())
    {
        let extension = khr::Instance::new(entry, instance);
        let calls = extension.fp();
        forms["alias"] = asked.extended(
            calls.get_physical_device_properties2_khr,
            calls.get_physical_device_memory_properties2_khr,
        );
    }
    forms
}

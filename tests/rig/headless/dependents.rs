//! What a physical device says about things that depend on a feature, by every form of each query.

use std::ptr::null_mut;

use ash::khr::get_physical_device_properties2 as khr;
use ash::vk;
use serde_json::{Value, json};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const IMAGES: [vk::ImageType; 2] = [vk::ImageType::TYPE_2D, vk::ImageType::TYPE_3D];
const SAMPLES: vk::SampleCountFlags = vk::SampleCountFlags::TYPE_1;
const USAGE: vk::ImageUsageFlags = vk::ImageUsageFlags::SAMPLED;
const TILING: vk::ImageTiling = vk::ImageTiling::OPTIMAL;

fn describe(
    properties: &vk::PhysicalDeviceProperties,
    queues: &[vk::QueueFamilyProperties],
    format_counts: [usize; 2],
) -> Value {
    let (limits, sparse) = (&properties.limits, &properties.sparse_properties);
    let flags: Value = queues
        .iter()
        .map(|queue| queue.queue_flags.as_raw())
        .collect();
    json!({
        "lines": [limits.line_width_range, limits.line_width_granularity],
        "points": [limits.point_size_range, limits.point_size_granularity],
        "sparse_space": limits.sparse_address_space_size,
        "sparse_shapes": [sparse.residency_standard2_d_block_shape, sparse.residency_standard3_d_block_shape],
        "sparse_formats": format_counts,
        "queues": flags,
    })
}

unsafe fn old_form(instance: &ash::Instance, device: vk::PhysicalDevice) -> Value {
    let count_formats = |image| {
        instance
            .get_physical_device_sparse_image_format_properties(
                device, FORMAT, image, SAMPLES, USAGE, TILING,
            )
            .len()
    };
    describe(
        &instance.get_physical_device_properties(device),
        &instance.get_physical_device_queue_family_properties(device),
        IMAGES.map(count_formats),
    )
}

unsafe fn new_form(
    device: vk::PhysicalDevice,
    ask_properties: vk::PFN_vkGetPhysicalDeviceProperties2,
    ask_queues: vk::PFN_vkGetPhysicalDeviceQueueFamilyProperties2,
    ask_formats: vk::PFN_vkGetPhysicalDeviceSparseImageFormatProperties2,
) -> Value {
    let mut properties = vk::PhysicalDeviceProperties2::default();
    ask_properties(device, &mut properties);

    let mut beyond = vk::QueueFamilyProperties2::default();
    let canary = vk::QueueFlags::SPARSE_BINDING;
    beyond.queue_family_properties.queue_flags = canary;
    ask_queues(device, &mut 0, &mut beyond);
    let flags = beyond.queue_family_properties.queue_flags;
    assert!(flags == canary, "an empty array was written to");

    let mut count = 0;
    ask_queues(device, &mut count, null_mut());
    let mut queues = vec![vk::QueueFamilyProperties2::default(); count as usize];
    ask_queues(device, &mut count, queues.as_mut_ptr());
    let queues: Vec<_> = queues
        .iter()
        .map(|queue| queue.queue_family_properties)
        .collect();

    let count_formats = |image| {
        let info = vk::PhysicalDeviceSparseImageFormatInfo2::default()
            .format(FORMAT)
            .ty(image)
            .samples(SAMPLES)
            .usage(USAGE)
            .tiling(TILING);
        let mut count = u32::MAX;
        ask_formats(device, &info, &mut count, null_mut());
        count as usize
    };
    describe(&properties.properties, &queues, IMAGES.map(count_formats))
}

/// The instance must have Vulkan 1.1, and the extension with the aliases.
pub unsafe fn by_form(
    entry: &ash::Entry,
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
) -> Value {
    let extension = khr::Instance::new(entry, instance);
    let (core, alias) = (instance.fp_v1_1(), extension.fp());
    let core = new_form(
        device,
        core.get_physical_device_properties2,
        core.get_physical_device_queue_family_properties2,
        core.get_physical_device_sparse_image_format_properties2,
    );
    let alias = new_form(
        device,
        alias.get_physical_device_properties2_khr,
        alias.get_physical_device_queue_family_properties2_khr,
        alias.get_physical_device_sparse_image_format_properties2_khr,
    );
    json!({ "old": old_form(instance, device), "core": core, "alias": alias })
}

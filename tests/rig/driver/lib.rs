//! A simulated Vulkan driver. It serves the devices in `<its own path>.toml`, refuses what a real
//! driver refuses, and appends what reaches it to `<its own path>.log`, one JSON object a line.
//!
//! It shares no code with the layer, so that one mistake cannot cancel another.

// Every function here is a Vulkan entry point whose one contract is the specification's.
#![allow(clippy::missing_safety_doc, unsafe_op_in_unsafe_fn)]

mod create;
mod debug;
mod features;
mod machine;
mod memory;
mod nodes;
#[path = "../platform.rs"]
mod platform;
mod queries;

use std::ffi::{CStr, c_char};

use ash::vk;

use machine::machine;

/// The first word of a dispatchable object, until the loader overwrites it.
const LOADER_MAGIC: usize = 0x01CD_C0DE;

#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(
    version: *mut u32,
) -> vk::Result {
    *version = (*version).min(5);
    vk::Result::SUCCESS
}

/// Interface version 4 demands it, and old loaders call it without a test.
#[unsafe(no_mangle)]
pub extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    _: vk::Instance,
    _: *const c_char,
) -> vk::PFN_vkVoidFunction {
    None
}

unsafe extern "system" fn version(version: *mut u32) -> vk::Result {
    *version = vk::make_api_version(0, 1, 4, 341);
    vk::Result::SUCCESS
}

/// Stands for the per-frame commands, which tests look up but never call.
unsafe extern "system" fn never_called() {
    std::process::abort();
}

#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    _: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let name = CStr::from_ptr(name).to_str().ok()?;
    let name = name.strip_suffix("KHR").unwrap_or(name);
    let function = match name {
        _ if machine().missing.iter().any(|missing| missing == name) => return None,
        "vkEnumerateInstanceVersion" => version as *const (),
        "vkEnumerateInstanceExtensionProperties" => queries::instance_extensions as _,
        "vkCreateInstance" => create::instance as _,
        "vkDestroyInstance" => create::destroy_instance as _,
        "vkEnumeratePhysicalDevices" => queries::devices as _,
        "vkEnumeratePhysicalDeviceGroups" => queries::groups as _,
        "vkEnumerateDeviceExtensionProperties" => queries::device_extensions as _,
        "vkGetPhysicalDeviceProperties" => queries::properties as _,
        "vkGetPhysicalDeviceProperties2" => queries::properties2 as _,
        "vkGetPhysicalDeviceFeatures" => queries::features as _,
        "vkGetPhysicalDeviceFeatures2" => queries::features2 as _,
        "vkGetPhysicalDeviceMemoryProperties" => memory::properties as _,
        "vkGetPhysicalDeviceMemoryProperties2" => memory::properties2 as _,
        "vkGetPhysicalDeviceQueueFamilyProperties" => queries::queue_families as _,
        "vkGetPhysicalDeviceFormatProperties" => queries::format as _,
        "vkGetPhysicalDeviceImageFormatProperties" => queries::image_format as _,
        "vkGetPhysicalDeviceSparseImageFormatProperties" => never_called as _,
        "vkGetPhysicalDeviceToolProperties" => queries::tools as _,
        "vkCreateDevice" => create::device as _,
        "vkDestroyDevice" => create::destroy_device as _,
        "vkGetDeviceProcAddr" => vk_icdGetInstanceProcAddr as _,
        "vkCreateDebugUtilsMessengerEXT" => debug::create_messenger as _,
        "vkCreateDebugReportCallbackEXT" => debug::create_callback as _,
        "vkDestroyDebugUtilsMessengerEXT" | "vkDestroyDebugReportCallbackEXT" => {
            debug::destroy as _
        }
        "vkGetDeviceQueue" => create::queue as _,
        "vkCmdDraw" | "vkCmdDispatch" | "vkQueueSubmit" => never_called as _,
        _ => return None,
    };
    std::mem::transmute::<*const (), vk::PFN_vkVoidFunction>(function)
}

//! How the loader finds our hooks, and which of them it gets.

use std::ffi::{CStr, c_char};

use ash::vk;

use super::queries::{features, properties, tools};
use super::setup::AffectedQuery;
use super::state::{DEVICES, INSTANCES, Instance};
use super::{abi, device, enumerate, instance};
use crate::system::probe::{ALIAS, CORE};

/// The export through which the loader finds every hook of an instance or a device.
///
/// # Safety
/// `negotiation` points to a `VkNegotiateLayerInterface`.
#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    negotiation: *mut abi::Negotiation,
) -> vk::Result {
    // SAFETY: the loader's contract.
    let Some(negotiation) = (unsafe { negotiation.as_mut() }) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    if negotiation.version < abi::INTERFACE_VERSION {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    negotiation.version = abi::INTERFACE_VERSION;
    negotiation.get_instance_proc_addr = Some(get_instance_proc_addr);
    negotiation.get_device_proc_addr = Some(get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

/// Checks a hook against its command's type, and erases the type.
macro_rules! hook {
    ($function:expr, $type:ident) => {
        // SAFETY: the caller casts it back to the type of the command that it asked for.
        Some(unsafe { std::mem::transmute::<vk::$type, unsafe extern "system" fn()>($function) })
    };
}

fn device_hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkGetDeviceProcAddr" => hook!(get_device_proc_addr, PFN_vkGetDeviceProcAddr),
        b"vkDestroyDevice" => hook!(device::destroy, PFN_vkDestroyDevice),
        _ => None,
    }
}

/// Hooks that are asked for before we know the instance.
fn lifecycle_hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkGetInstanceProcAddr" => hook!(get_instance_proc_addr, PFN_vkGetInstanceProcAddr),
        b"vkCreateInstance" => hook!(instance::create, PFN_vkCreateInstance),
        b"vkDestroyInstance" => hook!(instance::destroy, PFN_vkDestroyInstance),
        b"vkCreateDevice" => hook!(device::create, PFN_vkCreateDevice),
        _ => device_hook(name),
    }
}

/// Hooks for an instance to which the policy applies.
fn policy_hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkEnumeratePhysicalDevices" => hook!(enumerate::devices, PFN_vkEnumeratePhysicalDevices),
        b"vkEnumeratePhysicalDeviceGroups" => {
            hook!(
                enumerate::groups::<CORE>,
                PFN_vkEnumeratePhysicalDeviceGroups
            )
        }
        b"vkEnumeratePhysicalDeviceGroupsKHR" => {
            hook!(
                enumerate::groups::<ALIAS>,
                PFN_vkEnumeratePhysicalDeviceGroups
            )
        }
        b"vkGetPhysicalDeviceToolProperties" => {
            hook!(tools::list::<CORE>, PFN_vkGetPhysicalDeviceToolProperties)
        }
        b"vkGetPhysicalDeviceToolPropertiesEXT" => {
            hook!(tools::list::<ALIAS>, PFN_vkGetPhysicalDeviceToolProperties)
        }
        _ => None,
    }
}

/// The table of the queries that masks and caps change: for each, what it is about.
fn changing_hook(name: &[u8]) -> Option<(AffectedQuery, vk::PFN_vkVoidFunction)> {
    use AffectedQuery::{Capabilities, Memory, Properties};
    macro_rules! table {
        ($($name:literal $about:ident $function:expr, $type:ident;)*) => {
            match name {
                $($name => Some(($about, hook!($function, $type))),)*
                _ => None,
            }
        };
    }
    table! {
        b"vkEnumerateDeviceExtensionProperties" Capabilities features::extensions, PFN_vkEnumerateDeviceExtensionProperties;
        b"vkGetPhysicalDeviceFeatures" Capabilities features::features, PFN_vkGetPhysicalDeviceFeatures;
        b"vkGetPhysicalDeviceFeatures2" Capabilities features::features2::<CORE>, PFN_vkGetPhysicalDeviceFeatures2;
        b"vkGetPhysicalDeviceFeatures2KHR" Capabilities features::features2::<ALIAS>, PFN_vkGetPhysicalDeviceFeatures2;
        b"vkGetPhysicalDeviceProperties" Properties properties::properties, PFN_vkGetPhysicalDeviceProperties;
        b"vkGetPhysicalDeviceProperties2" Properties properties::properties2::<CORE>, PFN_vkGetPhysicalDeviceProperties2;
        b"vkGetPhysicalDeviceProperties2KHR" Properties properties::properties2::<ALIAS>, PFN_vkGetPhysicalDeviceProperties2;
        b"vkGetPhysicalDeviceMemoryProperties" Memory properties::memory, PFN_vkGetPhysicalDeviceMemoryProperties;
        b"vkGetPhysicalDeviceMemoryProperties2" Memory properties::memory2::<CORE>, PFN_vkGetPhysicalDeviceMemoryProperties2;
        b"vkGetPhysicalDeviceMemoryProperties2KHR" Memory properties::memory2::<ALIAS>, PFN_vkGetPhysicalDeviceMemoryProperties2;
    }
}

/// The hook that an instance's policy calls for, if any.
fn hook_for(instance: &Instance, name: &[u8]) -> vk::PFN_vkVoidFunction {
    let (setup, _) = instance.active()?;
    if let Some((about, hook)) = changing_hook(name)
        && setup.changed.contains(&about)
    {
        return hook;
    }
    policy_hook(name)
}

unsafe extern "system" fn get_instance_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: Vulkan's contract.
    let name = unsafe { CStr::from_ptr(name) };
    if let Some(hook) = lifecycle_hook(name.to_bytes()) {
        return Some(hook);
    }
    // SAFETY: Vulkan's contract.
    let instance = unsafe { INSTANCES.get(handle) }?;
    // A command that the next layer lacks gets no hook.
    // SAFETY: Vulkan's contract.
    let below = unsafe { (instance.next.lookup)(handle, name.as_ptr()) }?;
    Some(hook_for(&instance, name.to_bytes()).unwrap_or(below))
}

/// Every other command resolves straight to the next layer, so nothing of ours runs per frame.
unsafe extern "system" fn get_device_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: Vulkan's contract.
    let name = unsafe { CStr::from_ptr(name) };
    if let Some(hook) = device_hook(name.to_bytes()) {
        return Some(hook);
    }
    // SAFETY: Vulkan's contract.
    let next = unsafe { DEVICES.get(handle) }?;
    // SAFETY: Vulkan's contract.
    unsafe { (next.lookup)(handle, name.as_ptr()) }
}

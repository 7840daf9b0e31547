//! The next layer's commands, which our hooks call down to.

use std::ffi::CStr;

use ash::vk;

use crate::system::ffi::command;
use crate::system::probe::{GET_FEATURES2, GET_PROPERTIES2};

/// An instance's commands, all found during vkCreateInstance. Before loader 1.3.251, a later lookup
/// gives the top of the chain, and so our own hook.
pub struct NextInstance {
    pub lookup: vk::PFN_vkGetInstanceProcAddr,
    pub destroy: Option<vk::PFN_vkDestroyInstance>,
    pub devices: Option<vk::PFN_vkEnumeratePhysicalDevices>,
    /// The same command of the layer after Mesa's, if Mesa's comes right after ours.
    pub devices_past_mesa: Option<vk::PFN_vkEnumeratePhysicalDevices>,
    pub groups: [Option<vk::PFN_vkEnumeratePhysicalDeviceGroups>; 2],
    pub tools: [Option<vk::PFN_vkGetPhysicalDeviceToolProperties>; 2],
    /// Empty unless something may be masked or capped.
    pub changeable: Changeable,
}

/// The queries whose answers a mask or a cap changes.
#[derive(Default)]
pub struct Changeable {
    pub extensions: Option<vk::PFN_vkEnumerateDeviceExtensionProperties>,
    pub features: Option<vk::PFN_vkGetPhysicalDeviceFeatures>,
    pub features2: [Option<vk::PFN_vkGetPhysicalDeviceFeatures2>; 2],
    pub properties: Option<vk::PFN_vkGetPhysicalDeviceProperties>,
    pub properties2: [Option<vk::PFN_vkGetPhysicalDeviceProperties2>; 2],
    pub memory: Option<vk::PFN_vkGetPhysicalDeviceMemoryProperties>,
    pub memory2: [Option<vk::PFN_vkGetPhysicalDeviceMemoryProperties2>; 2],
}

#[derive(Clone, Copy)]
pub struct NextDevice {
    pub lookup: vk::PFN_vkGetDeviceProcAddr,
    pub destroy: Option<vk::PFN_vkDestroyDevice>,
}

const GROUPS: [&CStr; 2] = [
    c"vkEnumeratePhysicalDeviceGroups",
    c"vkEnumeratePhysicalDeviceGroupsKHR",
];
const TOOLS: [&CStr; 2] = [
    c"vkGetPhysicalDeviceToolProperties",
    c"vkGetPhysicalDeviceToolPropertiesEXT",
];
const MEMORY2: [&CStr; 2] = [
    c"vkGetPhysicalDeviceMemoryProperties2",
    c"vkGetPhysicalDeviceMemoryProperties2KHR",
];

impl NextInstance {
    /// Finds the commands that every instance needs.
    ///
    /// # Safety
    /// `instance` is valid for `lookup`.
    pub unsafe fn load(lookup: vk::PFN_vkGetInstanceProcAddr, instance: vk::Instance) -> Self {
        // SAFETY: the caller's promise; each name is that of its field's type.
        unsafe {
            Self {
                lookup,
                destroy: command(lookup, instance, c"vkDestroyInstance"),
                devices: command(lookup, instance, c"vkEnumeratePhysicalDevices"),
                devices_past_mesa: None,
                groups: GROUPS.map(|name| command(lookup, instance, name)),
                tools: TOOLS.map(|name| command(lookup, instance, name)),
                changeable: Changeable::default(),
            }
        }
    }
}

impl Changeable {
    /// # Safety
    /// `instance` is valid for `lookup`.
    pub unsafe fn load(lookup: vk::PFN_vkGetInstanceProcAddr, instance: vk::Instance) -> Self {
        // SAFETY: the caller's promise; each name is that of its field's type.
        unsafe {
            Self {
                extensions: command(lookup, instance, c"vkEnumerateDeviceExtensionProperties"),
                features: command(lookup, instance, c"vkGetPhysicalDeviceFeatures"),
                features2: GET_FEATURES2.map(|name| command(lookup, instance, name)),
                properties: command(lookup, instance, c"vkGetPhysicalDeviceProperties"),
                properties2: GET_PROPERTIES2.map(|name| command(lookup, instance, name)),
                memory: command(lookup, instance, c"vkGetPhysicalDeviceMemoryProperties"),
                memory2: MEMORY2.map(|name| command(lookup, instance, name)),
            }
        }
    }
}

impl NextDevice {
    /// # Safety
    /// `device` is valid for `lookup`.
    pub unsafe fn load(lookup: vk::PFN_vkGetDeviceProcAddr, device: vk::Device) -> Self {
        // SAFETY: the caller's promise.
        let found = unsafe { lookup(device, c"vkDestroyDevice".as_ptr()) };
        // SAFETY: that is the type of the command of this name.
        let destroy: Option<vk::PFN_vkDestroyDevice> = unsafe { std::mem::transmute(found) };
        Self { lookup, destroy }
    }
}

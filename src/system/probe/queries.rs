//! The physical-device queries, and which of them are legal on an instance.

use std::ffi::CStr;

use ash::vk;

use crate::core::plan::InstanceConfig;
use crate::core::plan::instance::{EXTERNAL_MEMORY, PROPERTIES2};
use crate::core::registry::Api;
use crate::system::ffi::command;

/// The two queries that take a chain of structs.
#[derive(Clone, Copy)]
pub(super) struct Extended {
    pub properties: vk::PFN_vkGetPhysicalDeviceProperties2,
    pub features: vk::PFN_vkGetPhysicalDeviceFeatures2,
}

/// A command that was promoted to the core has two spellings. These are their indices.
pub const CORE: usize = 0;
pub const ALIAS: usize = 1;

pub const GET_PROPERTIES2: [&CStr; 2] = [
    c"vkGetPhysicalDeviceProperties2",
    c"vkGetPhysicalDeviceProperties2KHR",
];
pub const GET_FEATURES2: [&CStr; 2] = [
    c"vkGetPhysicalDeviceFeatures2",
    c"vkGetPhysicalDeviceFeatures2KHR",
];

impl Extended {
    /// # Safety
    /// `instance` is valid for `lookup`.
    unsafe fn load(
        lookup: vk::PFN_vkGetInstanceProcAddr,
        instance: vk::Instance,
        spelling: usize,
    ) -> Option<Self> {
        // SAFETY: the caller's promise; each name is that of the field's type.
        unsafe {
            Some(Self {
                properties: command(lookup, instance, GET_PROPERTIES2[spelling])?,
                features: command(lookup, instance, GET_FEATURES2[spelling])?,
            })
        }
    }
}

#[derive(Clone, Copy)]
pub struct Queries {
    pub(super) instance_api: Api,
    pub(super) properties: vk::PFN_vkGetPhysicalDeviceProperties,
    pub(super) features: vk::PFN_vkGetPhysicalDeviceFeatures,
    pub(super) memory: vk::PFN_vkGetPhysicalDeviceMemoryProperties,
    pub(super) extensions: vk::PFN_vkEnumerateDeviceExtensionProperties,
    /// Present from Vulkan 1.1 on.
    core: Option<Extended>,
    /// Present if the instance enables the extension.
    khr: Option<Extended>,
    khr_has_ids: bool,
}

impl Queries {
    /// # Safety
    /// `instance` is valid for `lookup`, and was created on these `config`.
    pub unsafe fn load(
        lookup: vk::PFN_vkGetInstanceProcAddr,
        instance: vk::Instance,
        config: &InstanceConfig,
    ) -> Option<Self> {
        // SAFETY: the caller's promise; each name is that of the field's type.
        let mut queries = unsafe {
            Self {
                instance_api: config.api,
                properties: command(lookup, instance, c"vkGetPhysicalDeviceProperties")?,
                features: command(lookup, instance, c"vkGetPhysicalDeviceFeatures")?,
                memory: command(lookup, instance, c"vkGetPhysicalDeviceMemoryProperties")?,
                extensions: command(lookup, instance, c"vkEnumerateDeviceExtensionProperties")?,
                core: None,
                khr: None,
                khr_has_ids: config.enables(EXTERNAL_MEMORY),
            }
        };
        if config.api >= Api(1, 1) {
            // SAFETY: the caller's promise.
            queries.core = unsafe { Extended::load(lookup, instance, CORE) };
        }
        if config.enables(PROPERTIES2) {
            // SAFETY: the caller's promise.
            queries.khr = unsafe { Extended::load(lookup, instance, ALIAS) };
        }
        Some(queries)
    }

    /// The extended queries that are safe for this device.
    pub(super) fn extended_for(&self, device_api: Api) -> Option<Extended> {
        if device_api < Api(1, 1) {
            return self.khr;
        }
        self.core.or(self.khr)
    }

    /// Whether a device of this version may be asked for its UUID and LUID.
    pub(super) fn has_ids_for(&self, device_api: Api) -> bool {
        device_api >= Api(1, 1) || self.khr_has_ids
    }
}

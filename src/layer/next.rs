//! The next layer's commands.

use ash::vk;

use crate::ffi::command;

#[derive(Clone, Copy)]
pub struct NextDevice {
    pub lookup: vk::PFN_vkGetDeviceProcAddr,
    pub destroy: Option<vk::PFN_vkDestroyDevice>,
}

/// The next layer's commands, all found during vkCreateInstance. Before loader 1.3.251, a later
/// lookup gives the top of the chain, and so our own hook.
pub struct Next {
    pub lookup: vk::PFN_vkGetInstanceProcAddr,
    pub destroy: Option<vk::PFN_vkDestroyInstance>,
    pub devices: Option<vk::PFN_vkEnumeratePhysicalDevices>,
    /// The same command of the layer after Mesa's, if Mesa's comes right after ours.
    pub devices_past_mesa: Option<vk::PFN_vkEnumeratePhysicalDevices>,
    /// These two are indexed by `CORE` and `ALIAS`.
    pub groups: [Option<vk::PFN_vkEnumeratePhysicalDeviceGroups>; 2],
    pub tools: [Option<vk::PFN_vkGetPhysicalDeviceToolProperties>; 2],
    /// Empty unless something may be masked.
    pub queries: NextQueries,
}

/// Indices for the two spellings of a promoted command.
pub const CORE: usize = 0;
pub const ALIAS: usize = 1;

/// The next layer's queries.
#[derive(Clone, Copy, Default)]
pub struct NextQueries {
    pub extensions: Option<vk::PFN_vkEnumerateDeviceExtensionProperties>,
    pub features: Option<vk::PFN_vkGetPhysicalDeviceFeatures>,
    /// Indexed by `CORE` and `ALIAS`.
    pub features2: [Option<vk::PFN_vkGetPhysicalDeviceFeatures2>; 2],
}

impl NextQueries {
    /// # Safety
    /// `instance` is valid for `lookup`.
    pub unsafe fn load(lookup: vk::PFN_vkGetInstanceProcAddr, instance: vk::Instance) -> Self {
        // SAFETY: the caller's promise; each name is that of its field's type.
        unsafe {
            Self {
                extensions: command(lookup, instance, c"vkEnumerateDeviceExtensionProperties"),
                features: command(lookup, instance, c"vkGetPhysicalDeviceFeatures"),
                features2: [
                    c"vkGetPhysicalDeviceFeatures2",
                    c"vkGetPhysicalDeviceFeatures2KHR",
                ]
                .map(|name| command(lookup, instance, name)),
            }
        }
    }
}

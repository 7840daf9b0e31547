//! Tells how old the loader is that calls us. Programs bundle their own, so it need not be the system's.

use std::ffi::CStr;

use ash::vk;

use super::abi::LayerLink;
use crate::core::loader::LoaderVersion;
use crate::system::platform;

/// A command that the loader exports from each of these releases on.
const FIRST_EXPORTS: [(LoaderVersion, &CStr); 2] = [
    (
        LoaderVersion::HAS_VULKAN_1_3,
        c"vkGetPhysicalDeviceToolProperties",
    ),
    (LoaderVersion::HAS_VULKAN_1_4, c"vkCmdPushDescriptorSet"),
];

/// The loader of a create call that is under way.
pub struct Loader {
    /// Of one of its functions.
    address: usize,
}

impl Loader {
    /// The last link leads into the loader.
    pub fn behind(link: &LayerLink) -> Self {
        let last = link.lower_layers().last();
        Self {
            address: last.map_or(0, |function| function as usize),
        }
    }

    /// Distributions put it in the name of the file. A bundled loader often lacks it.
    pub fn version_in_file_name(&self) -> Option<LoaderVersion> {
        platform::library_version(self.address).map(LoaderVersion)
    }

    /// `release` is one before Vulkan 1.4. A loader that gives no sign of its age counts as old.
    pub fn is_before(&self, release: LoaderVersion) -> bool {
        for (since, name) in FIRST_EXPORTS {
            if since >= release && platform::export_beside(self.address, name).is_some() {
                return false;
            }
        }
        let version = self.version_in_file_name().or_else(|| self.ask_version());
        version.is_none_or(|version| version < release)
    }

    /// This enters the loader again, and makes it read every implicit layer's manifest. No release before
    /// Vulkan 1.4 takes a lock for that which it holds during vkCreateInstance.
    fn ask_version(&self) -> Option<LoaderVersion> {
        let address = platform::export_beside(self.address, c"vkEnumerateInstanceVersion")?;
        // SAFETY: that is the type of the export of this name.
        let ask: vk::PFN_vkEnumerateInstanceVersion = unsafe { std::mem::transmute(address) };
        let mut version = 0;
        // SAFETY: the loader is calling us, so it stays loaded.
        unsafe { ask(&mut version) }.result().ok()?;
        Some(LoaderVersion::from_packed(version))
    }
}

//! Finds out what we are loaded beside: the other layers that we must allow for, and how old the loader is.
//! Programs bundle their own loader, so it need not be the system's.

use std::ffi::CStr;

use ash::vk;

use super::abi::LayerLink;
use crate::core::loader::LoaderVersion;
use crate::system::platform;

pub const MESA: &str = "VkLayer_MESA_device_select";
pub const VALIDATION: &str = "VkLayer_khronos_validation";
/// The layers that record a program's calls.
const CAPTURE_TOOLS: [&str; 2] = ["VkLayer_gfxreconstruct", "renderdoc"];

/// Where another layer is. "Above" is nearer the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Neighbour {
    Absent,
    Above,
    /// With so many other layers between it and ours.
    Below(usize),
}

/// The links name only the layers below us, so one that is loaded and not among them is above.
pub fn locate(link: &LayerLink, library: &str) -> Neighbour {
    let Some(addresses) = platform::loaded_library(library) else {
        return Neighbour::Absent;
    };
    let depth = link
        .lower_layers()
        .position(|entry| addresses.contains(&(entry as usize)));
    depth.map_or(Neighbour::Above, Neighbour::Below)
}

/// Whether a tool records what we send down.
pub fn is_above_a_capture(link: &LayerLink) -> bool {
    let is_below = |library: &str| matches!(locate(link, library), Neighbour::Below(_));
    CAPTURE_TOOLS.into_iter().any(is_below)
}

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
    pub fn from_link(link: &LayerLink) -> Self {
        let last = link.lower_layers().last();
        Self {
            address: last.map_or(0, |function| function as usize),
        }
    }

    /// `release` is one before Vulkan 1.4. A loader that gives no sign of its age counts as old.
    pub fn is_before(&self, release: LoaderVersion) -> bool {
        for (since, name) in FIRST_EXPORTS {
            if since >= release && platform::export_beside(self.address, name).is_some() {
                return false;
            }
        }
        // Distributions put it in the name of the file. A bundled loader often lacks it.
        let in_file_name = platform::library_version(self.address).map(LoaderVersion);
        let version = in_file_name.or_else(|| self.ask_version());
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

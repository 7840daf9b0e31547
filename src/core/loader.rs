//! What we know of the Vulkan loader: what its releases changed.

use std::fmt;

use ash::vk;

/// In a library's path, the dynamic linker replaces this with a directory for the program's bitness.
pub const LIB_TOKEN: &str = "$LIB";

/// Major, minor and patch.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct LoaderVersion(pub [u32; 3]);

/// Each is the first release that does what its name says.
impl LoaderVersion {
    pub const SEARCHES_HOME_BEFORE_USR: Self = Self([1, 2, 191]);
    /// Before it, only the program's own instance extensions count. The loader then passes the queries
    /// of one that a layer added to the driver's core commands, which may be null.
    pub const HEEDS_ADDED_EXTENSIONS: Self = Self([1, 2, 191]);
    pub const HAS_VULKAN_1_3: Self = Self([1, 3, 204]);
    /// Before it, a program gets no implicit layer whose Vulkan version is below its own.
    pub const KEEPS_OLDER_LAYERS: Self = Self([1, 3, 228]);
    pub const HAS_DRIVER_FILTERS: Self = Self([1, 3, 234]);
    pub const HAS_LAYER_FILTERS: Self = Self([1, 3, 234]);
    pub const LETS_A_META_LAYER_PLACE_A_NAMED_ONE: Self = Self([1, 3, 247]);
    pub const HAS_IMPLICIT_LAYER_PATH: Self = Self([1, 3, 296]);
    pub const HAS_VULKAN_1_4: Self = Self([1, 4, 303]);

    pub fn from_packed(version: u32) -> Self {
        Self([
            vk::api_version_major(version),
            vk::api_version_minor(version),
            vk::api_version_patch(version),
        ])
    }
}

impl fmt::Display for LoaderVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

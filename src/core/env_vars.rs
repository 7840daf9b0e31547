//! The variables that decide which drivers are loaded, and what they offer.

pub const DISABLE_DRIVERS: &str = "VK_LOADER_DRIVERS_DISABLE";
pub const SELECT_DRIVERS: &str = "VK_LOADER_DRIVERS_SELECT";
/// Each takes the place of the search for drivers. The second is the older name.
pub const DRIVER_FILES: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// Variables that start like this can change which devices a driver offers.
pub const DRIVER_VARIABLES: [&str; 15] = [
    DRIVER_FILES[0],
    DRIVER_FILES[1],
    "VK_ADD_DRIVER_FILES",
    DISABLE_DRIVERS,
    "MESA_VK_VERSION",
    "RADV_FORCE",
    "AMD_FORCE",
    "AMDVLK_",
    "INTEL_FORCE",
    "INTEL_DEVID",
    "NVK_I_",
    "PAN_I_",
    "PVR_I_",
    "DZN_",
    "VN_",
];

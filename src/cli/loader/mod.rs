//! Whether the Vulkan loader gives a program our layer.
//!
//! `status` reads that from a trial, and is the source of every claim. Only once a trial has failed does
//! `guess` look at the files and variables for a cause.

pub mod guess;
pub mod status;

use vkpick::core::policy::external::amd_layer;

pub const MESA_LAYER: &str = "VK_LAYER_MESA_device_select";
pub const QUIT_VKCONFIG: &str = "quit vkconfig, or remove the file";

/// A GPU vendor's layer that changes the list of devices.
pub struct VendorLayer {
    pub name_prefix: &'static str,
    pub effect: &'static str,
    /// The variable that turns it off.
    pub switch: &'static str,
    /// Whether it is on only where a variable asks for it.
    pub is_opt_in: bool,
}

pub const VENDOR_LAYERS: [VendorLayer; 2] = [
    VendorLayer {
        name_prefix: amd_layer::NAME_PREFIX,
        effect: "drops or reorders devices",
        switch: amd_layer::OFF_SWITCH,
        is_opt_in: false,
    },
    VendorLayer {
        name_prefix: "VK_LAYER_NV_optimus",
        effect: "reorders or hides devices",
        switch: "DISABLE_LAYER_NV_OPTIMUS_1",
        is_opt_in: true,
    },
];

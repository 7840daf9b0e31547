//! Whether the Vulkan loader gives a program our layer.
//!
//! `status` reads that from a trial, and is the source of every claim. Only once a trial has failed does
//! `guess` look at the files and variables for a cause.

pub mod guess;
pub mod status;

pub const MESA_LAYER: &str = "VK_LAYER_MESA_device_select";
pub const QUIT_VKCONFIG: &str = "quit vkconfig, or remove the file";

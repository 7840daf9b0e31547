//! The vkpick layer, and the core that it shares with the `vkpick` command.
//!
//! This Rust interface serves the command, the tests and the fuzzers; it is not stable.

#![deny(unsafe_code)]
#![deny(clippy::unwrap_used, clippy::expect_used, clippy::print_stdout, clippy::print_stderr)]

// The pure core: no pointers, files, environment or logging.
pub mod decide;
pub mod device;
pub mod plan;
pub mod policy;
pub mod registry;
pub mod text;

// Safe input and output.
pub mod log;
pub mod settings;

// The unsafe edge.
#[allow(unsafe_code)]
pub mod layer;
#[allow(unsafe_code)]
pub mod platform;
#[allow(unsafe_code)]
pub mod probe;

pub const LAYER_NAME: &str = "VK_LAYER_VKPICK_select";

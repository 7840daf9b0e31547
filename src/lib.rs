//! The vkpick layer, and the core that it shares with the `vkpick` command.
//!
//! This Rust interface serves the command, the tests and the fuzzers; it is not stable.

#![deny(unsafe_code)]
#![deny(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::print_stdout,
    clippy::print_stderr
)]

// The pure core: no pointers, files, environment or logging.
#[doc(hidden)]
pub mod decide;
#[doc(hidden)]
pub mod device;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod policy;
#[doc(hidden)]
pub mod record;
#[doc(hidden)]
pub mod registry;
#[doc(hidden)]
pub mod skip;
#[doc(hidden)]
pub mod text;

// Safe input and output.
#[doc(hidden)]
pub mod loader;
#[doc(hidden)]
pub mod log;
#[doc(hidden)]
pub mod settings;

// The unsafe edge.
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod ffi;
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod layer;
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod platform;
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod probe;

pub const LAYER_NAME: &str = "VK_LAYER_VKPICK_select";

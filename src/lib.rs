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

#[doc(hidden)]
pub mod core;
#[allow(unsafe_code)]
#[doc(hidden)]
pub mod layer;
#[doc(hidden)]
pub mod system;

pub const LAYER_NAME: &str = "VK_LAYER_VKPICK_select";

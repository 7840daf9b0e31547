//! The queries about a physical device. Each is hooked only where the policy changes its answer.
pub mod features;
pub mod properties;
pub mod tools;

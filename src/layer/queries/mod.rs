//! The queries about a physical device. Each is hooked only where the policy changes its answer.
pub mod features;
pub mod limits;
pub mod properties;
pub mod sparse;
pub mod tools;

//! What the commands say about a decision.

pub mod devices;
pub mod json;
pub mod masks;
pub mod remarks;
pub mod skipping;
pub mod view;

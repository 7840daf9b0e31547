//! How the layer and the command reach the machine: its files, environment, drivers and processes.

#[allow(unsafe_code)]
pub mod ffi;
pub mod log;
pub mod manifests;
#[allow(unsafe_code)]
pub mod platform;
#[allow(unsafe_code)]
pub mod probe;
pub mod settings;
pub mod skip;
pub mod trial;

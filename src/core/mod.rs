//! What a policy makes of a machine's devices, as plain data in and out.
//!
//! Nothing here touches a pointer, a file, the environment, a process or the log.

#![forbid(unsafe_code)]

pub mod decide;
pub mod device;
pub mod env_vars;
pub mod loader;
pub mod plan;
pub mod policy;
pub mod record;
pub mod registry;
pub mod skip;
pub mod text;

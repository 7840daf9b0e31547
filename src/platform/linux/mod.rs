//! Linux.

mod drm;
mod files;
#[cfg(feature = "cli")]
pub mod host;
mod output;
mod process;

pub use drm::*;
pub use files::*;
pub use output::*;
pub use process::*;

use crate::registry::System;

pub const SYSTEM: System = System::Linux;

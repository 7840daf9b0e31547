//! Linux.

mod drm;
mod files;
#[cfg(feature = "cli")]
pub mod host;
mod kfd;
mod machine;
mod output;
mod process;
mod redirect;

pub use drm::*;
pub use files::*;
pub use kfd::*;
pub use machine::*;
pub use output::*;
pub use process::*;
pub use redirect::*;

use crate::registry::System;

pub const SYSTEM: System = System::Linux;

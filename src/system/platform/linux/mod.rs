//! Linux.

mod directories;
mod drm;
mod files;
mod imports;
mod kfd;
mod libdrm;
mod machine;
mod objects;
mod output;
mod process;
mod redirect;
mod seccomp;
mod shared;
mod slots;
#[cfg(feature = "cli")]
pub mod tooling;

pub use directories::*;
pub use drm::*;
pub use files::*;
pub use kfd::*;
pub use libdrm::*;
pub use machine::*;
pub use objects::*;
pub use output::*;
pub use process::*;
pub use redirect::*;
pub use shared::*;

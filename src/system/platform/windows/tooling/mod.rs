//! What only the command needs.

mod files;
mod machine;
mod process;
mod registry;
mod running;

pub use files::*;
pub use machine::*;
pub use process::*;
pub use registry::*;
pub use running::*;

pub use super::rights::is_elevated as loader_ignores_user;

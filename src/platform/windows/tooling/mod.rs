//! What only the command needs.

mod files;
mod machine;
mod process;
mod registry;

pub use files::*;
pub use machine::*;
pub use process::*;
pub use registry::*;

pub use super::rights::is_elevated as loader_ignores_user;

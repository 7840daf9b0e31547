//! What only the command needs.

mod files;
mod loader;
mod machine;
mod process;
mod running;

pub use files::*;
pub use loader::*;
pub use machine::*;
pub use process::*;
pub use running::*;

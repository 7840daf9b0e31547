//! The top-level keys. Files, variables, flags and manifest/policy.toml all come from `table`.

pub mod caps;
pub mod mask;
pub mod messages;
pub mod order;
pub mod quirk;
pub mod reader;
pub mod row;
mod table;

pub use row::{Affects, Shape};
pub use table::{KEYS, Key, Setting, Values};

//! The top-level keys. Files, variables, flags and manifest/policy.toml all come from `table`.

pub mod caps;
pub mod mask;
pub mod quirk;
pub mod reader;
pub mod row;
mod table;
pub mod word_values;

pub use row::{Affects, Shape};
pub use table::{KEYS, Key, Setting, Values};

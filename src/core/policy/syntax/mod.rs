//! How a policy is written: text becomes values, and each value knows where it stands.

pub mod error;
pub mod origin;
mod parse;
pub mod pattern;
pub mod range;
pub mod statement;
pub mod value;
pub mod words;

pub use parse::{MAX_POLICY_MIB, Total, parse_file, parse_variable};

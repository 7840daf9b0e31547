//! The policy: what the files and the environment ask for, as data.
//!
//! `sources` parses each file and variable once, into assignments of values to `keys`. `resolve`
//! settles which of them win for one program, and gives its `Policy`.

pub mod assignment;
pub mod built_in;
pub mod external;
pub mod facts;
pub mod keys;
mod locks;
pub mod own_choice;
pub mod printed;
mod resolve;
pub mod section;
mod selector;
mod sources;
pub mod syntax;
mod variables;

pub use assignment::Rank;
pub use facts::{Fact, Facts};
pub use keys::mask::MaskRule;
pub use keys::quirk::Quirk;
pub use keys::reader::Rule;
pub use keys::word_values::{Debug, LogLevel, Order, OrderKey, ShowPreferred};
pub use keys::{Key, Values};
pub use locks::Locks;
pub use resolve::gate::Refusal;
pub use resolve::policy::Policy;
pub use selector::Selector;
pub use sources::Sources;
pub use syntax::error::{Cause, PolicyError};
pub use syntax::origin::{Authority, Origin, Source};
pub use syntax::statement::Statement;
pub use syntax::value::{Value, ValueKind, normal_key};
pub use variables::{Lookups, Variables};

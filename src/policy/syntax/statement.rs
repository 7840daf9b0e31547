//! What a source said, for explaining a verdict.

use std::fmt;
use std::sync::Arc;

use super::origin::{Origin, Source, Tier};
use super::value::Value;
use crate::text::shortened;

/// A key and a value, as some source stated them.
#[derive(Debug, PartialEq)]
pub struct Statement {
    pub key: &'static str,
    pub value: Value,
    pub origin: Origin,
}

impl Statement {
    /// For a variable that is no key's own, but acts as that key.
    pub fn of_variable(key: &'static str, name: &str, text: &str) -> Arc<Self> {
        Arc::new(Self {
            key,
            value: Value::from_text(text, 0),
            origin: Source::Variable(name.into()).at(0),
        })
    }

    pub fn tier(&self) -> Tier {
        self.origin.source.tier()
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = shortened(&self.value.to_string(), 200);
        write!(f, "{} = {value} ({})", self.key, self.origin)
    }
}

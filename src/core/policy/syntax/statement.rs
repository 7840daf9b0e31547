//! What a source said, for explaining a verdict.

use std::fmt;
use std::sync::Arc;

use super::origin::{Authority, Origin, Source};
use super::value::{Value, ValueKind};
use crate::core::text::shortened;

pub const YOUR_CHOICE: &str = "your choice";

/// A key and a value, as some source stated them.
#[derive(Debug, PartialEq)]
pub struct Statement {
    pub key: &'static str,
    pub value: Value,
    pub origin: Origin,
    /// Whether it is another tool's variable, which only acts as the key.
    pub is_external: bool,
}

impl Statement {
    /// For another tool's variable, which acts as that key.
    pub fn external(key: &'static str, name: &str, text: &str) -> Arc<Self> {
        Arc::new(Self {
            is_external: true,
            ..Self::of_variable(key, name, text)
        })
    }

    pub fn of_variable(key: &'static str, name: &str, text: &str) -> Self {
        Self {
            key,
            value: Value::from_text(text, 0),
            origin: Source::Variable(name.into()).at(0),
            is_external: false,
        }
    }

    pub fn authority(&self) -> Authority {
        self.origin.source.authority()
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_external
            && let Ok(text) = self.value.text()
        {
            return write!(f, "{}={}", self.origin, shortened(text, 200));
        }
        let value = shortened(&self.value.to_string(), 200);
        match (&self.origin.source, &self.value.kind) {
            // One of the choice's GPUs.
            (Source::YourChoice(_), ValueKind::Text(_) | ValueKind::Table(_)) => {
                write!(f, "{YOUR_CHOICE} of {value}")
            }
            (Source::YourChoice(_), _) => f.write_str(YOUR_CHOICE),
            _ => write!(f, "{} = {value} ({})", self.key, self.origin),
        }
    }
}

//! Values that are written in the code, so that no program pays for parsing TOML to get the defaults.

use super::value::{Value, ValueKind};

#[derive(Clone, Copy)]
pub enum Literal {
    Flag(bool),
    Number(usize),
    Text(&'static str),
    List(&'static [Literal]),
    Table(&'static [(&'static str, Literal)]),
}

impl Literal {
    pub fn value(self) -> Value {
        let kind = match self {
            Self::Flag(flag) => ValueKind::Bool(flag),
            Self::Number(number) => ValueKind::Number(number.to_string()),
            Self::Text(text) => ValueKind::Text(text.to_owned()),
            Self::List(items) => ValueKind::List(items.iter().map(|item| item.value()).collect()),
            Self::Table(fields) => {
                let entry = |(name, field): &(&str, Self)| (name.to_string(), field.value());
                ValueKind::Table(fields.iter().map(entry).collect())
            }
        };
        Value { line: 0, kind }
    }
}

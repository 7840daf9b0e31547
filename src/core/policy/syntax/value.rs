//! A value from a file or a variable, with its line.

use std::fmt;

use super::error::{Cause, ValueError, Vocabulary};
use crate::core::text::{joined, look_up, quoted, shortened};

/// In the order written. Keys are in lower case, with `_` for `-`, unless they name variables.
pub type Table = Vec<(String, Value)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    pub line: usize,
    pub kind: ValueKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ValueKind {
    Bool(bool),
    /// As written, so that `24.10` and `0x10de` keep their meaning.
    Number(String),
    Text(String),
    List(Vec<Value>),
    Table(Table),
}

impl Default for ValueKind {
    fn default() -> Self {
        Self::List(Vec::new())
    }
}

pub fn normal_key(key: &str) -> String {
    key.trim().to_ascii_lowercase().replace('-', "_")
}

const FLAGS: &[(&str, bool)] = &[
    ("true", true),
    ("false", false),
    ("1", true),
    ("0", false),
    ("on", true),
    ("off", false),
    ("yes", true),
    ("no", false),
];

impl Value {
    pub fn from_text(text: &str, line: usize) -> Self {
        Self {
            line,
            kind: ValueKind::Text(text.trim().to_owned()),
        }
    }

    pub fn error(&self, cause: impl Into<Cause>) -> ValueError {
        cause.into().at(self.line)
    }

    pub fn expected(&self, what: &str) -> ValueError {
        self.error(format!(
            "expected {what}, found {}",
            shortened(&self.to_string(), 80)
        ))
    }

    /// One value stands for a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.kind {
            ValueKind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn each<T>(
        &self,
        parse: impl Fn(&Self) -> Result<T, ValueError>,
    ) -> Result<Vec<T>, ValueError> {
        self.items().iter().map(parse).collect()
    }

    pub fn table(&self) -> Result<&Table, ValueError> {
        match &self.kind {
            ValueKind::Table(table) => Ok(table),
            _ => Err(self.expected("a table")),
        }
    }

    pub fn text(&self) -> Result<&str, ValueError> {
        match &self.kind {
            ValueKind::Text(text) | ValueKind::Number(text) => Ok(text),
            _ => Err(self.expected("a string")),
        }
    }

    /// Reads the text with `parse`, or says that `what` was expected.
    pub fn parsed<T>(
        &self,
        what: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<T, ValueError> {
        self.text()
            .ok()
            .and_then(parse)
            .ok_or_else(|| self.expected(what))
    }

    pub fn flag(&self) -> Result<bool, ValueError> {
        match self.kind {
            ValueKind::Bool(flag) => Ok(flag),
            _ => self.parsed("true or false", |word| look_up(FLAGS, word)),
        }
    }

    /// Reads the text with `find`, or suggests one of the `expected` words.
    pub fn word<T>(
        &self,
        what: &'static str,
        expected: Vocabulary,
        find: impl Fn(&str) -> Option<T>,
    ) -> Result<T, ValueError> {
        let word = self.text()?;
        find(word).ok_or_else(|| self.error(Cause::unknown(what, word, expected)))
    }
}

/// The words of a table, as a vocabulary.
pub fn words<T>(table: &[(&'static str, T)]) -> Vec<&'static str> {
    table.iter().map(|(word, _)| *word).collect()
}

pub fn toml_key(key: &str) -> String {
    let is_bare = !key.is_empty() && key.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
    if is_bare { key.to_owned() } else { quoted(key) }
}

/// As TOML.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ValueKind::Bool(flag) => write!(f, "{flag}"),
            ValueKind::Number(text) => f.write_str(text),
            ValueKind::Text(text) => f.write_str(&quoted(text)),
            ValueKind::List(items) => write!(f, "[{}]", joined(items, ", ")),
            ValueKind::Table(table) if table.is_empty() => f.write_str("{}"),
            ValueKind::Table(table) => {
                let entry = |(key, value): &(String, Self)| format!("{} = {value}", toml_key(key));
                write!(f, "{{ {} }}", joined(table.iter().map(entry), ", "))
            }
        }
    }
}

/// A value that is written in the code, so that no program pays for parsing TOML to get the defaults.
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

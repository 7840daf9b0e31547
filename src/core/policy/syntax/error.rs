//! What was wrong with a setting.

use std::fmt;

use super::origin::{Origin, Source};
use crate::core::text::{nearest, shortened};

/// Lists the words that were expected in some place.
pub type Vocabulary = fn() -> Vec<&'static str>;

#[derive(Clone, Debug)]
pub enum Cause {
    Plain(String),
    Advised(Box<Cause>, &'static str),
    /// The nearest word is sought only when this is printed, so a file full of them is still read quickly.
    Unknown {
        what: &'static str,
        word: String,
        expected: Vocabulary,
    },
}

impl Cause {
    pub fn unknown(what: &'static str, word: &str, expected: Vocabulary) -> Self {
        Self::Unknown {
            what,
            word: shortened(word, 80),
            expected,
        }
    }

    pub fn at(self, line: usize) -> ValueError {
        ValueError { line, cause: self }
    }
}

impl From<String> for Cause {
    fn from(text: String) -> Self {
        Self::Plain(text)
    }
}

impl From<&str> for Cause {
    fn from(text: &str) -> Self {
        Self::Plain(text.to_owned())
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(text) => f.write_str(text),
            Self::Advised(cause, advice) => write!(f, "{cause} ({advice})"),
            Self::Unknown {
                what,
                word,
                expected,
            } => {
                let expected = expected();
                write!(f, "unknown {what} `{word}`; ")?;
                match nearest(word, &expected) {
                    Some((edits, name)) if edits <= 2 || expected.len() > 30 => {
                        write!(f, "did you mean `{name}`?")
                    }
                    _ => write!(f, "expected one of {}", expected.join(", ")),
                }
            }
        }
    }
}

/// An error whose source is not yet attached.
#[derive(Clone, Debug)]
pub struct ValueError {
    pub line: usize,
    pub cause: Cause,
}

impl ValueError {
    pub fn within(self, source: &Source) -> PolicyError {
        PolicyError {
            origin: source.at(self.line),
            cause: self.cause,
        }
    }
}

#[derive(Clone, Debug)]
pub struct PolicyError {
    pub origin: Origin,
    pub cause: Cause,
}

impl fmt::Display for PolicyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.cause)
    }
}

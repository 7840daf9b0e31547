//! Where a setting came from, and what was wrong with it.

use std::fmt;
use std::sync::Arc;

use crate::text::{nearest, shortened};

/// Who speaks through a source, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    BuiltIn,
    Site,
    User,
    Variable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    BuiltIn,
    File(Tier, Arc<str>),
    Variable(Arc<str>),
}

impl Source {
    pub fn tier(&self) -> Tier {
        match self {
            Self::BuiltIn => Tier::BuiltIn,
            Self::File(tier, _) => *tier,
            Self::Variable(_) => Tier::Variable,
        }
    }

    pub fn at(&self, line: usize) -> Origin {
        Origin {
            source: self.clone(),
            line,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub source: Source,
    /// From 1; 0 stands for the whole source.
    pub line: usize,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.source, self.line) {
            (Source::BuiltIn, _) => f.write_str("built-in"),
            (Source::Variable(name), _) | (Source::File(_, name), 0) => f.write_str(name),
            (Source::File(_, path), line) => write!(f, "{path}:{line}"),
        }
    }
}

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

    pub fn at(self, line: usize) -> Mistake {
        Mistake { line, cause: self }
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

/// A fault whose source is not yet attached.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub line: usize,
    pub cause: Cause,
}

impl Mistake {
    pub fn within(self, source: &Source) -> Fault {
        Fault {
            origin: source.at(self.line),
            cause: self.cause,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub origin: Origin,
    pub cause: Cause,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.cause)
    }
}

//! Where a setting came from.

use std::fmt;
use std::sync::Arc;

/// Who speaks through a source. A lock binds everyone after `Site`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Authority {
    BuiltIn,
    Site,
    User,
    /// The user, through the file that `vkpick use` writes.
    Choice,
    Variable,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    BuiltIn,
    File(Authority, Arc<str>),
    /// The file of saved choices, for a reader who thinks of choices and not of keys.
    YourChoice(Arc<str>),
    Variable(Arc<str>),
}

impl Source {
    pub fn authority(&self) -> Authority {
        match self {
            Self::BuiltIn => Authority::BuiltIn,
            Self::File(authority, _) => *authority,
            Self::YourChoice(_) => Authority::Choice,
            Self::Variable(_) => Authority::Variable,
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
        match &self.source {
            Source::BuiltIn => f.write_str("built-in"),
            Source::Variable(name) => f.write_str(name),
            Source::File(_, path) | Source::YourChoice(path) => match self.line {
                0 => f.write_str(path),
                line => write!(f, "{path}:{line}"),
            },
        }
    }
}

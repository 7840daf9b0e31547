//! What one source says of one key, and how much that counts.

use std::sync::Arc;

use super::keys::reader::Reader;
use super::keys::{Key, Setting};
use super::syntax::error::PolicyError;
use super::syntax::origin::{Authority, Origin, Source};
use super::syntax::statement::Statement;
use super::syntax::value::{Literal, Value};
use super::variables::FindNode;

/// The sources of a policy, as docs/policy.md lists them. Each overrides those before it. Within a
/// rank, a later assignment overrides an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Default,
    /// It changes the defaults for some programs.
    BuiltInSection,
    /// The top level of the site's files, and then of the user's.
    File,
    /// For compositors and similar programs.
    BuiltInPassthrough,
    /// The `[[app]]` sections of the same files, in the same order.
    Section,
    /// Another tool's variable, such as `DRI_PRIME`.
    External,
    /// `VKPICK_<KEY>`.
    Variable,
    /// The same variable, set by `vkpick run` and named in `VKPICK_FLAGS`.
    Flag,
    /// The loader's ID filters, which turn some keys off.
    LoaderFilter,
}

impl Rank {
    /// Whether someone has written the key itself, in a file, a variable or a flag.
    pub fn is_written(self) -> bool {
        matches!(
            self,
            Self::File | Self::Section | Self::Variable | Self::Flag
        )
    }
}

#[derive(Clone, Debug)]
pub enum Effect {
    Sets(Setting),
    /// Another tool's variable asks for a device. It takes the key's place only if that device is
    /// there, which `decide` finds out.
    ExplicitOverride,
    /// The same, where the variable is about another key and only implies this one.
    ImpliedOverride,
    /// The value was an error, so the key keeps its earlier one.
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub key: Key,
    pub rank: Rank,
    pub effect: Effect,
    /// Without the bad items of a list.
    pub statement: Arc<Statement>,
    pub as_written: Arc<Statement>,
    pub errors: Vec<PolicyError>,
}

impl Assignment {
    pub fn read(key: Key, value: Value, source: &Source, rank: Rank, find_node: FindNode) -> Self {
        let mut reader = Reader::new(key.row(), source, find_node);
        let effect = match Setting::read(key, &mut reader, &value) {
            Ok(setting) => Effect::Sets(setting),
            Err(error) => {
                reader.report(error);
                Effect::Nothing
            }
        };
        let as_written = reader.statement(value);
        let statement = match reader.kept.take() {
            Some(kept) => reader.statement(kept),
            None => as_written.clone(),
        };
        Self {
            key,
            rank,
            effect,
            statement,
            as_written,
            errors: reader.errors,
        }
    }

    pub fn built_in(key: Key, literal: Literal, rank: Rank) -> Self {
        Self::read(key, literal.value(), &Source::BuiltIn, rank, |_| None)
    }

    /// Gives the key the value with which it does nothing, on behalf of what stands at `origin`.
    pub fn turning_off(key: Key, origin: &Origin, rank: Rank) -> Self {
        let row = key.row();
        let value = Value {
            line: origin.line,
            ..row.traits.off.unwrap_or(row.default).value()
        };
        Self::read(key, value, &origin.source, rank, |_| None)
    }

    pub fn external(key: Key, statement: &Arc<Statement>, effect: Effect) -> Self {
        Self {
            key,
            rank: Rank::External,
            effect,
            statement: statement.clone(),
            as_written: statement.clone(),
            errors: Vec::new(),
        }
    }

    pub fn setting(&self) -> Option<&Setting> {
        match &self.effect {
            Effect::Sets(setting) => Some(setting),
            _ => None,
        }
    }
}

/// One `key = value` of a source.
#[derive(Clone, Debug)]
pub enum Entry {
    Known(Arc<Assignment>),
    /// There is no such key.
    Unknown(PolicyError),
}

impl From<Assignment> for Entry {
    fn from(assignment: Assignment) -> Self {
        Self::Known(Arc::new(assignment))
    }
}

impl Entry {
    pub fn read(
        name: &str,
        value: Value,
        source: &Source,
        rank: Rank,
        find_node: FindNode,
    ) -> Self {
        match Key::named(name) {
            Ok(key) => Assignment::read(key, value, source, rank, find_node).into(),
            Err(cause) => Self::Unknown(value.error(cause).within(source)),
        }
    }

    pub fn origin(&self) -> &Origin {
        match self {
            Self::Known(assignment) => &assignment.as_written.origin,
            Self::Unknown(error) => &error.origin,
        }
    }

    pub fn assignment(&self) -> Option<&Assignment> {
        match self {
            Self::Known(assignment) => Some(assignment),
            Self::Unknown(_) => None,
        }
    }

    pub fn key(&self) -> Option<Key> {
        Some(self.assignment()?.key)
    }

    /// Whether it is the part of a saved choice that a stronger choice does not take on.
    pub fn is_private(&self) -> bool {
        self.origin().source.authority() == Authority::Choice
            && self
                .key()
                .is_some_and(|key| key.row().traits.stays_in_its_choice)
    }

    pub fn errors(&self) -> &[PolicyError] {
        match self {
            Self::Known(assignment) => &assignment.errors,
            Self::Unknown(error) => std::slice::from_ref(error),
        }
    }
}

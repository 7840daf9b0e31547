//! The policy: what the files and the environment ask for, as data.

#![forbid(unsafe_code)]

pub mod built_in;
pub mod facts;
pub mod foreign;
pub mod keys;
mod resolve;
pub mod section;
mod selector;
mod sources;
pub mod syntax;
mod variables;

use std::fmt;
use std::sync::Arc;

use crate::device::ids::RocmGpu;
use crate::text::shortened;
pub use facts::{Fact, Facts};
use foreign::Foreign;
pub use keys::Key;
pub use keys::mask::MaskRule;
pub use keys::order::{Order, OrderKey};
pub use keys::quirk::Quirk;
pub use resolve::locks::Locks;
pub use selector::Selector;
pub use sources::Sources;
pub use syntax::fault::{Cause, Fault, Origin, Source, Tier};
pub use syntax::value::{Kind, Value, normal_key};
pub use variables::Variables;

/// How a policy asks the machine, where a rule calls for it.
#[derive(Clone, Copy)]
pub struct Lookups {
    pub find_node: selector::FindNode,
    /// Expands `~/`, and follows links.
    pub resolve: fn(&str) -> String,
    /// In ROCm's order; `None` if the kernel does not say.
    pub rocm_gpus: fn() -> Option<Vec<RocmGpu>>,
}

/// With no file system.
impl Default for Lookups {
    fn default() -> Self {
        Self {
            find_node: |_| None,
            resolve: str::to_owned,
            rocm_gpus: || None,
        }
    }
}

/// A key and a value as some source stated them, for explaining a verdict.
#[derive(Debug, PartialEq)]
pub struct Statement {
    pub key: Key,
    pub value: Value,
    pub origin: Origin,
}

impl Statement {
    pub fn tier(&self) -> Tier {
        self.origin.source.tier()
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} = {} ({})",
            self.key,
            shortened(&self.value.to_string(), 200),
            self.origin
        )
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub selector: Selector,
    pub statement: Arc<Statement>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Debug {
    #[default]
    Off,
    Utils,
    Report,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Off,
    Error,
    #[default]
    Warn,
    Info,
    Debug,
}

/// A desktop program does not follow the files' top-level choice onto a discrete card, which would
/// then never sleep.
#[derive(Clone, Debug)]
pub struct DesktopException {
    /// That choice, with nothing stronger on top.
    pub trial: Policy,
    /// What applies if the trial puts a discrete card first.
    pub instead: Policy,
}

/// The policy for one program. `keys::KEYS` describes the fields that are keys.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub deny: Vec<Rule>,
    pub only: Vec<Rule>,
    pub require: Vec<Rule>,
    pub follow_cuda: bool,
    pub follow_visible: bool,
    pub avoid: Vec<Rule>,
    pub prefer: Vec<Rule>,
    pub order: Order,
    pub vendors: Vec<u32>,
    pub drivers: Vec<u32>,
    pub dedupe: bool,
    pub insist: bool,
    pub limit: usize,
    pub spread: bool,
    pub skip_drivers: bool,
    pub features: Vec<&'static str>,
    pub extensions: Vec<&'static str>,
    pub instance_extensions: Vec<&'static str>,
    pub mask: Vec<MaskRule>,
    pub layers: Vec<String>,
    pub debug: Debug,
    pub desktop: bool,
    pub passthrough: bool,
    pub log: LogLevel,
    pub log_file: String,
    pub quirk: Vec<Quirk>,

    pub foreign: Foreign,
    /// Whether the program opens windows.
    pub is_windowed: bool,
    /// The keys that flags of `vkpick run` have set.
    pub flags: Vec<Key>,
    pub locks: Locks,
    /// What the user asked for in vain, each with the reason.
    pub ignored: Vec<String>,
    pub exception: Option<Box<DesktopException>>,
    /// The policy under which positions are counted, where it is not this one.
    pub numbering: Option<Box<Policy>>,
    /// Every accepted assignment but the built-in defaults, weakest first.
    pub statements: Vec<Arc<Statement>>,
}

impl Policy {
    /// Built-in passthrough keeps a program's list whole, and so does skipping. The user's means hands off.
    pub fn skips_drivers(&self) -> bool {
        self.skip_drivers && !(self.passthrough && self.tier_of(Key::Passthrough) > Tier::BuiltIn)
    }

    /// The keys that hold selectors.
    pub fn rules(&self) -> [(Key, &[Rule]); 5] {
        [
            (Key::Deny, &self.deny),
            (Key::Only, &self.only),
            (Key::Require, &self.require),
            (Key::Avoid, &self.avoid),
            (Key::Prefer, &self.prefer),
        ]
    }

    /// Those of the quirks too.
    pub fn mask_rules(&self) -> impl Iterator<Item = &MaskRule> {
        self.mask
            .iter()
            .chain(self.quirk.iter().flat_map(|quirk| &quirk.mask))
    }

    pub fn is_set_by_flag(&self, key: Key) -> bool {
        self.flags.contains(&key)
    }

    /// The first flag that chooses devices or masks.
    pub fn choice_by_flag(&self) -> Option<Arc<Statement>> {
        self.flags
            .iter()
            .find(|key| key.is_a_choice())
            .map(|key| self.statement(*key))
    }

    /// Who gave a key its value.
    pub fn tier_of(&self, key: Key) -> Tier {
        self.statements
            .iter()
            .rfind(|statement| statement.key == key)
            .map_or(Tier::BuiltIn, |it| it.tier())
    }

    /// The assignment that gave a key its value.
    pub fn statement(&self, key: Key) -> Arc<Statement> {
        let unstated = || {
            Arc::new(Statement {
                key,
                value: built_in::written(key),
                origin: Origin::default(),
            })
        };
        self.statements
            .iter()
            .rfind(|statement| statement.key == key)
            .cloned()
            .unwrap_or_else(unstated)
    }
}

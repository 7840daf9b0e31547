//! Parses each source of a policy once, into ranked assignments.

use std::sync::Arc;

use super::assignment::{Assignment, Entry, Rank};
use super::external::scheduler::{Allocation, has_jobs_lists};
use super::keys::{KEYS, Key, Shape};
use super::locks::Locks;
use super::section::Section;
use super::syntax::error::{Cause, PolicyError, ValueError};
use super::syntax::origin::{Authority, Source};
use super::syntax::value::Literal::Flag;
use super::syntax::value::{Table, Value};
use super::syntax::{self, Total};
use super::variables::{Lookups, Variables};
use crate::core::env_vars::VKPICK_IN_JOB;
use crate::core::text::nearest;

/// Every source, parsed, before it is known which program they are for.
#[derive(Clone)]
pub struct Sources {
    pub(super) defaults: Vec<Entry>,
    /// What the files set outside any section.
    pub(super) top_levels: Vec<Entry>,
    /// Shared between copies, which differ only in their variables.
    pub sections: Arc<Vec<Section>>,
    /// One for each variable or flag of ours.
    pub(super) environment: Vec<Entry>,
    /// The default that holds in a scheduler's job, for programs of `run` and `env`.
    pub(super) in_a_job: Option<Entry>,
    pub variables: Variables,
    pub locks: Locks,
    pub(super) lookups: Lookups,
    variable_errors: Vec<PolicyError>,
    /// Those in whole files, in locks and in `match` tables.
    file_errors: Vec<PolicyError>,
    total: Total,
}

/// The key and value of a variable; `None` if it sets none.
fn read_variable(word: &str, text: &str) -> Result<Option<(Key, Value)>, ValueError> {
    if word == "LOCK" {
        return Err(Cause::from(Key::MISPLACED_LOCK).at(0));
    }
    let Ok(key) = Key::named(&word.to_ascii_lowercase()) else {
        // Other names with our prefix may be a script's own; only a near miss is an error.
        let names: Vec<&str> = KEYS.iter().map(|key| key.name()).collect();
        let Some((0..=2, meant)) = nearest(word, &names) else {
            return Ok(None);
        };
        let meant = meant.to_ascii_uppercase();
        return Err(Cause::from(format!("unknown variable; did you mean VKPICK_{meant}?")).at(0));
    };
    if text.trim().is_empty() && !key.is_list() {
        return Ok(None);
    }
    let has_parts = !matches!(key.row().shape, Shape::Flag | Shape::Single);
    Ok(Some((key, syntax::parse_variable(text, has_parts)?)))
}

impl Sources {
    /// The built-in policy and the environment.
    pub fn new(variables: Variables, lookups: Lookups) -> Self {
        let default_of =
            |key: &Key| Assignment::built_in(*key, key.row().default, Rank::Default).into();
        let mut sources = Self {
            defaults: KEYS.iter().map(default_of).collect(),
            top_levels: Vec::new(),
            sections: Section::all_built_in().into(),
            environment: Vec::new(),
            in_a_job: None,
            variables: Variables::default(),
            locks: Locks::default(),
            lookups,
            variable_errors: Vec::new(),
            file_errors: Vec::new(),
            total: Total::default(),
        };
        sources.set_variables(variables);
        sources
    }

    /// Takes these variables in place of any earlier ones.
    pub fn set_variables(&mut self, variables: Variables) {
        self.environment.clear();
        self.variable_errors.clear();
        for (name, word, text) in variables.ours() {
            let source = Source::Variable(name.into());
            match read_variable(word, text) {
                Ok(Some((key, value))) => {
                    let is_flag = variables.is_flag(key.name());
                    let rank = if is_flag { Rank::Flag } else { Rank::Variable };
                    let read = Assignment::read(key, value, &source, rank, self.lookups.find_node);
                    self.environment.push(read.into());
                }
                Ok(None) => {}
                Err(error) => self.variable_errors.push(error.within(&source)),
            }
        }
        self.in_a_job = None;
        if variables.get(VKPICK_IN_JOB).is_some() && has_jobs_lists(&variables) {
            let follow = Assignment::built_in(Key::FollowVisible, Flag(true), Rank::BuiltInSection);
            self.in_a_job = Some(follow.into());
        }
        self.variables = variables;
    }

    /// Adds a file that is stronger than those before it.
    pub fn add_file(&mut self, source: Source, text: &str) {
        match self.total.parse_file(text) {
            Ok(table) => self.add_table(&source, table),
            Err(error) => self.skip_file(error.within(&source)),
        }
    }

    fn add_table(&mut self, source: &Source, mut table: Table) {
        let sections = Section::take_all(&mut table);
        for (name, value) in table {
            if name == "lock" {
                self.locks.add(&value, source, &mut self.file_errors);
            } else {
                let entry = Entry::read(&name, value, source, Rank::File, self.lookups.find_node);
                self.top_levels.push(entry);
            }
        }
        for value in sections {
            match Section::parse(value, source, self.lookups) {
                Ok(section) => Arc::make_mut(&mut self.sections).push(section),
                Err(error) => self.file_errors.push(error.within(source)),
            }
        }
    }

    pub fn skip_file(&mut self, error: PolicyError) {
        self.file_errors.push(PolicyError {
            cause: format!("{}; the file is skipped", error.cause).into(),
            ..error
        });
    }

    /// Lets one file stand in for the others. Of those, only what is locked stays, at its own rank.
    pub fn replace_files_by(&mut self, file: &Source) {
        let locks = &self.locks;
        let stays = |entry: &Entry| {
            let source = &entry.origin().source;
            let is_locked = entry.key().is_some_and(|key| locks.on(key).is_some());
            is_locked || source == file || *source == Source::BuiltIn
        };
        self.top_levels.retain(stays);
        for section in Arc::make_mut(&mut self.sections) {
            section.entries.retain(stays);
        }
        if locks.is_empty() {
            self.file_errors.retain(|error| {
                error.origin.source == *file || error.origin.source.authority() != Authority::Site
            });
        }
    }

    /// What the schedulers' variables give, whether or not the policy follows them.
    pub fn allocation(&self) -> Allocation {
        Allocation {
            rocm_gpus: (self.lookups.rocm_gpus)(),
            ..Allocation::read(Key::FollowVisible, &self.variables, self.lookups)
        }
    }

    /// The errors that belong to no key.
    pub fn errors(&self) -> Vec<PolicyError> {
        [&self.variable_errors[..], &self.file_errors[..]].concat()
    }

    /// Whether any source but the built-in one has the key.
    pub fn mentions(&self, key: Key) -> bool {
        let mut entries = self.top_levels.iter().chain(&self.environment);
        let mut sections = self
            .sections
            .iter()
            .filter(|section| !section.is_built_in());
        entries.any(|entry| entry.key() == Some(key))
            || sections.any(|section| section.mentions(key))
    }
}

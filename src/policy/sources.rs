//! Collects the sources of a policy, weakest first.

use crate::policy::keys::{KEYS, Key, Shape};
use crate::policy::resolve::locks::MISPLACED;
use crate::policy::section::Section;
use crate::policy::syntax::fault::{Cause, Fault, Mistake, Source, Tier};
use crate::policy::syntax::value::{Kind, Table, Value};
use crate::policy::{Locks, Lookups, Variables, built_in, syntax};
use crate::text::nearest;

/// The keys that one source sets outside any section.
pub(super) struct TopLevel {
    pub(super) source: Source,
    pub(super) entries: Table,
}

/// Every source, parsed, before it is known which program they are for.
pub struct Sources {
    pub(super) files: Vec<TopLevel>,
    pub sections: Vec<Section>,
    /// One for each variable of ours.
    pub(super) environment: Vec<TopLevel>,
    pub variables: Variables,
    pub(super) flags: Vec<Key>,
    pub(super) locks: Locks,
    /// Faults in whole files, in variables and in `match` tables.
    pub faults: Vec<Fault>,
    pub(super) lookups: Lookups,
}

/// The key and value of a variable; `None` if it sets none.
fn read_variable(word: &str, text: &str) -> Result<Option<(String, Value)>, Mistake> {
    if word == "LOCK" {
        return Err(Cause::from(MISPLACED).at(0));
    }
    let Ok(key) = Key::named(&word.to_ascii_lowercase()) else {
        // Other names with our prefix may be a script's own; only a near miss is a mistake.
        return match nearest(word, &KEYS.iter().map(|key| key.name()).collect::<Vec<_>>()) {
            Some((0..=2, key)) => Err(Cause::from(format!(
                "unknown variable; did you mean VKPICK_{}?",
                key.to_ascii_uppercase()
            ))
            .at(0)),
            _ => Ok(None),
        };
    };
    if text.trim().is_empty() && !key.is_list() {
        return Ok(None);
    }
    let value = syntax::parse_variable(
        text,
        !matches!(key.row().shape, Shape::Flag | Shape::Single),
    )?;
    Ok(Some((key.name().to_owned(), value)))
}

impl Sources {
    /// The built-in policy and the environment.
    pub fn new(variables: Variables, lookups: Lookups) -> Self {
        let (mut environment, mut faults) = (Vec::new(), Vec::new());
        for (name, word, text) in variables.ours() {
            let source = Source::Variable(name.into());
            match read_variable(word, text) {
                Ok(entry) => environment.push(TopLevel {
                    source,
                    entries: entry.into_iter().collect(),
                }),
                Err(mistake) => faults.push(mistake.within(&source)),
            }
        }
        let flags = variables.get(Variables::FLAGS).unwrap_or_default();
        let is_set = |key: &Key| {
            environment
                .iter()
                .flat_map(|it| &it.entries)
                .any(|(name, _)| name == key.name())
        };
        let flags = flags
            .split_terminator(',')
            .flat_map(Key::named)
            .filter(is_set)
            .collect();
        let sections = built_in::SECTIONS
            .iter()
            .map(|(fact, names, keys)| Section::built_in(*fact, names, keys()))
            .collect();
        Self {
            files: Vec::new(),
            sections,
            environment,
            variables,
            flags,
            locks: Locks::default(),
            faults,
            lookups,
        }
    }

    /// Adds a file that is stronger than those before it.
    pub fn add_file(&mut self, source: Source, text: &str) {
        match syntax::parse_file(text) {
            Ok(table) => self.add_table(source, table),
            Err(mistake) => self.skip_file(mistake.within(&source)),
        }
    }

    fn add_table(&mut self, source: Source, mut entries: Table) {
        for (_, value) in entries.extract_if(.., |(key, _)| key == "lock") {
            self.locks.add(&value, &source, &mut self.faults);
        }
        self.flags
            .retain(|key| self.locks.against(Tier::Variable, *key).is_none());
        let apps =
            entries
                .extract_if(.., |(key, _)| key == "app")
                .flat_map(|(_, value)| match value.kind {
                    Kind::List(items) => items,
                    _ => vec![value],
                });
        let mut apps: Vec<Value> = apps.collect();
        // `[[app]]` and `[[App]]` are two arrays to TOML, but one to us.
        apps.sort_by_key(|section| section.line);
        for value in apps {
            match Section::parse(value, &source, self.lookups) {
                Ok(section) => self.sections.push(section),
                Err(mistake) => self.faults.push(mistake.within(&source)),
            }
        }
        self.files.push(TopLevel { source, entries });
    }

    /// Keeps of the files so far only what they lock, since another file stands in for them.
    pub fn keep_only_locked(&mut self) {
        let is_locked = |(name, _): &(String, Value)| {
            Key::named(name).is_ok_and(|key| self.locks.on(key).is_some())
        };
        self.files
            .iter_mut()
            .for_each(|file| file.entries.retain(is_locked));
        self.sections
            .iter_mut()
            .filter(|it| !it.is_built_in())
            .for_each(|section| section.entries.retain(is_locked));
        self.faults
            .retain(|fault| fault.origin.source.tier() != Tier::Site || !self.locks.is_empty());
    }

    pub fn skip_file(&mut self, fault: Fault) {
        self.faults.push(Fault {
            cause: format!("{}; the file is skipped", fault.cause).into(),
            ..fault
        });
    }

    /// Whether any source but the built-in one has the key.
    pub fn mentions(&self, key: Key) -> bool {
        let top_levels = self
            .files
            .iter()
            .chain(&self.environment)
            .map(|it| &it.entries);
        let sections = self
            .sections
            .iter()
            .filter(|it| !it.is_built_in())
            .map(|it| &it.entries);
        top_levels
            .chain(sections)
            .flatten()
            .any(|(name, _)| name == key.name())
    }
}

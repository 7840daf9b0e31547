//! Combines the sources of a policy, weakest first.

use super::app::{Program, Section};
use super::fault::{Cause, Fault, Source};
use super::foreign::Foreign;
use super::keys::{KEYS, Key, Reader, Shape};
use super::selector::FindNode;
use super::value::{Kind, Table};
use super::{Policy, syntax};
use crate::text::nearest;

pub const BUILT_IN: &str = include_str!("../../manifest/policy.toml");

/// The environment, as names and values.
#[derive(Clone, Debug, Default)]
pub struct Variables(pub Vec<(String, String)>);

impl Variables {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }
}

/// Every source, parsed, before it is known which program they are for.
pub struct Sources {
    files: Vec<(Source, Table)>,
    pub sections: Vec<Section>,
    pub variables: Variables,
    /// Faults in whole files and in `match` tables.
    pub faults: Vec<Fault>,
    find_node: FindNode,
}

impl Sources {
    /// The built-in policy and the environment.
    pub fn new(variables: Variables, find_node: FindNode) -> Self {
        let mut sources =
            Self { files: Vec::new(), sections: Vec::new(), variables, faults: Vec::new(), find_node };
        sources.add_file(Source::BuiltIn, BUILT_IN);
        sources
    }

    /// Adds a file that is stronger than those before it.
    pub fn add_file(&mut self, source: Source, text: &str) {
        let table = match syntax::parse_file(text) {
            Ok(table) => table,
            Err(mistake) => return self.skip_file(mistake.within(&source)),
        };
        let (apps, entries): (Table, Table) = table.into_iter().partition(|(key, _)| key == "app");
        let sections = apps.into_iter().flat_map(|(_, value)| match value.kind {
            Kind::List(items) => items,
            _ => vec![value],
        });
        for value in sections {
            match Section::parse(value, &source) {
                Ok(section) => self.sections.push(section),
                Err(mistake) => self.faults.push(mistake.within(&source)),
            }
        }
        self.files.push((source, entries));
    }

    pub fn skip_file(&mut self, fault: Fault) {
        self.faults.push(Fault { cause: format!("{}; the file is skipped", fault.cause).into(), ..fault });
    }

    /// The policy for one program, and every fault in the user's sources, whichever program it is about.
    pub fn resolve(&self, program: &Program) -> (Policy, Vec<Fault>) {
        self.resolve_with(&|_, section| section.condition.matches(program))
    }

    /// `applies` is given each section and its index.
    pub fn resolve_with(&self, applies: &dyn Fn(usize, &Section) -> bool) -> (Policy, Vec<Fault>) {
        let mut policy = Policy::default();
        let mut faults = self.faults.clone();
        for (source, entries) in &self.files {
            let mut reader = self.reader(source, &mut faults);
            entries.iter().for_each(|(key, value)| reader.assign(&mut policy, key, value));
        }
        for (index, section) in self.sections.iter().enumerate() {
            if applies(index, section) {
                self.apply_section(&mut policy, section, &mut faults);
            } else if section.origin.source != Source::BuiltIn {
                self.apply_section(&mut Policy::default(), section, &mut faults);
            }
        }
        policy.foreign = Foreign::read(&self.variables);
        policy.saved_only.clone_from(&policy.only);
        policy.saved_prefer.clone_from(&policy.prefer);
        for (name, text) in &self.variables.0 {
            self.apply_variable(&mut policy, name, text, &mut faults);
        }
        (policy, faults)
    }

    fn reader<'a>(&self, source: &'a Source, faults: &'a mut Vec<Fault>) -> Reader<'a> {
        Reader { source, faults, find_node: self.find_node }
    }

    fn apply_section(&self, policy: &mut Policy, section: &Section, faults: &mut Vec<Fault>) {
        let mut reader = self.reader(&section.origin.source, faults);
        for (key, value) in &section.entries {
            if key == "layers" && section.condition.needs_instance() {
                reader.report(value.mistake(
                    "`layers` is set before the program starts, so its section can match only by `exe`",
                ));
            } else {
                reader.assign(policy, key, value);
            }
        }
    }

    fn apply_variable(&self, policy: &mut Policy, name: &str, text: &str, faults: &mut Vec<Fault>) {
        let Some(word) = name.strip_prefix("VKPICK_") else { return };
        let source = Source::Variable(name.into());
        let mut reader = self.reader(&source, faults);
        let Ok(key) = Key::named(&word.to_ascii_lowercase()) else {
            // Other names with our prefix may be a script's own; only a near miss is a mistake.
            if let Some((0..=2, key)) = nearest(word, &KEYS.iter().map(|key| key.name).collect::<Vec<_>>()) {
                let cause = format!("unknown variable; did you mean VKPICK_{}?", key.to_ascii_uppercase());
                reader.report(Cause::from(cause).at(0));
            }
            return;
        };
        if text.trim().is_empty() && !key.is_list() {
            return;
        }
        match syntax::parse_variable(text, !matches!(key.shape, Shape::Flag | Shape::Single)) {
            Ok(value) => reader.assign(policy, key.name, &value),
            Err(mistake) => reader.report(mistake),
        }
    }
}

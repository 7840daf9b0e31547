//! Combines the sources of a policy, weakest first.

use super::app::{Matches, Section};
use super::facts::{Facts, Moment};
use super::fault::{Cause, Fault, Mistake, Source, Tier};
use super::foreign::Foreign;
use super::keys::{Affects, KEYS, Key, Shape};
use super::reader::Reader;
use super::value::{Kind, Table, Value};
use super::{Paths, Policy, Variables, built_in, syntax};
use crate::text::nearest;

/// The keys that one source sets outside any section.
struct TopLevel {
    source: Source,
    entries: Table,
}

/// Every source, parsed, before it is known which program they are for.
pub struct Sources {
    files: Vec<TopLevel>,
    pub sections: Vec<Section>,
    /// One for each variable of ours.
    environment: Vec<TopLevel>,
    pub variables: Variables,
    /// Faults in whole files, in variables and in `match` tables.
    pub faults: Vec<Fault>,
    paths: Paths,
}

/// Picks the assignments that go into a policy.
type Filter<'a> = &'a dyn Fn(Tier, Key) -> bool;

/// The key and value of a variable; `None` if it sets none.
fn read_variable(word: &str, text: &str) -> Result<Option<(String, Value)>, Mistake> {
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
    let value = syntax::parse_variable(text, !matches!(key.row().shape, Shape::Flag | Shape::Single))?;
    Ok(Some((key.name().to_owned(), value)))
}

impl Sources {
    /// The built-in policy and the environment.
    pub fn new(variables: Variables, paths: Paths) -> Self {
        let (mut environment, mut faults) = (Vec::new(), Vec::new());
        for (name, word, text) in variables.ours() {
            let source = Source::Variable(name.into());
            match read_variable(word, text) {
                Ok(entry) => environment.push(TopLevel { source, entries: entry.into_iter().collect() }),
                Err(mistake) => faults.push(mistake.within(&source)),
            }
        }
        let mut sources =
            Self { files: Vec::new(), sections: Vec::new(), environment, variables, faults, paths };
        sources.add_table(Source::BuiltIn, built_in::policy());
        sources
    }

    /// Adds a file that is stronger than those before it.
    pub fn add_file(&mut self, source: Source, text: &str) {
        match syntax::parse_file(text) {
            Ok(table) => self.add_table(source, table),
            Err(mistake) => self.skip_file(mistake.within(&source)),
        }
    }

    fn add_table(&mut self, source: Source, mut entries: Table) {
        let apps = entries.extract_if(.., |(key, _)| key == "app").flat_map(|(_, value)| match value.kind {
            Kind::List(items) => items,
            _ => vec![value],
        });
        let mut apps: Vec<Value> = apps.collect();
        // `[[app]]` and `[[App]]` are two arrays to TOML, but one to us.
        if !apps.is_sorted_by_key(|section| section.line) {
            apps.sort_by_key(|section| section.line);
        }
        for value in apps {
            match Section::parse(value, &source, self.paths) {
                Ok(section) => self.sections.push(section),
                Err(mistake) => self.faults.push(mistake.within(&source)),
            }
        }
        self.files.push(TopLevel { source, entries });
    }

    pub fn skip_file(&mut self, fault: Fault) {
        self.faults.push(Fault { cause: format!("{}; the file is skipped", fault.cause).into(), ..fault });
    }

    /// The policy for one program, and every fault in the user's sources, whichever program it is about.
    pub fn resolve(&self, facts: &Facts) -> (Policy, Vec<Fault>) {
        let applies = |section: &&Section| section.condition.matches(facts) == Matches::Yes;
        let (matching, others): (Vec<&Section>, Vec<&Section>) = self.sections.iter().partition(applies);
        let mut faults = self.faults.clone();
        let policy = self.resolve_with(&matching, &mut faults);
        for section in others.into_iter().filter(|section| !section.is_built_in()) {
            self.apply_section(&mut Policy::default(), section, &|_, _| true, &mut faults);
        }
        (policy, faults)
    }

    /// The policy for a program that these sections are for.
    pub fn resolve_with(&self, sections: &[&Section], faults: &mut Vec<Fault>) -> Policy {
        let mut policy = self.compose(sections, &|_, _| true, faults);
        let counts = |tier: Tier, key: Key| tier < Tier::Variable || !matches!(key, Key::Only | Key::Prefer);
        if policy.statements.iter().any(|it| !counts(it.tier(), it.key)) {
            policy.numbering = Some(self.compose(sections, &counts, &mut Vec::new()).into());
        }
        policy
    }

    fn compose(&self, sections: &[&Section], filter: Filter<'_>, faults: &mut Vec<Fault>) -> Policy {
        let mut policy = Policy::default();
        for file in &self.files {
            self.apply(&mut policy, &file.source, &file.entries, filter, faults);
        }
        for section in sections {
            self.apply_section(&mut policy, section, filter, faults);
        }
        for variable in &self.environment {
            self.apply(&mut policy, &variable.source, &variable.entries, filter, faults);
        }
        Foreign::read(&self.variables).settle(&mut policy);
        policy
    }

    fn apply(
        &self,
        policy: &mut Policy,
        source: &Source,
        entries: &[(String, Value)],
        filter: Filter<'_>,
        faults: &mut Vec<Fault>,
    ) {
        let mut reader = Reader { source, faults, paths: self.paths };
        for (name, value) in entries {
            match Key::named(name) {
                Ok(key) if filter(source.tier(), key) => reader.assign(policy, key, value),
                Ok(_) => {}
                Err(cause) => reader.report(value.mistake(cause)),
            }
        }
    }

    fn apply_section(
        &self,
        policy: &mut Policy,
        section: &Section,
        filter: Filter<'_>,
        faults: &mut Vec<Fault>,
    ) {
        let source = &section.origin.source;
        for entry @ (name, value) in &section.entries {
            let is_for_launch = Key::named(name).is_ok_and(|key| key.row().affects == Affects::Launch);
            match section.condition.open_at(Moment::Launch).filter(|_| is_for_launch) {
                Some(fact) => {
                    let field = fact.field().name;
                    let cause = format!(
                        "`{name}` is set before the program starts, so its section cannot match by `{field}`"
                    );
                    faults.push(value.mistake(cause).within(source));
                }
                None => self.apply(policy, source, std::slice::from_ref(entry), filter, faults),
            }
        }
    }
}

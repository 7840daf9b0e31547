//! Combines the sources of a policy, weakest first.

use std::sync::Arc;

use super::app::{Matches, Section};
use super::facts::{Fact, Facts};
use super::fault::{Cause, Fault, Mistake, Source, Tier};
use super::foreign::Foreign;
use super::keys::{KEYS, Key, Shape};
use super::locks::MISPLACED;
use super::reader::Reader;
use super::value::{Kind, Table, Value};
use super::{DesktopException, Locks, Lookups, Policy, Statement, Variables, built_in, syntax};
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
    flags: Vec<Key>,
    locks: Locks,
    /// Faults in whole files, in variables and in `match` tables.
    pub faults: Vec<Fault>,
    lookups: Lookups,
}

/// Where an assignment stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    BuiltIn,
    TopLevel,
    Section,
    Variable,
}

/// Picks the assignments that go into a policy.
type Filter<'a> = &'a dyn Fn(Place, Key) -> bool;

/// The keys that a desktop program may ignore.
const DESKTOP_KEYS: [Key; 4] = [Key::Prefer, Key::Order, Key::Limit, Key::Insist];
/// The keys that change nothing by themselves.
const HARMLESS_KEYS: [Key; 4] = [Key::Vendors, Key::Drivers, Key::Log, Key::LogFile];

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
    let value = syntax::parse_variable(text, !matches!(key.row().shape, Shape::Flag | Shape::Single))?;
    Ok(Some((key.name().to_owned(), value)))
}

impl Sources {
    /// The built-in policy and the environment.
    pub fn new(variables: Variables, lookups: Lookups) -> Self {
        let (mut environment, mut faults) = (Vec::new(), Vec::new());
        for (name, word, text) in variables.ours() {
            let source = Source::Variable(name.into());
            match read_variable(word, text) {
                Ok(entry) => environment.push(TopLevel { source, entries: entry.into_iter().collect() }),
                Err(mistake) => faults.push(mistake.within(&source)),
            }
        }
        let flags = variables.get(Variables::FLAGS).unwrap_or_default();
        let is_set =
            |key: &Key| environment.iter().flat_map(|it| &it.entries).any(|(name, _)| name == key.name());
        let flags = flags.split_terminator(',').flat_map(Key::named).filter(is_set).collect();
        let files = vec![TopLevel { source: Source::BuiltIn, entries: built_in::top_level() }];
        let sections = built_in::SECTIONS
            .iter()
            .map(|(fact, names, keys)| Section::built_in(*fact, names, keys()))
            .collect();
        Self { files, sections, environment, variables, flags, locks: Locks::default(), faults, lookups }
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
        self.flags.retain(|key| self.locks.against(Tier::Variable, *key).is_none());
        let apps = entries.extract_if(.., |(key, _)| key == "app").flat_map(|(_, value)| match value.kind {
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
        let is_locked =
            |(name, _): &(String, Value)| Key::named(name).is_ok_and(|key| self.locks.on(key).is_some());
        self.files.iter_mut().skip(1).for_each(|file| file.entries.retain(is_locked));
        self.sections
            .iter_mut()
            .filter(|it| !it.is_built_in())
            .for_each(|section| section.entries.retain(is_locked));
        self.faults.retain(|fault| fault.origin.source.tier() != Tier::Site || !self.locks.is_empty());
    }

    pub fn skip_file(&mut self, fault: Fault) {
        self.faults.push(Fault { cause: format!("{}; the file is skipped", fault.cause).into(), ..fault });
    }

    /// The policy for one program, and every fault in the user's sources, whichever program it is about.
    pub fn resolve(&self, facts: &Facts) -> (Policy, Vec<Fault>) {
        let applies = |section: &&Section| section.condition.matches(facts) == Matches::Yes;
        let (matching, others): (Vec<&Section>, Vec<&Section>) = self.sections.iter().partition(applies);
        let mut faults = self.faults.clone();
        let policy = self.resolve_with(facts, &matching, &mut faults);
        for section in others.into_iter().filter(|section| !section.is_built_in()) {
            self.section_alone(section, &mut faults);
        }
        (policy, faults)
    }

    /// Just what this section sets.
    pub fn section_alone(&self, section: &Section, faults: &mut Vec<Fault>) -> Policy {
        let mut policy = Policy::default();
        self.apply_section(&mut policy, section, &|_, _| true, faults);
        policy
    }

    /// Whether any source but the built-in one has the key.
    pub fn mentions(&self, key: Key) -> bool {
        let top_levels = self.files.iter().skip(1).chain(&self.environment).map(|it| &it.entries);
        let sections = self.sections.iter().filter(|it| !it.is_built_in()).map(|it| &it.entries);
        top_levels.chain(sections).flatten().any(|(name, _)| name == key.name())
    }

    /// The policy for a program that these sections are for.
    pub fn resolve_with(&self, facts: &Facts, sections: &[&Section], faults: &mut Vec<Fault>) -> Policy {
        let is_windowed = facts.is(Fact::Windowed) == Some(true);
        let compose = |filter: Filter<'_>, faults: &mut Vec<Fault>| Policy {
            is_windowed,
            ..self.compose(sections, filter, faults)
        };
        let mut policy = compose(&|_, _| true, faults);
        if policy.passthrough {
            let rule = policy.statement(Key::Passthrough);
            policy.ignored.extend(
                policy.choice_by_flag().map(|flag| format!("{flag} has no effect, because of {rule}")),
            );
            return policy;
        }
        let top_level_keys = || {
            self.files.iter().skip(1).flat_map(|file| &file.entries).flat_map(|(name, _)| Key::named(name))
        };
        if policy.desktop && top_level_keys().any(|key| DESKTOP_KEYS.contains(&key)) {
            let is_stronger = |place| matches!(place, Place::Section | Place::Variable);
            let mut trial =
                compose(&|place, key| !(is_stronger(place) && DESKTOP_KEYS.contains(&key)), &mut Vec::new());
            trial.foreign.launches.clear();
            let instead = compose(
                &|place, key| {
                    place != Place::TopLevel || !DESKTOP_KEYS.contains(&key) || self.locks.on(key).is_some()
                },
                &mut Vec::new(),
            );
            policy.exception = Some(DesktopException { trial, instead }.into());
        }
        policy.numbering = self.numbering(facts, sections, &policy).map(Box::new);
        policy
    }

    /// The policy of plain `vkpick list`, before the variables that may hold its positions.
    fn numbering(&self, facts: &Facts, sections: &[&Section], policy: &Policy) -> Option<Policy> {
        let counts =
            |place: Place, key: Key| place != Place::Variable || !matches!(key, Key::Only | Key::Prefer);
        let plain = facts.plain();
        let is_for_all =
            |section: &&Section| !section.is_built_in() && section.condition.matches(&plain) == Matches::Yes;
        let general: Vec<&Section> = self.sections.iter().filter(is_for_all).collect();
        let is_the_same = sections.is_empty()
            && general.is_empty()
            && [Key::Only, Key::Prefer].iter().all(|key| policy.statement(*key).tier() < Tier::Variable);
        (!is_the_same).then(|| self.compose(&general, &counts, &mut Vec::new()))
    }

    /// A user's passthrough turns off everything but the locked keys.
    fn compose(&self, sections: &[&Section], filter: Filter<'_>, faults: &mut Vec<Fault>) -> Policy {
        let policy = self.stack_up(sections, filter, faults);
        let is_the_sites = |it: &&Arc<Statement>| it.key == Key::Passthrough && it.tier() <= Tier::Site;
        let is_granted = || {
            policy.statements.iter().rfind(is_the_sites).is_some_and(|it| matches!(it.value.flag(), Ok(true)))
        };
        if !policy.passthrough || self.locks.is_empty() || is_granted() {
            return policy;
        }
        let stays = |key: Key| self.locks.on(key).is_some() || HARMLESS_KEYS.contains(&key);
        let mut locked =
            self.stack_up(sections, &|place, key| filter(place, key) && stays(key), &mut Vec::new());
        locked.ignored.push(format!(
            "{} does not turn off the keys that are locked",
            policy.statement(Key::Passthrough)
        ));
        locked
    }

    fn stack_up(&self, sections: &[&Section], filter: Filter<'_>, faults: &mut Vec<Fault>) -> Policy {
        let mut policy = Policy { flags: self.flags.clone(), locks: self.locks.clone(), ..Policy::default() };
        // Built-in sections change our defaults, so they come before the files. Their passthrough
        // comes after, and yields only to a section or to a choice by a flag.
        let (early, late): (Vec<&Section>, Vec<&Section>) =
            sections.iter().partition(|section| section.is_built_in() && !section.is_built_in_passthrough());
        let has_choice =
            self.flags.iter().any(|key| key.is_a_choice()) && self.locks.on(Key::Passthrough).is_none();
        let (built_in, files) = self.files.split_at(1);
        let apply_all = |policy: &mut Policy, all: &[TopLevel], place: Place, faults: &mut Vec<Fault>| {
            all.iter().for_each(|it| {
                self.apply(policy, &it.source, &it.entries, &|key| filter(place, key), faults)
            });
        };
        apply_all(&mut policy, built_in, Place::BuiltIn, faults);
        let unless_locked = |place, key| filter(place, key) && self.locks.on(key).is_none();
        early.iter().for_each(|section| self.apply_section(&mut policy, section, &unless_locked, faults));
        apply_all(&mut policy, files, Place::TopLevel, faults);
        for section in late.iter().filter(|section| !(has_choice && section.is_built_in())) {
            self.apply_section(&mut policy, section, filter, faults);
        }
        apply_all(&mut policy, &self.environment, Place::Variable, faults);
        Foreign::read(&self.variables).settle(&mut policy, &self.variables, self.lookups);
        policy
    }

    fn apply(
        &self,
        policy: &mut Policy,
        source: &Source,
        entries: &[(String, Value)],
        is_wanted: &dyn Fn(Key) -> bool,
        faults: &mut Vec<Fault>,
    ) {
        let mut reader = Reader { source, faults, lookups: self.lookups };
        for (name, value) in entries {
            match Key::named(name) {
                Ok(key) if is_wanted(key) => reader.assign(policy, key, value),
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
        let place = if section.is_built_in() { Place::BuiltIn } else { Place::Section };
        for entry @ (name, value) in &section.entries {
            // To turn such a key off is always possible: it is then off for whatever might match.
            let needed_at = Key::named(name)
                .ok()
                .filter(|_| !matches!(value.flag(), Ok(false)))
                .map(|key| key.row().affects.needed_at());
            match needed_at.and_then(|moment| section.condition.open_at(moment)) {
                Some(fact) => {
                    let field = fact.field().name;
                    let cause = format!(
                        "`{name}` acts before `{field}` is known, so its section cannot match by `{field}`"
                    );
                    faults.push(value.mistake(cause).within(source));
                }
                None => {
                    self.apply(policy, source, std::slice::from_ref(entry), &|key| filter(place, key), faults)
                }
            }
        }
    }
}

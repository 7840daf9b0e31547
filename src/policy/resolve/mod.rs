//! Settles which source has the say on each key, for one program.

pub mod locks;

use std::sync::Arc;

use crate::policy::facts::{Fact, Facts};
use crate::policy::foreign::Foreign;
use crate::policy::keys::reader::Reader;
use crate::policy::keys::{KEYS, Key};
use crate::policy::section::{Matches, Section};
use crate::policy::sources::{Sources, TopLevel};
use crate::policy::syntax::fault::{Fault, Source, Tier};
use crate::policy::syntax::value::Value;
use crate::policy::{DesktopException, Policy, Statement, built_in};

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

impl Sources {
    /// The policy for one program, and every fault in the user's sources, whichever program it is about.
    pub fn resolve(&self, facts: &Facts) -> (Policy, Vec<Fault>) {
        let applies = |section: &&Section| section.condition.matches(facts) == Matches::Yes;
        let (matching, others): (Vec<&Section>, Vec<&Section>) =
            self.sections.iter().partition(applies);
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

    /// The policy for a program that these sections are for.
    pub fn resolve_with(
        &self,
        facts: &Facts,
        sections: &[&Section],
        faults: &mut Vec<Fault>,
    ) -> Policy {
        let is_windowed = facts.is(Fact::Windowed) == Some(true);
        let compose = |filter: Filter<'_>, faults: &mut Vec<Fault>| Policy {
            is_windowed,
            ..self.compose(sections, filter, faults)
        };
        let mut policy = compose(&|_, _| true, faults);
        if policy.passthrough {
            let rule = policy.statement(Key::Passthrough);
            policy.ignored.extend(
                policy
                    .choice_by_flag()
                    .map(|flag| format!("{flag} has no effect, because of {rule}")),
            );
            return policy;
        }
        let top_level_keys = || {
            self.files
                .iter()
                .flat_map(|file| &file.entries)
                .flat_map(|(name, _)| Key::named(name))
        };
        if policy.desktop && top_level_keys().any(|key| DESKTOP_KEYS.contains(&key)) {
            let is_stronger = |place| matches!(place, Place::Section | Place::Variable);
            let mut trial = compose(
                &|place, key| !(is_stronger(place) && DESKTOP_KEYS.contains(&key)),
                &mut Vec::new(),
            );
            trial.foreign.launches.clear();
            let instead = compose(
                &|place, key| {
                    place != Place::TopLevel
                        || !DESKTOP_KEYS.contains(&key)
                        || self.locks.on(key).is_some()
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
        let counts = |place: Place, key: Key| {
            place != Place::Variable || !matches!(key, Key::Only | Key::Prefer)
        };
        let plain = facts.plain();
        let is_for_all = |section: &&Section| {
            !section.is_built_in() && section.condition.matches(&plain) == Matches::Yes
        };
        let general: Vec<&Section> = self.sections.iter().filter(is_for_all).collect();
        let is_the_same = sections.is_empty()
            && general.is_empty()
            && [Key::Only, Key::Prefer]
                .iter()
                .all(|key| policy.tier_of(*key) < Tier::Variable);
        (!is_the_same).then(|| self.compose(&general, &counts, &mut Vec::new()))
    }

    /// A user's passthrough turns off everything but the locked keys.
    fn compose(
        &self,
        sections: &[&Section],
        filter: Filter<'_>,
        faults: &mut Vec<Fault>,
    ) -> Policy {
        let policy = self.stack_up(sections, filter, faults);
        let is_the_sites =
            |it: &&Arc<Statement>| it.key == Key::Passthrough && it.tier() <= Tier::Site;
        let is_granted = || {
            policy
                .statements
                .iter()
                .rfind(is_the_sites)
                .is_some_and(|it| matches!(it.value.flag(), Ok(true)))
        };
        if !policy.passthrough || self.locks.is_empty() || is_granted() {
            return policy;
        }
        let stays = |key: Key| self.locks.on(key).is_some() || HARMLESS_KEYS.contains(&key);
        let mut locked = self.stack_up(
            sections,
            &|place, key| filter(place, key) && stays(key),
            &mut Vec::new(),
        );
        locked.ignored.push(format!(
            "{} does not turn off the keys that are locked",
            policy.statement(Key::Passthrough)
        ));
        locked
    }

    fn stack_up(
        &self,
        sections: &[&Section],
        filter: Filter<'_>,
        faults: &mut Vec<Fault>,
    ) -> Policy {
        let mut policy = Policy {
            flags: self.flags.clone(),
            locks: self.locks.clone(),
            ..Policy::default()
        };
        // Built-in sections change our defaults, so they come before the files. Their passthrough
        // comes after, and yields only to a section or to a choice by a flag.
        let (early, late): (Vec<&Section>, Vec<&Section>) = sections
            .iter()
            .partition(|section| section.is_built_in() && !section.is_built_in_passthrough());
        let has_choice = self.flags.iter().any(|key| key.is_a_choice())
            && self.locks.on(Key::Passthrough).is_none();
        let apply_all =
            |policy: &mut Policy, all: &[TopLevel], place: Place, faults: &mut Vec<Fault>| {
                all.iter().for_each(|it| {
                    self.apply(
                        policy,
                        &it.source,
                        &it.entries,
                        &|key| filter(place, key),
                        faults,
                    )
                });
            };
        let mut defaults = built_in::policy();
        for key in KEYS.iter().filter(|key| filter(Place::BuiltIn, **key)) {
            (key.row().adopt)(&mut policy, &mut defaults);
        }
        let unless_locked = |place, key| filter(place, key) && self.locks.on(key).is_none();
        early
            .iter()
            .for_each(|section| self.apply_section(&mut policy, section, &unless_locked, faults));
        apply_all(&mut policy, &self.files, Place::TopLevel, faults);
        for section in late
            .iter()
            .filter(|section| !(has_choice && section.is_built_in()))
        {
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
        let mut reader = Reader {
            source,
            faults,
            lookups: self.lookups,
        };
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
        let place = if section.is_built_in() {
            Place::BuiltIn
        } else {
            Place::Section
        };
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
                None => self.apply(
                    policy,
                    source,
                    std::slice::from_ref(entry),
                    &|key| filter(place, key),
                    faults,
                ),
            }
        }
    }
}

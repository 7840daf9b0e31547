//! `[[app]]` sections: settings for some programs.

mod condition;
mod exe;

use super::assignment::{Assignment, Effect, Entry, Rank};
use super::built_in::KINDS;
use super::keys::{Key, Setting};
use super::syntax::error::{Cause, ValueError};
use super::syntax::origin::{Authority, Origin, Source};
use super::syntax::value::{Table, Value, ValueKind};
use super::variables::Lookups;
pub use condition::{Condition, Matches};

#[derive(Clone, Debug)]
pub struct Section {
    pub origin: Origin,
    pub rank: Rank,
    pub condition: Condition,
    /// Empty for a built-in section.
    pub written_match: Value,
    pub entries: Vec<Entry>,
    /// Whether it is a saved choice that takes nothing private from a weaker one; see `Entry::is_private`.
    pub stands_alone: bool,
}

impl Section {
    pub(super) fn all_built_in() -> Vec<Self> {
        let mut sections = Vec::new();
        for kind in &KINDS {
            let entry =
                |(key, literal): &(Key, _)| Assignment::built_in(*key, *literal, kind.rank).into();
            let entries: Vec<Entry> = kind.sets.iter().map(entry).collect();
            for (fact, names) in kind.known_by {
                sections.push(Self {
                    origin: Origin::default(),
                    rank: kind.rank,
                    condition: Condition::of_names(*fact, names, kind.only_windowed),
                    written_match: Value::default(),
                    entries: entries.clone(),
                    stands_alone: false,
                });
            }
        }
        sections
    }

    /// Takes the sections out of a file's table, in the order written.
    pub fn take_all(table: &mut Table) -> Vec<Value> {
        let mut sections = Vec::new();
        for (_, value) in table.extract_if(.., |(name, _)| name == "app") {
            match value.kind {
                ValueKind::List(items) => sections.extend(items),
                _ => sections.push(value),
            }
        }
        // `[[app]]` and `[[App]]` are two arrays to TOML, but one to us.
        sections.sort_by_cached_key(|section| section.line);
        sections
    }

    pub(super) fn parse(
        section: Value,
        source: &Source,
        lookups: Lookups,
    ) -> Result<Self, ValueError> {
        let ValueKind::Table(mut table) = section.kind else {
            return Err(section.expected("an [[app]] section"));
        };
        let Some(index) = table.iter().position(|(key, _)| key == "match") else {
            return Err(Cause::from("this [[app]] section has no `match`").at(section.line));
        };
        let (_, written_match) = table.remove(index);
        let condition = Condition::parse(&written_match, lookups)?;
        let mut entries = Vec::new();
        for (name, value) in table {
            let entry = Entry::read(&name, value, source, Rank::Section, lookups.find_node);
            let too_early = entry
                .assignment()
                .and_then(|assignment| acts_too_early(assignment, &condition));
            entries.push(too_early.map_or(entry, Entry::from));
        }
        let mut parsed = Self {
            origin: source.at(section.line),
            rank: Rank::Section,
            condition,
            written_match,
            entries,
            stands_alone: false,
        };
        // Every choice states `limit`, but for one that was moved from a policy where it took on another's.
        if parsed.is_a_choice() && parsed.mentions(Key::Limit) {
            parsed.stands_alone = true;
            // To have none of its own is not to lift one that was written by hand.
            parsed.entries.retain(|entry| !is_no_limit(entry));
        }
        Ok(parsed)
    }

    pub fn mentions(&self, key: Key) -> bool {
        self.entries.iter().any(|entry| entry.key() == Some(key))
    }

    pub fn is_a_choice(&self) -> bool {
        self.origin.source.authority() == Authority::Choice
    }

    pub fn is_hand_written(&self) -> bool {
        !self.is_built_in() && !self.is_a_choice()
    }

    pub fn is_built_in(&self) -> bool {
        self.origin.source == Source::BuiltIn
    }
}

fn is_no_limit(entry: &Entry) -> bool {
    let setting = entry.assignment().and_then(Assignment::setting);
    matches!(setting, Some(Setting::Limit(0)))
}

/// The error that an assignment becomes if its key acts before the section's `match` can be judged.
fn acts_too_early(assignment: &Assignment, condition: &Condition) -> Option<Assignment> {
    let (key, written) = (assignment.key, &assignment.as_written);
    let fact = condition.open_at(key.row().affects.needed_at())?;
    // To turn such a key off is always possible: it is then off for whatever might match.
    if matches!(written.value.flag(), Ok(false)) {
        return None;
    }
    let field = fact.field().name;
    let cause =
        format!("`{key}` acts before `{field}` is known, so its section cannot match by `{field}`");
    Some(Assignment {
        effect: Effect::Nothing,
        errors: vec![written.value.error(cause).within(&written.origin.source)],
        ..assignment.clone()
    })
}

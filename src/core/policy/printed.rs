//! A policy as the text of a policy file, in which each value has its origin as a comment.
//!
//! Saved as a policy, that text must change nothing for any program. So it sets only what the files
//! set, in the same places. The other values in force are comments: a default that is written out
//! beats the built-in sections, and a variable's value would reach the programs that lack it.

use std::sync::Arc;

use super::assignment::{Assignment, Entry};
use super::keys::{KEYS, Key, Shape};
use super::resolve::policy::Policy;
use super::sources::Sources;
use super::syntax::origin::{Authority, Origin};

fn with_origin(text: &str, origin: &Origin) -> String {
    format!("{text:<60} # {origin}")
}

fn line_of(assignment: &Assignment, start: &str) -> String {
    let statement = &assignment.statement;
    let text = format!("{start}{} = {}", assignment.key, statement.value);
    with_origin(&text, &statement.origin)
}

/// Of a key's assignments, weakest first, those that make up its value.
fn effective(key: Key, mut assignments: Vec<&Assignment>) -> Vec<&Assignment> {
    assignments.retain(|assignment| assignment.key == key && assignment.setting().is_some());
    if key.row().shape != Shape::Sum {
        return Vec::from_iter(assignments.pop());
    }
    assignments.retain(|assignment| !assignment.statement.value.items().is_empty());
    assignments
}

/// What a user's file can repeat of these entries.
fn repeatable<'a>(key: Key, entries: &'a [Entry], sources: &Sources) -> Vec<&'a Assignment> {
    if sources.locks.against(Authority::User, key).is_some() {
        return Vec::new();
    }
    // Outside its file, a choice's own `limit` would reach the other choices.
    let reaches_others = |entry: &Entry| {
        entry.is_private() && sources.sections.iter().any(|section| section.stands_alone)
    };
    let entries = entries.iter().filter(|entry| !reaches_others(entry));
    effective(key, entries.filter_map(Entry::assignment).collect())
}

/// A sum has a line for each item.
fn setting_lines(key: Key, assignments: &[&Assignment]) -> Vec<String> {
    if key.row().shape != Shape::Sum || assignments.is_empty() {
        return Vec::from_iter(assignments.last().map(|last| line_of(last, "")));
    }
    let mut lines = vec![format!("{key} = [")];
    for statement in assignments.iter().map(|assignment| &assignment.statement) {
        for item in statement.value.items() {
            let origin = statement.origin.source.at(item.line);
            lines.push(with_origin(&format!("    {item},"), &origin));
        }
    }
    lines.push("]".to_owned());
    lines
}

/// The value that each key has in `policy`, and then any other that the files give it at the top level.
pub fn top_level(sources: &Sources, policy: &Policy) -> Vec<String> {
    let mut lines = Vec::new();
    for &key in KEYS {
        let repeated = repeatable(key, &sources.top_levels, sources);
        let mut in_force = effective(key, policy.assignments(key).map(|it| &**it).collect());
        if in_force.is_empty() {
            in_force.extend(policy.assignments(key).next().map(|default| &**default));
        }
        for assignment in in_force {
            let is_it = |other: &&Assignment| Arc::ptr_eq(&other.statement, &assignment.statement);
            if !repeated.iter().any(is_it) {
                lines.push(line_of(assignment, "# "));
            }
        }
        lines.extend(setting_lines(key, &repeated));
    }
    lines
}

/// Those that were written by hand. The saved choices stay in their file.
pub fn sections(sources: &Sources) -> Vec<String> {
    let mut lines = Vec::new();
    for section in sources.sections.iter() {
        if !section.is_hand_written() {
            continue;
        }
        lines.push(String::new());
        lines.push(with_origin("[[app]]", &section.origin));
        lines.push(format!("match = {}", section.written_match));
        for &key in KEYS {
            lines.extend(setting_lines(
                key,
                &repeatable(key, &section.entries, sources),
            ));
        }
    }
    lines
}

//! A policy as the text of a policy file, in which each value has its origin as a comment.

use super::keys::{KEYS, Key, Shape};
use super::resolve::policy::Policy;
use super::syntax::origin::Origin;

fn commented(text: &str, origin: &Origin) -> String {
    format!("{text:<60} # {origin}")
}

/// One line for each item that a sum has collected.
fn items_of_sum(policy: &Policy, key: Key) -> Vec<String> {
    let mut lines = Vec::new();
    for assignment in policy.assignments(key) {
        let statement = &assignment.statement;
        for item in statement.value.items() {
            lines.push(commented(
                &format!("    {item},"),
                &statement.origin.source.at(item.line),
            ));
        }
    }
    lines
}

pub fn lines(policy: &Policy) -> Vec<String> {
    let mut lines = Vec::new();
    for &key in KEYS {
        let items = if key.row().shape == Shape::Sum {
            items_of_sum(policy, key)
        } else {
            Vec::new()
        };
        if items.is_empty() {
            let statement = policy.statement(key);
            lines.push(commented(
                &format!("{key} = {}", statement.value),
                &statement.origin,
            ));
        } else {
            lines.push(format!("{key} = ["));
            lines.extend(items);
            lines.push("]".to_owned());
        }
    }
    lines
}

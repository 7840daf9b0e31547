//! A policy as the text of a policy file, in which each value has its origin as a comment.

use super::keys::{KEYS, Key, Shape};
use super::resolve::policy::Policy;
use super::syntax::origin::Origin;

fn commented(text: &str, origin: &Origin) -> String {
    format!("{text:<60} # {origin}")
}

/// What goes before a default in a policy file. Written out, `record = true` is more than the default: it
/// overrides the caution under a seccomp filter.
pub fn mark_of_default(key: Key) -> &'static str {
    if key == Key::Record { "# " } else { "" }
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
            let mark = if policy.is_written(key) {
                ""
            } else {
                mark_of_default(key)
            };
            lines.push(commented(
                &format!("{mark}{key} = {}", statement.value),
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

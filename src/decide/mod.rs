//! Decides which devices a program sees, and in which order.

#![forbid(unsafe_code)]

mod duplicates;
mod foreign;
pub mod groups;
pub mod loader_filters;
mod order;
mod selection;
mod verdict;

use std::sync::Arc;

use crate::device::Device;
use crate::policy::{Key, Policy, Selector, Source, Statement};
pub use duplicates::same_gpu;
use selection::Selection;
pub use verdict::{Decision, Note, Reason, Verdict};

/// A rule, and the devices that it matches.
struct Choice {
    entries: Vec<usize>,
    rule: Arc<Statement>,
}

pub fn decide<D: Device>(policy: &Policy, devices: &[D]) -> Decision {
    if policy.passthrough {
        return Selection::new(policy, devices, Key::Passthrough).finish_as_is();
    }
    // No rule can be trusted on a device that failed to answer, so the decision is made again without it.
    let failed = || devices.iter().map(D::has_failed).collect::<Vec<bool>>();
    loop {
        let unreadable = failed();
        let decision = decide_without(policy, devices, &unreadable);
        if failed() == unreadable {
            return decision;
        }
    }
}

fn decide_without<D: Device>(policy: &Policy, devices: &[D], unreadable: &[bool]) -> Decision {
    let ranked = |policy, positions: &[usize]| {
        let mut selection = Selection::new(policy, devices, Key::Order);
        selection.hide_unreadable(unreadable);
        selection.rank(positions);
        selection
    };
    // `only` and `prefer` may hold positions, which are places in the list that `numbering` gives.
    let numbered = ranked(policy.numbering.as_deref().unwrap_or(policy), &[]);
    let positions = numbered.visible.clone();
    let mut selection = if policy.numbering.is_some() { ranked(policy, &positions) } else { numbered };
    selection.narrow();
    selection.finish(&positions)
}

/// The user's rules that match no device: often a name that a driver update changed.
pub fn unmatched_rules<'a>(policy: &'a Policy, devices: &[impl Device]) -> Vec<&'a Statement> {
    let rules = [&policy.deny, &policy.only, &policy.avoid, &policy.prefer].into_iter().flatten();
    rules
        .filter(|rule| rule.statement.origin.source != Source::BuiltIn)
        .filter(|rule| {
            !matches!(rule.selector, Selector::Position(_)) && rule.selector.select(devices).is_empty()
        })
        .map(|rule| &*rule.statement)
        .collect()
}

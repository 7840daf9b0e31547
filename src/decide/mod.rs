//! Decides which devices a program sees, and in which order.

#![forbid(unsafe_code)]

mod allocation;
mod duplicates;
mod foreign;
pub mod groups;
pub mod loader_filters;
mod order;
mod selection;
mod verdict;

use std::sync::Arc;

use crate::device::Device;
use crate::device::names::DeviceType;
use crate::policy::{Key, Policy, Selector, Source, Statement};
pub use duplicates::same_gpu;
pub use order::outranks;
use selection::Selection;
pub use verdict::{Decision, Note, Reason, Verdict};

/// A rule, and the devices that it matches.
struct Choice {
    entries: Vec<usize>,
    rule: Arc<Statement>,
}

pub fn decide<D: Device>(policy: &Policy, devices: &[D]) -> Decision {
    if policy.passthrough {
        return Selection::new(policy, devices, Key::Passthrough).finish();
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

fn ranked<'a, D: Device>(
    policy: &'a Policy,
    devices: &'a [D],
    unreadable: &[bool],
    positions: &[usize],
    is_windowed: bool,
) -> Selection<'a, D> {
    let mut selection = Selection::new(policy, devices, Key::Order);
    selection.hide_unreadable(unreadable);
    selection.rank(positions, is_windowed);
    selection
}

/// The devices in the order of their numbers in plain `vkpick list`.
fn positions<D: Device>(policy: &Policy, devices: &[D], unreadable: &[bool]) -> Vec<usize> {
    ranked(
        policy.numbering.as_deref().unwrap_or(policy),
        devices,
        unreadable,
        &[],
        false,
    )
    .visible
}

fn excepted<'a, D: Device>(
    policy: &'a Policy,
    devices: &[D],
    unreadable: &[bool],
) -> Option<&'a Policy> {
    let exception = policy.exception.as_deref()?;
    let first = *ranked(
        &exception.trial,
        devices,
        unreadable,
        &[],
        policy.is_windowed,
    )
    .visible
    .first()?;
    (order::class(&devices[first]) == DeviceType::Discrete).then_some(&exception.instead)
}

/// Whether this is a desktop program that ignores the files' top-level choice.
pub fn is_excepted<D: Device>(policy: &Policy, devices: &[D]) -> bool {
    excepted(
        policy,
        devices,
        &devices.iter().map(D::has_failed).collect::<Vec<_>>(),
    )
    .is_some()
}

fn decide_without<D: Device>(policy: &Policy, devices: &[D], unreadable: &[bool]) -> Decision {
    let has_position = policy
        .only
        .iter()
        .chain(&policy.prefer)
        .any(|rule| matches!(rule.selector, Selector::Position(_)));
    let positions = if has_position {
        positions(policy, devices, unreadable)
    } else {
        Vec::new()
    };
    let policy = excepted(policy, devices, unreadable).unwrap_or(policy);
    let mut selection = ranked(policy, devices, unreadable, &positions, policy.is_windowed);
    selection.narrow();
    selection.finish()
}

/// Gives the verdicts their positions, which only an explanation needs.
pub fn number<D: Device>(decision: &mut Decision, policy: &Policy, devices: &[D]) {
    let unreadable: Vec<bool> = decision
        .verdicts
        .iter()
        .map(|it| it.hidden == Some(Reason::Unreadable))
        .collect();
    let numbered = if policy.passthrough {
        Vec::new()
    } else {
        positions(policy, devices, &unreadable)
    };
    // What only this program sees is counted last.
    let others = decision
        .visible
        .iter()
        .filter(|index| !numbered.contains(index));
    for (position, index) in numbered.iter().chain(others).enumerate() {
        let verdict = &mut decision.verdicts[*index];
        let is_out_of_reach = matches!(
            verdict.hidden,
            Some(Reason::Denied | Reason::Unqualified | Reason::LeftOutByScheduler)
        );
        verdict.position = Some(position).filter(|_| !is_out_of_reach);
    }
}

/// The user's rules that match no device: often a name that a driver update changed.
pub fn unmatched_rules<'a>(policy: &'a Policy, devices: &[impl Device]) -> Vec<&'a Statement> {
    let rules = [&policy.deny, &policy.only, &policy.avoid, &policy.prefer]
        .into_iter()
        .flatten();
    rules
        .filter(|rule| rule.statement.origin.source != Source::BuiltIn)
        .filter(|rule| {
            !matches!(rule.selector, Selector::Position(_))
                && rule.selector.select(devices).is_empty()
        })
        .map(|rule| &*rule.statement)
        .collect()
}

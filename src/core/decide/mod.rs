//! Decides which devices a program sees, and in which order.
//!
//! A decision has two halves. `filter_and_sort` hides what the policy rules out and sorts the rest, and `apply_limits`
//! cuts that list down. Three things need a trial run of the first half:
//!
//! - A position, as in `prefer = 1`, means a device's number in plain `vkpick list`.
//! - A desktop program ignores the files' top-level choice if that would put a discrete card first.
//! - Where a device override beats `prefer`, the device that `prefer` would have put first stays.

mod allocation;
mod duplicates;
mod external;
mod fallback;
mod filter;
pub mod groups;
mod limit;
mod order;
mod preference;
mod runtime_order;
pub mod runtimes;
mod selection;
mod verdict;

use super::device::Device;
use super::device::names::DeviceType;
use super::policy::{Key, Policy, Rule, Selector, Source, Statement};
use crate::core::policy::external::OverrideTarget;
pub use duplicates::same_gpu;
pub use external::default_gpu;
use filter::filter_and_sort;
use limit::apply_limits;
pub use order::outranks;
use selection::Selection;
pub use verdict::{Decision, Note, OverrideOutcome, Reason, Verdict, explain_positions};

pub fn decide<D: Device>(policy: &Policy, devices: &[D]) -> Decision {
    let mut decision = decide_among_readable(policy, devices);
    // A pin has not beaten a variable that asks for the same device, as those of `run --use` do.
    if let Some(OverrideOutcome::PinHeld { .. }) = decision.override_outcome
        && let Some(OverrideTarget::Selector(selector)) =
            policy.external.overrides.first().map(|it| &it.target)
        && let Some(first) = decision.visible.first()
        && selector.matches(&devices[*first], devices)
    {
        decision.override_outcome = None;
    }
    decision
}

fn decide_among_readable<D: Device>(policy: &Policy, devices: &[D]) -> Decision {
    if policy.passthrough {
        return Selection::new(policy, devices, Key::Passthrough).finish();
    }
    // No rule can be trusted on a device that has failed to answer, so the decision is made again without it.
    let count_failed = || devices.iter().filter(|device| device.has_failed()).count();
    loop {
        let failed_before = count_failed();
        let decision = Candidates { devices }.decide(policy);
        if count_failed() == failed_before {
            return decision;
        }
    }
}

/// Whether this is a desktop program that ignores the files' top-level choice.
pub fn is_excepted<D: Device>(policy: &Policy, devices: &[D]) -> bool {
    Candidates { devices }.desktop_policy(policy).is_some()
}

/// Gives the verdicts their positions, which only an explanation needs.
pub fn number<D: Device>(decision: &mut Decision, policy: &Policy, devices: &[D]) {
    let numbered = if policy.passthrough {
        Vec::new()
    } else {
        Candidates { devices }.positions(policy)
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
        if !is_out_of_reach {
            verdict.position = Some(position);
        }
    }
}

/// The user's rules that match no device: often a name that a driver update changed.
pub fn unmatched_rules<'a>(policy: &'a Policy, devices: &[impl Device]) -> Vec<&'a Statement> {
    let matches = |rule: &Rule| devices.iter().any(|it| rule.selector.matches(it, devices));
    [&policy.deny, &policy.only, &policy.avoid, &policy.prefer]
        .into_iter()
        .flatten()
        .filter(|rule| rule.statement.origin.source != Source::BuiltIn)
        .filter(|rule| !is_position(rule) && !matches(rule))
        .map(|rule| &*rule.statement)
        .collect()
}

fn is_position(rule: &Rule) -> bool {
    matches!(rule.selector, Selector::Position(_))
}

/// The devices to choose from.
struct Candidates<'a, D> {
    devices: &'a [D],
}

impl<'a, D: Device> Candidates<'a, D> {
    fn decide(&self, policy: &'a Policy) -> Decision {
        let positions = if policy.only.iter().chain(&policy.prefer).any(is_position) {
            self.positions(policy)
        } else {
            Vec::new()
        };
        let mut selection = self.start(self.desktop_policy(policy).unwrap_or(policy));
        let preference = filter_and_sort(&mut selection, &positions);
        let displaced = self.displaced(&selection, &positions);
        let sorted = selection.visible.clone();
        apply_limits(&mut selection, &preference, displaced, policy.api);
        // A launcher that asks for a single device gets that without vkpick too.
        if let Some(variable) = &policy.own_variable
            && preference.exclusive.is_none()
        {
            fallback::show_all(&mut selection, &sorted, variable);
        }
        selection.finish()
    }

    /// The device that `prefer` would have put first, if a device override has taken its place.
    fn displaced(&self, filtered: &Selection<'a, D>, positions: &[usize]) -> Option<usize> {
        let policy = filtered.policy;
        let is_beaten = matches!(
            filtered.override_outcome,
            Some(OverrideOutcome::VariableWon { .. })
        );
        if !is_beaten || !(policy.insist || policy.limit > 0) {
            return None;
        }
        let mut without_overrides = self.start(policy);
        without_overrides.overrides = &[];
        filter_and_sort(&mut without_overrides, positions);
        let preferred = without_overrides.matches(&policy.prefer, &[]);
        let first = *without_overrides
            .visible
            .iter()
            .find(|index| preferred.matches(**index))?;
        match filtered.verdicts[first].hidden {
            Some(Reason::Duplicate(stand_in)) => Some(stand_in),
            _ => Some(first),
        }
    }

    /// A selection of all the devices that can be read.
    fn start(&self, policy: &'a Policy) -> Selection<'a, D> {
        let mut selection = Selection::new(policy, self.devices, Key::Order);
        let rule = policy.statement(Key::Order);
        selection.hide(Reason::Unreadable, &rule, &|index| {
            self.devices[index].has_failed()
        });
        selection
    }

    /// The devices in the order of their numbers in plain `vkpick list`.
    fn positions(&self, policy: &Policy) -> Vec<usize> {
        let (numbering, devices) = (policy.numbering(), self.devices);
        // These candidates may live as briefly as that policy does.
        let mut selection = Candidates { devices }.start(&numbering);
        let preference = filter_and_sort(&mut selection, &[]);
        let mut numbered = selection.visible.clone();
        // The second half may bring a software device back.
        apply_limits(&mut selection, &preference, None, None);
        selection.visible.retain(|index| !numbered.contains(index));
        numbered.extend(selection.visible);
        numbered
    }

    /// The policy that a desktop program gets instead, if the files' choice is a discrete card.
    fn desktop_policy(&self, policy: &'a Policy) -> Option<&'a Policy> {
        let exception = policy.exception.as_deref()?;
        let mut trial = self.start(&exception.with_file_choice);
        filter_and_sort(&mut trial, &[]);
        let first = *trial.visible.first()?;
        let is_card = order::class(&self.devices[first]) == DeviceType::Discrete;
        is_card.then_some(&exception.fallback)
    }
}

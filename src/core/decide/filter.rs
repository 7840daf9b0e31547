//! The first half of a decision: hides the devices that the policy rules out, and sorts the rest.
//!
//! The hard keys come first, and may leave nothing: the scheduler's lists, `deny`, `require` and
//! `only`. The soft keys `avoid` and `dedupe` always leave a device. What is left is sorted by the
//! user's own lists, and then by `order`.
//!
//! Take an Intel iGPU, an AMD card under both RADV and AMDVLK, and llvmpipe, with `prefer = "intel"`
//! on top of the defaults. No hard key applies. `avoid` hides llvmpipe, and `dedupe` hides AMDVLK's
//! entry. `order` would put the card first, but `prefer` counts for more: the result is Intel, RADV.

use std::cell::LazyCell;
use std::cmp::Ordering;
use std::sync::Arc;

use super::order::{self, known_first};
use super::preference::{Preference, prefer};
use super::selection::{RuleMatches, Selection};
use super::verdict::Reason;
use super::{allocation, duplicates};
use crate::core::device::Device;
use crate::core::device::names::vendor;
use crate::core::policy::{Key, OrderKey, Statement};

/// The lists that put devices in order before `order` does.
struct Priorities {
    only: RuleMatches,
    prefer: RuleMatches,
    /// The job's GPUs, in its runtimes' order.
    allocated: RuleMatches,
}

impl Priorities {
    fn strongest_first(&self) -> [&RuleMatches; 3] {
        [&self.only, &self.prefer, &self.allocated]
    }

    fn compare(&self, a: usize, b: usize) -> Ordering {
        let places = |index: usize| {
            self.strongest_first()
                .map(|matches| known_first(matches.place_of(index)))
        };
        places(a).cmp(&places(b))
    }

    fn rule_for(&self, index: usize) -> Option<&Arc<Statement>> {
        self.strongest_first()
            .into_iter()
            .find_map(|matches| matches.rule_for(index))
    }
}

/// `positions` holds the device for each number that `only` or `prefer` may give.
pub(super) fn filter_and_sort<D: Device>(
    selection: &mut Selection<'_, D>,
    positions: &[usize],
) -> Preference {
    let allocated = follow_scheduler(selection);
    deny(selection);
    require(selection);
    let only = only(selection, positions);
    let (prefer, preference) = prefer(selection, positions);
    let priorities = Priorities {
        only,
        prefer,
        allocated,
    };
    avoid(selection, &priorities);
    if selection.policy.dedupe {
        dedupe(selection, &priorities);
    }
    sort(selection, &priorities);
    preference
}

/// Hides what the job was not given. Returns its GPUs, by the last allocation that applies.
fn follow_scheduler<D: Device>(selection: &mut Selection<'_, D>) -> RuleMatches {
    let (policy, devices) = (selection.policy, selection.devices);
    let mut allocated = RuleMatches::new(Vec::new(), devices.len());
    for allocation in &policy.external.job_allocations {
        let Some(share) = allocation::share(allocation, devices, &mut selection.notes) else {
            continue;
        };
        // It is no other job's, and nobody has asked to lose it.
        let keeps_software = !policy.is_written(allocation.key);
        selection.hide_each(&|index| {
            let device = &devices[index];
            if share.gpus.matches(index) || (keeps_software && device.is_software()) {
                return None;
            }
            let rule = share.rule_about(device);
            Some((Reason::LeftOutByScheduler, rule))
        });
        allocated = share.gpus;
    }
    allocated
}

fn deny<D: Device>(selection: &mut Selection<'_, D>) {
    let denied = selection.matches(&selection.policy.deny, &[]);
    selection.hide_each(&|index| Some((Reason::Denied, denied.rule_for(index)?.clone())));
}

/// A device must meet every rule.
fn require<D: Device>(selection: &mut Selection<'_, D>) {
    let rules = &selection.policy.require;
    for rule_match in selection.matches(rules, &[]).list {
        // A selector gives its devices in ascending order.
        let falls_short = |index: usize| rule_match.entries.binary_search(&index).is_err();
        selection.hide(Reason::Unqualified, &rule_match.rule, &falls_short);
    }
}

fn only<D: Device>(selection: &mut Selection<'_, D>, positions: &[usize]) -> RuleMatches {
    let only = selection.matches(&selection.policy.only, positions);
    if !only.list.is_empty() {
        let rule = selection.policy.statement(Key::Only);
        selection.hide(Reason::NotChosen, &rule, &|index| !only.matches(index));
    }
    only
}

/// Hides the avoided devices, unless nothing else is left.
fn avoid<D: Device>(selection: &mut Selection<'_, D>, priorities: &Priorities) {
    let avoided = selection.matches(&selection.policy.avoid, &[]);
    let is_spared = spared_by_priorities(selection, priorities, &avoided);
    let rule_against = |index: usize| {
        if is_spared[index] {
            return None;
        }
        avoided.rule_for(index).cloned()
    };
    let are_all_avoided = selection
        .visible
        .iter()
        .all(|index| avoided.matches(*index));
    if are_all_avoided {
        for &index in &selection.visible {
            selection.verdicts[index].last_resort = rule_against(index);
        }
    } else {
        selection.hide_each(&|index| Some((Reason::Avoided, rule_against(index)?)));
    }
}

/// An entry of `only` or `prefer` that matches nothing but avoided devices must mean them, so it lifts `avoid` for them.
fn spared_by_priorities<D: Device>(
    selection: &Selection<'_, D>,
    priorities: &Priorities,
    avoided: &RuleMatches,
) -> Vec<bool> {
    let mut is_spared = vec![false; selection.devices.len()];
    for rule_match in priorities.only.list.iter().chain(&priorities.prefer.list) {
        if selection
            .survivors(rule_match)
            .all(|index| avoided.matches(index))
        {
            for index in selection.survivors(rule_match) {
                is_spared[index] = true;
            }
        }
    }
    is_spared
}

/// Of the entries that are one GPU, keeps the one that is asked for, that AMDVLK's layer passes on,
/// or that has the best driver.
fn dedupe<D: Device>(selection: &mut Selection<'_, D>, priorities: &Priorities) {
    let (policy, devices) = (selection.policy, selection.devices);
    let amd_layer = policy.external.amd_layer.as_ref();
    let amd_layer = LazyCell::new(|| amd_layer.filter(|layer| (layer.is_installed)()));
    let is_dropped =
        |entry: &D| entry.vendor() == vendor::AMD && amd_layer.is_some_and(|it| it.drops(entry));
    let best_first = |first: usize, second: usize| {
        let (a, b) = (&devices[first], &devices[second]);
        let version = |device: &D| device.identity().driver_version;
        let by_amd_layer = is_dropped(a).cmp(&is_dropped(b));
        // Under its variable that layer drops AMDVLK's entry for good, whoever has asked for it.
        let is_final = by_amd_layer.is_ne() && amd_layer.is_some_and(|it| it.wants_radv);
        if is_final {
            return by_amd_layer;
        }
        priorities
            .compare(first, second)
            .then(by_amd_layer)
            .then_with(|| order::by_key(policy, OrderKey::Driver, a, b))
            .then_with(|| a.driver_id().cmp(&b.driver_id()))
            .then_with(|| version(b).cmp(&version(a)))
            .then_with(|| order::by_place(a, b))
    };
    let stand_ins = duplicates::stand_ins(devices, &selection.visible, &best_first);
    let rule = policy.statement(Key::Dedupe);
    selection.hide_each(&|index| Some((Reason::Duplicate(stand_ins[index]?), rule.clone())));
}

/// Sorts the visible devices, and notes the rule that gave each its place.
fn sort<D: Device>(selection: &mut Selection<'_, D>, priorities: &Priorities) {
    let (policy, devices) = (selection.policy, selection.devices);
    let is_fallback =
        |index: usize| policy.keeps_software_as_fallback() && devices[index].is_software();
    order::sort(&mut selection.visible, &|a, b| {
        priorities
            .compare(a, b)
            .then_with(|| is_fallback(a).cmp(&is_fallback(b)))
            .then_with(|| order::by_policy(policy, &devices[a], &devices[b]))
    });
    for &index in &selection.visible {
        if let Some(rule) = priorities.rule_for(index) {
            selection.verdicts[index].rule = rule.clone();
        }
    }
}

//! The second half of a decision: `insist`, `show_preferred`, `spread` and `limit`.
//!
//! These work on the sorted list, after positions are counted. So under `limit = 1`, the second
//! device is hidden but can still be chosen as `1`.
//!
//! They spare a device that a stronger source has named: with the flag `--only`, or with `prefer`
//! under `show_preferred`.
//!
//! A file's `insist` and `limit` are there to enforce its `prefer`. Where a device override has taken
//! that key's place, they would hide the very device that the file chose. So they spare it too.

use std::sync::Arc;

use super::fallback::keep_software;
use super::order;
use super::preference::Preference;
use super::selection::Selection;
use super::verdict::{OverrideOutcome, Reason};
use crate::core::device::Device;
use crate::core::policy::{Key, Policy, ShowPreferred, Statement};
use crate::core::registry::Api;

/// `displaced` is the device that a file's `prefer` would have put first, but for a device override.
pub(super) fn apply_limits<D: Device>(
    selection: &mut Selection<'_, D>,
    preference: &Preference,
    displaced: Option<usize>,
    api: Option<Api>,
) {
    let policy = selection.policy;
    let spared_by = |key: Key| {
        if policy.is_unlocked_in_a_file(key) {
            displaced
        } else {
            None
        }
    };
    let is_named = |index: usize| preference.named.matches(index);
    let against_naming = |key: Key| policy.compare_sources(key, Key::ShowPreferred);

    // If the preferred device is missing, the first one is nobody's choice.
    if policy.insist && !preference.is_unmet && !yields_to_only(policy, Key::Insist) {
        let (spared, spares_named) = (spared_by(Key::Insist), against_naming(Key::Insist).is_le());
        insist(selection, &|index| {
            Some(index) == spared || (spares_named && is_named(index))
        });
    }
    keep_software(selection, api);
    // To turn `insist` off is to ask for an order and no more.
    let may_hide = policy.insist || against_naming(Key::Insist).is_lt();
    if policy.show_preferred == ShowPreferred::Only
        && may_hide
        && !yields_to_only(policy, Key::ShowPreferred)
    {
        hide_all_but(selection, &is_named);
    }
    if policy.spread
        && let Some(local_rank) = policy.external.local_rank
    {
        spread(selection, local_rank);
    }
    if yields_to_only(policy, Key::Limit) {
        return;
    }
    if let Some(variable) = &preference.exclusive {
        return limit(selection, 1, variable, None, &|_| false);
    }
    let spares_named = against_naming(Key::Limit).is_lt();
    let is_exempt = |index: usize| spares_named && is_named(index);
    let (rule, spared) = (policy.statement(Key::Limit), spared_by(Key::Limit));
    limit(selection, policy.limit, &rule, spared, &is_exempt);
}

/// Under that flag, every device that is left has been named.
fn yields_to_only(policy: &Policy, key: Key) -> bool {
    policy.is_set_by_flag(Key::Only)
        && !policy.only.is_empty()
        && policy.compare_sources(key, Key::Only).is_lt()
}

/// Hides the devices that a program which sorts by type would take before the first.
fn insist<D: Device>(selection: &mut Selection<'_, D>, is_spared: &dyn Fn(usize) -> bool) {
    let Some(&first) = selection.visible.first() else {
        return;
    };
    let devices = selection.devices;
    let rule = selection.policy.statement(Key::Insist);
    let would_be_taken =
        |index: usize| !is_spared(index) && order::outranks(&devices[index], &devices[first]);
    selection.hide(Reason::Outranks(first), &rule, &would_be_taken);
}

/// It hides nothing unless a named device is left. A device override that has won keeps its device.
fn hide_all_but<D: Device>(selection: &mut Selection<'_, D>, is_named: &dyn Fn(usize) -> bool) {
    if !selection.visible.iter().any(|index| is_named(*index)) {
        return;
    }
    let launchers = match selection.override_outcome {
        Some(OverrideOutcome::VariableWon { .. }) => selection.visible.first().copied(),
        _ => None,
    };
    let rule = selection.policy.statement(Key::ShowPreferred);
    let is_other = |index: usize| !is_named(index) && Some(index) != launchers;
    selection.hide(Reason::NotPreferred, &rule, &is_other);
}

/// Rotates the devices of the first one's type among their places, by the process's rank in its job.
/// For rank 1, the cards A, B and C become B, C and A.
fn spread<D: Device>(selection: &mut Selection<'_, D>, local_rank: usize) {
    let (devices, visible) = (selection.devices, &mut selection.visible);
    let Some(&first) = visible.first() else {
        return;
    };
    let first_class = order::class(&devices[first]);
    let places: Vec<usize> = (0..visible.len())
        .filter(|place| order::class(&devices[visible[*place]]) == first_class)
        .collect();
    let mut peers: Vec<usize> = places.iter().map(|place| visible[*place]).collect();
    peers.rotate_left(local_rank % places.len());
    for (place, peer) in places.into_iter().zip(peers) {
        visible[place] = peer;
    }
}

/// A limit of 0 is none. A spared device takes the last place, or else the second. An exempt one
/// stays beyond the limit.
fn limit<D: Device>(
    selection: &mut Selection<'_, D>,
    limit: usize,
    rule: &Arc<Statement>,
    spared: Option<usize>,
    is_exempt: &dyn Fn(usize) -> bool,
) {
    if limit == 0 || limit >= selection.visible.len() {
        return;
    }
    let (mut kept, beyond) = selection.visible.split_at(limit);
    let mut is_kept = vec![false; selection.devices.len()];
    if let Some(spared) = spared
        && beyond.contains(&spared)
    {
        is_kept[spared] = true;
        kept = &kept[..(limit - 1).max(1)];
    }
    for &index in kept {
        is_kept[index] = true;
    }
    selection.hide(Reason::OverLimit, rule, &|index| {
        !is_kept[index] && !is_exempt(index)
    });
}

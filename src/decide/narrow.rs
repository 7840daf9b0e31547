//! The second half of a decision: `insist`, `spread` and `limit`.
//!
//! These work on the sorted list, after positions are counted. So under `limit = 1`, the second
//! device is hidden but can still be chosen as `1`.

use std::sync::Arc;

use super::order;
use super::selection::Selection;
use super::sift::Preference;
use super::verdict::Reason;
use crate::device::Device;
use crate::policy::{Key, Statement};

pub(super) fn narrow<D: Device>(selection: &mut Selection<'_, D>, preference: &Preference) {
    let policy = selection.policy;
    // If the preferred device is missing, the first one is nobody's choice.
    if policy.insist && !preference.is_disappointed {
        insist(selection);
    }
    if policy.spread
        && let Some(local_rank) = policy.foreign.local_rank
    {
        spread(selection, local_rank);
    }
    let alone = preference.alone.as_ref();
    match alone.or(policy.foreign.force_default.as_ref()) {
        Some(rule) => limit(selection, 1, rule),
        None => limit(selection, policy.limit, &policy.statement(Key::Limit)),
    }
}

/// Hides the devices that a program which sorts by type would take before the first.
fn insist<D: Device>(selection: &mut Selection<'_, D>) {
    let Some(&first) = selection.visible.first() else {
        return;
    };
    let devices = selection.devices;
    let rule = selection.policy.statement(Key::Insist);
    let outranks_first = |index: usize| order::outranks(&devices[index], &devices[first]);
    selection.hide(Reason::Outranks(first), &rule, &outranks_first);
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

/// A limit of 0 is none.
fn limit<D: Device>(selection: &mut Selection<'_, D>, limit: usize, rule: &Arc<Statement>) {
    if limit == 0 || limit >= selection.visible.len() {
        return;
    }
    let mut is_kept = vec![false; selection.devices.len()];
    for &index in &selection.visible[..limit] {
        is_kept[index] = true;
    }
    selection.hide(Reason::OverLimit, rule, &|index| !is_kept[index]);
}

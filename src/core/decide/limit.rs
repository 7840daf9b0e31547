//! The second half of a decision: `insist`, `spread` and `limit`.
//!
//! These work on the sorted list, after positions are counted. So under `limit = 1`, the second
//! device is hidden but can still be chosen as `1`.
//!
//! A file's `insist` and `limit` are there to enforce its `prefer`. Where a device override has taken
//! that key's place, they would hide the very device that the file chose. So they spare it.

use std::sync::Arc;

use super::order;
use super::preference::Preference;
use super::selection::Selection;
use super::verdict::Reason;
use crate::core::device::Device;
use crate::core::policy::{Key, Statement};

/// `displaced` is the device that a file's `prefer` would have put first, but for a device override.
pub(super) fn apply_limits<D: Device>(
    selection: &mut Selection<'_, D>,
    preference: &Preference,
    displaced: Option<usize>,
) {
    let policy = selection.policy;
    let spared_by = |key: Key| {
        if policy.is_unlocked_in_a_file(key) {
            displaced
        } else {
            None
        }
    };
    // If the preferred device is missing, the first one is nobody's choice.
    if policy.insist && !preference.is_unmet {
        insist(selection, spared_by(Key::Insist));
    }
    if policy.spread
        && let Some(local_rank) = policy.external.local_rank
    {
        spread(selection, local_rank);
    }
    match &preference.exclusive {
        Some(variable) => limit(selection, 1, variable, None),
        None => limit(
            selection,
            policy.limit,
            &policy.statement(Key::Limit),
            spared_by(Key::Limit),
        ),
    }
}

/// Hides the devices that a program which sorts by type would take before the first.
fn insist<D: Device>(selection: &mut Selection<'_, D>, spared: Option<usize>) {
    let Some(&first) = selection.visible.first() else {
        return;
    };
    let devices = selection.devices;
    let rule = selection.policy.statement(Key::Insist);
    let would_be_taken =
        |index: usize| Some(index) != spared && order::outranks(&devices[index], &devices[first]);
    selection.hide(Reason::Outranks(first), &rule, &would_be_taken);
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

/// A limit of 0 is none. A spared device takes the last place, or else the second.
fn limit<D: Device>(
    selection: &mut Selection<'_, D>,
    limit: usize,
    rule: &Arc<Statement>,
    spared: Option<usize>,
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
    selection.hide(Reason::OverLimit, rule, &|index| !is_kept[index]);
}

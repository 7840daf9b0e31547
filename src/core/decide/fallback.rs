//! Brings back hidden devices, at the end of the list, for a program that may have no use for the others.

use std::sync::Arc;

use super::duplicates::same_gpu;
use super::order;
use super::selection::Selection;
use super::verdict::Reason;
use crate::core::device::Device;
use crate::core::policy::{Key, Statement};
use crate::core::registry::Api;

/// Many programs declare the newest version and need less.
const HIGHEST_NEEDED: Api = Api(1, 3);

/// Keeps the software devices if no visible device has the program's Vulkan version; `None` is the newest.
pub(super) fn keep_software<D: Device>(selection: &mut Selection<'_, D>, declared: Option<Api>) {
    let (policy, devices) = (selection.policy, selection.devices);
    let needed = declared.map_or(HIGHEST_NEEDED, |api| api.min(HIGHEST_NEEDED));
    let has_version = |index: &usize| devices[*index].api() >= needed;
    if selection.visible.iter().any(has_version) {
        return;
    }
    for index in hidden_in_order(selection) {
        let is_the_same = |shown: &usize| same_gpu(&devices[*shown], &devices[index]);
        if selection.verdicts[index].hidden == Some(Reason::Avoided)
            && devices[index].is_software()
            && !(policy.dedupe && selection.visible.iter().any(is_the_same))
        {
            selection.show_last(index);
        }
    }
}

/// Appends all that the soft keys have hidden, since the program's own `variable` may name any device.
/// What the second half hid comes first, as it was `sorted`.
pub(super) fn show_all<D: Device>(
    selection: &mut Selection<'_, D>,
    sorted: &[usize],
    variable: &Arc<Statement>,
) {
    let policy = selection.policy;
    if policy.is_locked(Key::Limit) && policy.limit > 0 {
        return;
    }
    let mut hidden = hidden_in_order(selection);
    hidden.sort_by_cached_key(|index| {
        let place = sorted.iter().position(|other| other == index);
        place.unwrap_or(usize::MAX)
    });
    for index in hidden {
        selection.show_last(index);
        selection.verdicts[index].rule = variable.clone();
    }
}

/// Those that no lock keeps hidden, by the policy's `order`.
fn hidden_in_order<D: Device>(selection: &Selection<'_, D>) -> Vec<usize> {
    let (policy, devices) = (selection.policy, selection.devices);
    let mut hidden = Vec::new();
    for (index, verdict) in selection.verdicts.iter().enumerate() {
        let key = verdict.hidden.and_then(Reason::soft_key);
        if key.is_some_and(|key| !policy.is_locked(key)) {
            hidden.push(index);
        }
    }
    order::sort(&mut hidden, &|a, b| {
        order::by_policy(policy, &devices[a], &devices[b])
    });
    hidden
}

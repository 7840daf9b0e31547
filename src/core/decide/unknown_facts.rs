//! The rules that need a fact which an old loader keeps from the layer.
//!
//! Such a rule does not match, and the user is told. If that leaves no device, the decision is made
//! again with the benefit of the doubt. So under `only = "02:00.0"`, a program that cannot tell two
//! identical cards apart gets both.

use super::verdict::Note;
use crate::core::device::Device;
use crate::core::policy::external::OverrideTarget;
use crate::core::policy::external::scheduler::List;
use crate::core::policy::{Policy, Selector, Source};

/// Whether a scheduler's list may name this device, whose address and UUID are unknown.
pub(super) fn may_be_in_list(list: &List, device: &impl Device) -> bool {
    device.has_only_basic_queries()
        && device.identity().vendor_id == list.runtime.vendor
        && list.items.iter().any(Option::is_some)
}

/// One note for each such rule.
pub(super) fn notes<D: Device>(policy: &Policy, devices: &[D]) -> Vec<Note> {
    if !devices.iter().any(D::has_only_basic_queries) {
        return Vec::new();
    }
    let is_undecided = |selector: &Selector| {
        let is_open =
            |device: &D| selector.may_match(device, devices) && !selector.matches(device, devices);
        devices.iter().any(is_open)
    };
    let mut notes = Vec::new();
    for rule in policy.rules() {
        if is_undecided(&rule.selector) {
            notes.push(Note::UnknownFact(rule.statement.clone()));
        }
    }
    for device_override in &policy.external.overrides {
        if matches!(&device_override.target, OverrideTarget::Selector(selector) if is_undecided(selector))
        {
            notes.push(Note::UnknownFact(device_override.statement.clone()));
        }
    }
    for list in policy
        .external
        .job_allocations
        .iter()
        .flat_map(|it| &it.lists)
    {
        if devices.iter().any(|device| may_be_in_list(list, device)) {
            notes.push(Note::UnknownFact(list.statement.clone()));
        }
    }
    for quirk in &policy.quirk {
        if quirk.origin.source != Source::BuiltIn && is_undecided(&quirk.device) {
            notes.push(Note::UnknownFactInQuirk(quirk.origin.clone()));
        }
    }
    notes
}

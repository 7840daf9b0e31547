//! Settles which devices are preferred: those of `prefer`, or those of a device override.
//!
//! A variable such as `DRI_PRIME` takes the place of a file's `prefer`, since it may be the desktop's
//! "launch on the other GPU". But launchers also set it unasked, so `pin` lets `prefer` hold.
//!
//! Take a tower with `prefer = "discrete"`, where a game inherits a `DRI_PRIME=1` that means the iGPU.
//! The iGPU comes first. With `pin = true` the card does, unless it is missing.

use std::sync::Arc;

use super::external;
use super::selection::{RuleMatch, RuleMatches, Selection};
use super::verdict::{Note, OverrideOutcome};
use crate::core::device::Device;
use crate::core::policy::external::DeviceOverride;
use crate::core::policy::{Key, ShowPreferred, Statement};

/// What the second half of a decision must know of it.
pub(super) struct Preference {
    /// The variable that asks for one device and no other.
    pub exclusive: Option<Arc<Statement>>,
    /// Whether something is preferred, but is not there.
    pub is_unmet: bool,
    /// The devices that `show_preferred` is about, also where a device override has beaten them.
    pub named: RuleMatches,
}

pub(super) fn prefer<D: Device>(
    selection: &mut Selection<'_, D>,
    positions: &[usize],
) -> (RuleMatches, Preference) {
    let policy = selection.policy;
    let named = match policy.show_preferred {
        ShowPreferred::First => selection.matches(&[], positions),
        _ => selection.matches(&policy.prefer, positions),
    };
    if policy.pin {
        let pinned = selection.matches(&policy.prefer, positions);
        if is_any_there(selection, &pinned) {
            note_ignored_override(selection);
            let preference = Preference {
                exclusive: None,
                is_unmet: false,
                named,
            };
            return (pinned, preference);
        }
    }

    let device_override = effective_override(selection);
    // A `!` is about `limit`, so it holds even where a stronger source has the say on `prefer`.
    let exclusive = match &device_override {
        Some((device_override, _)) if device_override.exclusive => {
            Some(device_override.statement.clone())
        }
        _ => policy.external.force_default.clone(),
    };
    let preferred = match device_override {
        Some((device_override, rule_match)) if policy.external.beats_prefer => {
            note_beaten_prefer(selection, device_override);
            RuleMatches::new(vec![rule_match], selection.devices.len())
        }
        _ => selection.matches(&policy.prefer, positions),
    };
    let is_missing = |them: &RuleMatches| !them.list.is_empty() && !is_any_there(selection, them);
    let is_unmet = is_missing(&preferred) || is_missing(&named);
    if is_unmet && policy.is_set_by_flag(Key::Prefer) {
        note_unmatched_prefer(selection);
    }
    let preference = Preference {
        exclusive,
        is_unmet,
        named,
    };
    (preferred, preference)
}

fn is_any_there<D: Device>(selection: &Selection<'_, D>, matches: &RuleMatches) -> bool {
    matches
        .list
        .iter()
        .any(|rule_match| selection.has_survivor(rule_match))
}

/// The strongest device override that means a visible device.
fn effective_override<'a, D: Device>(
    selection: &Selection<'a, D>,
) -> Option<(&'a DeviceOverride, RuleMatch)> {
    for device_override in selection.overrides {
        let rule_match = external::override_match(device_override, selection.devices);
        if selection.has_survivor(&rule_match) {
            return Some((device_override, rule_match));
        }
    }
    None
}

fn note_ignored_override<D: Device>(selection: &mut Selection<'_, D>) {
    if let Some(device_override) = selection.overrides.first() {
        selection.override_outcome = Some(OverrideOutcome::PinHeld {
            variable: device_override.statement.clone(),
            pin: selection.policy.statement(Key::Pin),
        });
    }
}

fn note_beaten_prefer<D: Device>(
    selection: &mut Selection<'_, D>,
    device_override: &DeviceOverride,
) {
    if !selection.policy.prefer.is_empty() {
        selection.override_outcome = Some(OverrideOutcome::VariableWon {
            variable: device_override.statement.clone(),
            prefer: selection.policy.statement(Key::Prefer),
        });
    }
}

/// Says that `prefer` has no effect, unless a note already says why.
fn note_unmatched_prefer<D: Device>(selection: &mut Selection<'_, D>) {
    let explains_it = |note: &Note| match note {
        Note::NoSuchPosition { rule, .. } | Note::AmbiguousUuid(rule) => {
            rule.key == Key::Prefer.name()
        }
        _ => false,
    };
    if !selection.notes.iter().any(explains_it) {
        let rule = selection.policy.statement(Key::Prefer);
        selection.notes.push(Note::NothingToPrefer(rule));
    }
}

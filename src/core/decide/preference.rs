//! Settles which devices are preferred: those of `prefer`, or those of a launch variable.
//!
//! A variable such as `DRI_PRIME` takes the place of a file's `prefer`, since it may be the desktop's
//! "launch on the other GPU". But launchers also set it unasked, so `pin` lets `prefer` hold.
//!
//! Take a tower with `prefer = "discrete"`, where a game inherits a `DRI_PRIME=1` that means the iGPU.
//! The iGPU comes first. With `pin = true` the card does, unless it is missing.

use std::sync::Arc;

use super::choice::{Choice, Choices};
use super::foreign;
use super::selection::Selection;
use super::verdict::{Contest, Note};
use crate::core::device::Device;
use crate::core::policy::foreign::Launch;
use crate::core::policy::{Key, Statement};

/// What the second half of a decision must know of it.
pub(super) struct Preference {
    /// The variable that asks for one device and no other.
    pub alone: Option<Arc<Statement>>,
    /// Whether something is preferred, but is not there.
    pub is_disappointed: bool,
}

pub(super) fn prefer<D: Device>(
    selection: &mut Selection<'_, D>,
    positions: &[usize],
) -> (Choices, Preference) {
    let policy = selection.policy;
    if policy.pin {
        let pinned = selection.choices(&policy.prefer, positions);
        if is_any_there(selection, &pinned) {
            note_ignored_launch(selection);
            return (
                pinned,
                Preference {
                    alone: None,
                    is_disappointed: false,
                },
            );
        }
        note_missing_gpu(selection, &pinned);
    }

    let launch = effective_launch(selection);
    // A `!` is about `limit`, so it holds even where a stronger source has the say on `prefer`.
    let alone = match &launch {
        Some((launch, _)) if launch.alone => Some(launch.statement.clone()),
        _ => policy.foreign.force_default.clone(),
    };
    let preferred = match launch {
        Some((launch, choice)) if policy.foreign.beats_prefer => {
            note_beaten_prefer(selection, launch);
            Choices::new(vec![choice], selection.devices.len())
        }
        _ => selection.choices(&policy.prefer, positions),
    };
    let is_disappointed = !preferred.list.is_empty() && !is_any_there(selection, &preferred);
    if is_disappointed && policy.is_set_by_flag(Key::Prefer) {
        note_idle_prefer(selection);
    }
    (
        preferred,
        Preference {
            alone,
            is_disappointed,
        },
    )
}

fn is_any_there<D: Device>(selection: &Selection<'_, D>, choices: &Choices) -> bool {
    choices
        .list
        .iter()
        .any(|choice| selection.has_survivor(choice))
}

/// The strongest launch variable that means a visible device.
fn effective_launch<'a, D: Device>(selection: &Selection<'a, D>) -> Option<(&'a Launch, Choice)> {
    for launch in selection.launches {
        let choice = foreign::launch_choice(launch, selection.devices);
        if selection.has_survivor(&choice) {
            return Some((launch, choice));
        }
    }
    None
}

fn note_ignored_launch<D: Device>(selection: &mut Selection<'_, D>) {
    if let Some(launch) = selection.launches.first() {
        selection.contest = Some(Contest::PinHeld {
            variable: launch.statement.clone(),
            pin: selection.policy.statement(Key::Pin),
        });
    }
}

fn note_beaten_prefer<D: Device>(selection: &mut Selection<'_, D>, launch: &Launch) {
    if !selection.policy.prefer.is_empty() {
        selection.contest = Some(Contest::VariableWon {
            variable: launch.statement.clone(),
            prefer: selection.policy.statement(Key::Prefer),
        });
    }
}

/// Names the variables that may be why the pinned GPU has not reached the layer.
fn note_missing_gpu<D: Device>(selection: &mut Selection<'_, D>, pinned: &Choices) {
    let has_arrived = pinned.list.iter().any(|choice| !choice.entries.is_empty());
    if pinned.list.is_empty() || has_arrived {
        return;
    }
    let foreign = &selection.policy.foreign;
    let mut suspects = foreign.upstream.clone();
    if selection.devices.len() == 1 {
        suspects.extend(foreign.cuts_mesa_list.clone());
    }
    if !suspects.is_empty() {
        let prefer = selection.policy.statement(Key::Prefer);
        selection
            .notes
            .push(Note::PinnedGpuMissing { prefer, suspects });
    }
}

/// Says that `prefer` has no effect, unless a note already says why.
fn note_idle_prefer<D: Device>(selection: &mut Selection<'_, D>) {
    let explains_it = |note: &Note| match note {
        Note::NoSuchPosition { rule, .. } | Note::AmbiguousUuid(rule) | Note::UnknownFact(rule) => {
            rule.key == Key::Prefer.name()
        }
        Note::PinnedGpuMissing { .. } => true,
        _ => false,
    };
    if !selection.notes.iter().any(explains_it) {
        let rule = selection.policy.statement(Key::Prefer);
        selection.notes.push(Note::NothingToPrefer(rule));
    }
}

//! The sentences that go with a list of devices.

use vkpick::decide::{is_excepted, unmatched_rules};
use vkpick::loader::search::IMPLICIT_LAYERS;
use vkpick::{LAYER_NAME, settings};

use crate::report::masks;
use crate::report::view::View;
use crate::survey::manifests::{self, Manifest};

/// Sentences on rules that do not do what they seem to.
pub fn idle_rules(view: &View) -> Vec<String> {
    let mut remarks: Vec<String> = view
        .decision
        .notes
        .iter()
        .map(ToString::to_string)
        .collect();
    remarks.extend(view.policy.refusals.iter().map(ToString::to_string));
    for rule in unmatched_rules(&view.policy, &view.devices) {
        remarks.push(format!("{rule} matches nothing"));
    }
    remarks.extend(masks::remarks(view));
    remarks
}

/// Why programs that start from here would not get this list.
pub fn obstacle(view: &View) -> Option<&'static str> {
    let ours: Vec<Manifest> = manifests::find(&IMPLICIT_LAYERS)
        .into_iter()
        .filter(|layer| layer.name() == LAYER_NAME)
        .collect();
    if view.devices.is_empty() {
        Some("Vulkan has no device here; `vkpick doctor` may say why.")
    } else if settings::is_disabled() {
        Some("VKPICK_DISABLE is set, so programs started from here see every device.")
    } else if view.decision.visible.is_empty() {
        Some("Every device is hidden, so Vulkan programs will fail to start.")
    } else if ours.is_empty() {
        Some(
            "The layer is not installed: programs get this list under `vkpick run`, or after `vkpick install`.",
        )
    } else if ours.iter().all(Manifest::awaits_opt_in) {
        Some(
            "The layer is opt-in: programs get this list under `vkpick run`, or with VKPICK_ENABLE=1.",
        )
    } else {
        None
    }
}

/// All that the reader of this list should know.
pub fn all(view: &View) -> Vec<String> {
    let mut remarks = idle_rules(view);
    remarks.extend(view.decision.contest.iter().map(ToString::to_string));
    if is_excepted(&view.policy, &view.devices) {
        let exception =
            "This is a desktop program, so it ignores the saved choice of a discrete card.";
        remarks.push(exception.to_owned());
    }
    if let Some(obstacle) = obstacle(view) {
        remarks.push(obstacle.to_owned());
    }
    remarks
}

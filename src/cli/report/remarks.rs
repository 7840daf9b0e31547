//! The sentences that go with a list of devices.

use vkpick::LAYER_NAME;
use vkpick::core::decide::{is_excepted, unmatched_rules};
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::plan::caps::Change;
use vkpick::core::text::joined;
use vkpick::system::manifests::IMPLICIT_LAYERS;
use vkpick::system::settings;

use super::masks;
use super::view::View;
use crate::probe::manifests::{self, Manifest};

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
    remarks.extend(idle_caps(view));
    remarks
}

/// Names the caps whose value every visible device keeps to by itself.
fn idle_caps(view: &View) -> Vec<String> {
    let changes: Vec<Change> = view
        .visible()
        .flat_map(|device| view.mask(device).caps.changes(device))
        .collect();
    let mut remarks = Vec::new();
    for rule in view.policy.caps().statements() {
        if !view.policy.passthrough && !changes.iter().any(|change| change.rule.key == rule.key) {
            remarks.push(format!("{rule} holds for the visible devices already"));
        }
    }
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

/// With the address, since identical cards have one name.
fn name_and_address(device: &DeviceInfo) -> String {
    match device.pci() {
        Some(address) => format!("{} at {address}", device.name()),
        None => device.name().to_owned(),
    }
}

fn difference_with_windows(view: &View, windowed: &View) -> Option<String> {
    let (shown, theirs) = (&view.decision.visible, &windowed.decision.visible);
    if shown == theirs {
        return None;
    }
    let names = joined(windowed.visible().map(name_and_address), "; ");
    let has_same_devices =
        shown.len() == theirs.len() && shown.iter().all(|index| theirs.contains(index));
    let difference = if theirs.is_empty() {
        "no device".to_owned()
    } else if has_same_devices {
        format!("another order: {names}")
    } else {
        format!("another list: {names}")
    };
    Some(format!(
        "Programs that open windows get {difference}. Add --windowed to see their view."
    ))
}

/// All that the reader of this list should know. `windowed` is the same program's view if it opens windows.
pub fn all(view: &View, windowed: &View) -> Vec<String> {
    let mut remarks = idle_rules(view);
    remarks.extend(
        view.decision
            .override_outcome
            .iter()
            .map(ToString::to_string),
    );
    if is_excepted(&view.policy, &view.devices) {
        let exception =
            "This is a desktop program, so it ignores the saved choice of a discrete card.";
        remarks.push(exception.to_owned());
    }
    remarks.extend(difference_with_windows(view, windowed));
    if let Some(obstacle) = obstacle(view) {
        remarks.push(obstacle.to_owned());
    }
    remarks
}

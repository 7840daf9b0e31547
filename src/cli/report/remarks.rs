//! The sentences that go with a list of devices.

use vkpick::core::decide::{is_excepted, unmatched_rules};
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::plan::caps::Change;
use vkpick::core::text::joined;

use super::masks;
use super::view::View;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::loader::status::{NotLoaded, layer_status};
use crate::probe::bus;

/// The rules that do not do what they seem to.
pub fn ineffective_rules(view: &View) -> Vec<Diagnostic> {
    let mut causes: Vec<String> = view
        .decision
        .notes
        .iter()
        .map(ToString::to_string)
        .collect();
    causes.extend(view.policy.refusals.iter().map(ToString::to_string));
    for rule in unmatched_rules(&view.policy, &view.devices) {
        causes.push(format!("{rule} matches nothing"));
    }
    causes.extend(masks::remarks(view));
    causes.extend(ineffective_caps(view));
    causes
        .iter()
        .map(|cause| Kind::IneffectiveRule.note(cause))
        .collect()
}

/// Names the caps whose value every visible device keeps to by itself.
fn ineffective_caps(view: &View) -> Vec<String> {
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

/// Why the program would not get this list. Scripts have seen these sentences in `list --json`.
pub fn obstacle(context: &Context, view: &View) -> Option<Diagnostic> {
    if view.devices.is_empty() {
        return Some(
            Kind::NoDevice.problem("Vulkan has no device here; `vkpick doctor` may say why."),
        );
    }
    let Err(not_loaded) = layer_status(context) else {
        let all_hidden = "Every device is hidden, so Vulkan programs will fail to start.";
        return view
            .decision
            .visible
            .is_empty()
            .then(|| Kind::AllHidden.problem(all_hidden));
    };
    let diagnostic = not_loaded.diagnostic();
    let sentence = match not_loaded {
        NotLoaded::Disabled => {
            "VKPICK_DISABLE is set, so programs started from here see every device."
        }
        NotLoaded::NotInstalled => {
            "The layer is not installed: programs get this list under `vkpick run`, or after `vkpick install`."
        }
        NotLoaded::OptIn => {
            "The layer is opt-in: programs get this list under `vkpick run`, or with VKPICK_ENABLE=1."
        }
        _ => return Some(diagnostic),
    };
    Some(diagnostic.kind.problem(sentence))
}

pub fn missing_gpus(view: &View) -> Option<Diagnostic> {
    bus::remark_on(&bus::gpus_without_device(&view.devices))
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
pub fn all(context: &Context, view: &View, windowed: &View) -> Vec<Diagnostic> {
    let mut remarks = ineffective_rules(view);
    if let Some(outcome) = &view.decision.override_outcome {
        remarks.push(Kind::Override.note(outcome));
    }
    if is_excepted(&view.policy, &view.devices) {
        remarks.push(
            Kind::Exception.note(
                "This is a desktop program, so it ignores the saved choice of a discrete card.",
            ),
        );
    }
    if let Some(difference) = difference_with_windows(view, windowed) {
        remarks.push(Kind::Exception.note(difference));
    }
    remarks.extend(missing_gpus(view));
    remarks.extend(obstacle(context, view));
    remarks
}

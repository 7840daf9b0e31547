//! The sentences that go with a list of devices.

use vkpick::core::decide::{is_excepted, unmatched_rules};
use vkpick::core::device::{Device, DeviceInfo};

use super::masks;
use super::view::View;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::loader::status;
use crate::output;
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
    causes
        .iter()
        .map(|cause| Kind::IneffectiveRule.note(cause))
        .collect()
}

/// Why the program would not get this list, or why that cannot be told.
pub fn obstacle(context: &Context, view: &View) -> Option<Diagnostic> {
    if view.devices.is_empty() {
        return Some(status::no_device());
    }
    if let Some(obstacle) = status::obstacle(context) {
        let is_certain = obstacle.kind != Kind::Untried;
        return Some(obstacle.problem_if(is_certain));
    }
    if view.decision.visible.is_empty() {
        let cause = "Every device is hidden, so Vulkan programs will fail to start.";
        return Some(Kind::AllHidden.problem(cause));
    }
    status::other_list(context, &Vec::from_iter(view.visible()))
}

pub fn missing_gpus(devices: &[DeviceInfo]) -> Option<Diagnostic> {
    bus::remark_on(&bus::gpus_without_device(devices))
}

/// For a command that fails for lack of a GPU.
pub fn warn_of_missing_gpus(context: &Context) {
    if let Some(enumeration) = context.likely_devices()
        && let Some(remark) = missing_gpus(&enumeration.devices)
    {
        output::warn(&remark.problem_if(true));
    }
}

/// With the address, since identical cards have one name.
pub fn name_and_address(device: &DeviceInfo) -> String {
    match device.pci() {
        Some(address) => format!("{} at {address}", device.name()),
        None => device.name().to_owned(),
    }
}

/// All that the reader of this list should know.
pub fn all(context: &Context, view: &View) -> Vec<Diagnostic> {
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
    remarks.extend(missing_gpus(&view.devices));
    remarks.extend(obstacle(context, view));
    remarks
}

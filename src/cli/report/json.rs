//! `vkpick list --json`. Scripts depend on these fields, so none may go or change its meaning.

use serde_json::{Value, json};
use vkpick::core::device::Device;
use vkpick::core::device::names::driver;
use vkpick::core::plan::caps::{Change, Quantity};
use vkpick::core::plan::mask::Removal;
use vkpick::core::policy::Statement;
use vkpick::core::text::joined;

use super::view::View;
use crate::diagnostic::Diagnostic;

fn rule(statement: &Statement) -> Value {
    json!({
        "key": statement.key,
        "value": statement.value.to_string(),
        "origin": statement.origin.to_string(),
    })
}

fn masked(removal: &Removal) -> Value {
    json!({
        "name": removal.item.name(),
        "rule": rule(&removal.rule),
        "goes_with": removal.follows,
        "mandatory": removal.is_mandatory,
    })
}

fn capped(change: &Change) -> Value {
    let value = |value: &Quantity| match value {
        Quantity::Text(text) => json!(text),
        Quantity::Bytes(bytes) => json!(bytes),
    };
    json!({
        "key": change.rule.key,
        "real": value(&change.real),
        "reported": value(&change.reported),
        "rule": rule(&change.rule),
    })
}

fn device(view: &View, index: usize) -> Value {
    let device = &view.devices[index];
    let identity = &device.identity;
    let verdict = &view.decision.verdicts[index];
    let (additions, mask) = (view.plan(device).additions, view.mask(device));
    json!({
        "name": identity.name,
        "visible": verdict.hidden.is_none(),
        "position": view.position(index),
        "reason": view.decision.reason(index, &view.devices),
        "rule": rule(&verdict.rule),
        "type": identity.device_type.word(),
        "software": device.is_software(),
        "vendor_id": identity.vendor_id,
        "device_id": identity.device_id,
        "driver": device.driver_id().map(driver::word),
        "driver_version": device.driver_version().to_string(),
        "api": joined(device.api_numbers(), "."),
        "memory": device.memory,
        "display": device.drives_display(),
        "pci": device.pci().map(|address| address.to_string()),
        "uuid": identity.uuid.map(|uuid| uuid.to_string()),
        "pipeline_cache_uuid": identity.pipeline_cache_uuid.to_string(),
        "enables": additions.names().collect::<Vec<_>>(),
        "masked": mask.hidden().map(masked).collect::<Vec<_>>(),
        "caps": mask.caps.changes(device).iter().map(capped).collect::<Vec<_>>(),
    })
}

pub fn describe(view: &View, remarks: &[Diagnostic]) -> Value {
    json!({
        "devices": view.decision.listing().map(|index| device(view, index)).collect::<Vec<_>>(),
        "remarks": remarks.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}

//! Shows in a decision what others will take out of it: the loader's ID filters, and Mesa's layer.

use std::sync::Arc;

use super::verdict::{Decision, Reason};
use crate::core::device::Device;
use crate::core::env_vars::LOADER_ID_FILTERS;
use crate::core::loader::admits;
use crate::core::policy::{Key, Statement, Variables};

pub fn apply(decision: &mut Decision, devices: &[impl Device], variables: &Variables) {
    for (nth, name) in LOADER_ID_FILTERS.into_iter().enumerate() {
        let Some(filter) = variables.get(name).filter(|filter| !filter.is_empty()) else {
            continue;
        };
        let rule = Statement::external(Key::Only.name(), name, &filter);
        let is_left_out = |index: &mut usize| !admits(&filter, filtered_ids(&devices[*index])[nth]);
        for index in decision.visible.extract_if(.., is_left_out) {
            let verdict = &mut decision.verdicts[index];
            verdict.hidden = Some(Reason::Filtered);
            verdict.rule = rule.clone();
        }
    }
}

/// Mesa's layer has put its pick first, and passes on no other.
pub fn apply_mesas_cut(decision: &mut Decision, variable: &Arc<Statement>) {
    for index in decision.visible.split_off(decision.visible.len().min(1)) {
        let verdict = &mut decision.verdicts[index];
        verdict.hidden = Some(Reason::OverLimit);
        verdict.rule = variable.clone();
        verdict.position = None;
    }
}

/// The ID that each of `LOADER_ID_FILTERS` looks at.
fn filtered_ids(device: &impl Device) -> [u32; 3] {
    let identity = device.identity();
    let driver_id = device.driver_id().unwrap_or(0);
    [identity.device_id, identity.vendor_id, driver_id]
}

//! Shows in a decision what the loader's ID filters will take out of it.

use std::sync::Arc;

use super::{Decision, Reason};
use crate::device::Device;
use crate::loader::id_filters::{LOADER_ID_FILTERS, admits};
use crate::policy::{Key, Source, Statement, Value, Variables};

pub fn apply(decision: &mut Decision, devices: &[impl Device], variables: &Variables) {
    for (nth, name) in LOADER_ID_FILTERS.into_iter().enumerate() {
        let Some(filter) = variables.get(name).filter(|filter| !filter.is_empty()) else {
            continue;
        };
        let origin = Source::Variable(name.into()).at(0);
        let rule = Arc::new(Statement {
            key: Key::Only,
            value: Value::from_text(&filter, 0),
            origin,
        });
        let id = |index: usize| {
            let (device, identity) = (&devices[index], devices[index].identity());
            [
                identity.device_id,
                identity.vendor_id,
                device.driver_id().unwrap_or(0),
            ][nth]
        };
        for index in decision
            .visible
            .extract_if(.., |index| !admits(&filter, id(*index)))
        {
            let verdict = &mut decision.verdicts[index];
            (verdict.hidden, verdict.rule) = (Some(Reason::Filtered), rule.clone());
        }
    }
}

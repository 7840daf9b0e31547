//! The loader's ID filters, which it applies to our list before the program sees it.

use std::sync::Arc;

use super::{Decision, Reason};
use crate::device::Device;
use crate::device::ids::parse_c_integer;
use crate::policy::foreign::LOADER_ID_FILTERS;
use crate::policy::{Key, Source, Statement, Value, Variables};

/// The first loader that has them.
pub const SINCE: [u32; 3] = [1, 4, 326];

/// A filter is a list of IDs and of ranges such as `0x1000:0x1fff`.
fn admits(filter: &str, id: u32) -> bool {
    let number = |text| parse_c_integer(text).unwrap_or(0);
    filter
        .split(',')
        .filter(|item| !item.is_empty())
        .any(|item| {
            let (first, last) = item.split_once(':').unwrap_or((item, item));
            (number(first)..=number(last)).contains(&id)
        })
}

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

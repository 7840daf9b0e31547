//! Says which drivers the installed layer would skip, and why.

use anyhow::Result;
use vkpick::platform;
use vkpick::policy::facts::Moment;
use vkpick::policy::{Facts, Key, Sources};
use vkpick::skip::inventory::Inventory;
use vkpick::skip::{Fate, Reach, filter};

/// What the installed layer would do with each driver; the error says why it would skip none.
pub fn fates(
    sources: &Sources,
    facts: &Facts,
    inventory: Result<Inventory>,
) -> Result<Vec<Fate>, String> {
    let facts = facts.at(Moment::Process);
    let (policy, _) = sources.resolve(&facts);
    if !policy.skips_drivers() {
        return Err(policy
            .statement(if policy.skip_drivers {
                Key::Passthrough
            } else {
                Key::SkipDrivers
            })
            .to_string());
    }
    if !platform::CAN_SKIP_DRIVERS {
        return Err(
            "the layer cannot skip drivers on this system; `vkpick run --skip-drivers` can"
                .to_owned(),
        );
    }
    filter::judge(
        sources,
        &facts,
        Reach::Process,
        inventory.map_err(|error| format!("{error:#}"))?,
    )
}

pub fn explain(fates: &Result<Vec<Fate>, String>) -> Vec<String> {
    let line = |fate: &Fate| {
        format!(
            "driver {} {}: {}",
            fate.names.join(", "),
            if fate.is_skipped {
                "is skipped"
            } else {
                "loads"
            },
            fate.reason
        )
    };
    fates.as_ref().map_or_else(
        |why| vec![format!("Every driver loads: {why}")],
        |fates| fates.iter().map(line).collect(),
    )
}

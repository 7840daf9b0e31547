//! Says which drivers the installed layer would skip, and why.

use anyhow::Result;
use vkpick::core::policy::Key;
use vkpick::core::policy::facts::Moment;
use vkpick::core::skip::inventory::Inventory;
use vkpick::core::skip::{IcdDecision, NoSkip, Reach};
use vkpick::system::platform;
use vkpick::system::skip::filter;

use crate::context::Context;

/// What the installed layer would do with each driver; the error says why it would skip none.
pub fn decisions(
    context: &Context,
    inventory: Result<Inventory>,
) -> Result<Vec<IcdDecision>, NoSkip> {
    let (sources, facts) = (context.sources(), context.facts.at(Moment::Process));
    let (policy, _) = sources.resolve(&facts);
    if !policy.skips_drivers() {
        let cause = if policy.skip_drivers {
            Key::Passthrough
        } else {
            Key::SkipDrivers
        };
        return Err(NoSkip::because(policy.statement(cause)));
    }
    if !platform::CAN_SKIP_DRIVERS {
        return Err(NoSkip::because(
            "the layer cannot skip drivers on this system; `vkpick run --skip-drivers` can",
        ));
    }
    let inventory = inventory.map_err(|error| NoSkip::Because(format!("{error:#}")))?;
    filter::judge(
        &context.environment,
        sources,
        &facts,
        Reach::Process,
        inventory,
    )
}

/// A line for each driver, or one that says why they all load.
pub fn explain(context: &Context, inventory: Result<Inventory>) -> Vec<String> {
    match decisions(context, inventory) {
        Ok(decisions) => decisions.iter().map(describe).collect(),
        Err(why) => vec![format!("No driver is skipped: {why}")],
    }
}

fn describe(decision: &IcdDecision) -> String {
    let verb = if decision.is_skipped {
        "is skipped"
    } else {
        "loads"
    };
    format!(
        "driver {} {verb}: {}",
        decision.names.join(", "),
        decision.reason
    )
}

//! Says which drivers the installed layer would skip, and why, and which cards it would keep closed.

use anyhow::Result;
use vkpick::core::device::ids::Pci;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::Key;
use vkpick::core::policy::facts::Moment;
use vkpick::core::skip::cards::{self, Discovery};
use vkpick::core::skip::inventory::{IcdStatus, Inventory};
use vkpick::core::skip::{IcdDecision, NoSkip, Reach};
use vkpick::system::manifests::loader_settings;
use vkpick::system::platform::{self, tooling};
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

/// The cards that no driver would open, though one that loads might have. `skipped` has each driver's decision,
/// or is empty if they all load.
pub fn closed_cards<'a>(
    context: &Context,
    inventory: &'a Inventory,
    skipped: &[IcdDecision],
) -> Vec<&'a DeviceInfo> {
    let policy = context.policy();
    if !policy.skip_drivers || loader_settings(&context.environment).next().is_some() {
        return Vec::new();
    }
    let (mut discoveries, mut opened) = (Vec::new(), Vec::new());
    for (place, driver) in inventory.drivers.iter().enumerate() {
        let mut library = driver.manifests[0].library.iter();
        let is_skipped = skipped.get(place).is_some_and(|it| it.is_skipped);
        if is_skipped || matches!(driver.outcome, IcdStatus::Unknown(_)) {
            discoveries.push(Discovery::NotLoaded);
        } else if library.any(|it| tooling::asks_libdrm(it.path.as_ref())) {
            discoveries.push(Discovery::Libdrm);
        } else {
            discoveries.push(Discovery::Other);
            opened.extend(driver.devices().iter().filter_map(|device| device.pci));
        }
    }
    let mut closed = cards::closed_cards(&policy, inventory, &discoveries);
    closed.retain(|card| !opened.contains(card));
    let device_at = |card: Pci| inventory.devices().find(|device| device.pci == Some(card));
    closed.into_iter().filter_map(device_at).collect()
}

pub fn describe_closed(card: &DeviceInfo) -> String {
    format!("No Vulkan driver opens {}.", card.name())
}

/// A line for each driver, or one that says why they all load, and then one for each closed card.
pub fn explain(context: &Context, inventory: Result<Inventory>) -> Vec<String> {
    let known = inventory.as_ref().ok().cloned();
    let (mut lines, skipped) = match decisions(context, inventory) {
        Ok(decisions) => (decisions.iter().map(describe).collect(), decisions),
        Err(why) => (vec![format!("No driver is skipped: {why}")], Vec::new()),
    };
    if let Some(known) = &known {
        lines.extend(
            closed_cards(context, known, &skipped)
                .into_iter()
                .map(describe_closed),
        );
    }
    lines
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

//! Says which drivers the installed layer would skip, and why, and which cards it would keep closed.

use anyhow::Result;
use vkpick::core::device::ids::Pci;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::Key;
use vkpick::core::policy::facts::Moment;
use vkpick::core::skip::cards::{self, Discovery};
use vkpick::core::skip::inventory::{Icd, IcdStatus, Inventory};
use vkpick::core::skip::{IcdDecision, NoSkip, Reach};
use vkpick::system::manifests::loader_settings;
use vkpick::system::platform::{self, tooling};
use vkpick::system::skip::filter;

use crate::context::Context;

/// What keeps a card asleep in one kind of program.
pub struct Sleep {
    /// Each driver, and what becomes of it. The error says why they all load.
    pub drivers: Result<Vec<(Icd, IcdDecision)>, NoSkip>,
    pub closed: Vec<DeviceInfo>,
}

impl Sleep {
    pub fn of(context: &Context, inventory: Result<Inventory>) -> Self {
        let decisions = decisions(context, &inventory);
        let (mut drivers, mut closed) = (Vec::new(), Vec::new());
        if let Ok(inventory) = inventory {
            closed = closed_cards(
                context,
                &inventory,
                decisions.as_deref().unwrap_or_default(),
            );
            drivers = inventory.drivers;
        }
        let drivers = decisions.map(|decisions| drivers.into_iter().zip(decisions).collect());
        Self { drivers, closed }
    }

    pub fn skipped(&self) -> impl Iterator<Item = &(Icd, IcdDecision)> {
        self.drivers
            .iter()
            .flatten()
            .filter(|(_, it)| it.is_skipped)
    }

    pub fn is_closed(&self, device: &DeviceInfo) -> bool {
        self.closed.iter().any(|card| card.pci == device.pci)
    }
}

/// What the installed layer would do with each driver; the error says why it would skip none.
fn decisions(context: &Context, inventory: &Result<Inventory>) -> Result<Vec<IcdDecision>, NoSkip> {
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
    let inventory = inventory
        .as_ref()
        .map_err(|error| NoSkip::Because(format!("{error:#}")))?;
    filter::judge(
        &context.environment,
        sources,
        &facts,
        Reach::Process,
        inventory.clone(),
    )
}

/// The cards that no driver would open, though one that loads might have. `skipped` has each driver's decision,
/// or is empty if they all load.
fn closed_cards(
    context: &Context,
    inventory: &Inventory,
    skipped: &[IcdDecision],
) -> Vec<DeviceInfo> {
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
    closed.into_iter().filter_map(device_at).cloned().collect()
}

pub fn describe_closed(card: &DeviceInfo) -> String {
    format!("No Vulkan driver opens {}.", card.name())
}

/// A line for each driver, or one that says why they all load, and then one for each closed card.
pub fn explain(context: &Context, inventory: Result<Inventory>) -> Vec<String> {
    let sleep = Sleep::of(context, inventory);
    let mut lines = match &sleep.drivers {
        Ok(drivers) => drivers.iter().map(|(_, it)| describe(it)).collect(),
        Err(why) => vec![format!("No driver is skipped: {why}")],
    };
    lines.extend(sleep.closed.iter().map(describe_closed));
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

//! What a choice means for the drivers that stay unloaded, so that a card can sleep.

use anyhow::{Result, bail};
use vkpick::core::device::names::DeviceType;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::Key;
use vkpick::core::policy::facts::{FACTS, Fact, Moment};
use vkpick::core::skip::inventory::Icd;
use vkpick::core::text::joined;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::output::Page;
use crate::program_match::ProgramMatch;
use crate::report::skipping::decisions;
use crate::report::view::View;

/// A field of the match that a program tells only after its drivers are loaded.
pub fn late_field(programs: &ProgramMatch) -> Option<Fact> {
    let is_late = |fact: &Fact| {
        fact.field().known_at == Moment::Instance && !programs.texts(*fact).is_empty()
    };
    FACTS.iter().copied().find(is_late)
}

pub fn refuse_late_fields(programs: &ProgramMatch) -> Result<()> {
    if let Some(fact) = late_field(programs) {
        bail!(
            "--skip-drivers cannot go with --{}, which is known only after a program has loaded its drivers; use --exe or --steam",
            fact.field().name
        );
    }
    Ok(())
}

/// The file names of the drivers that such a program does not load.
pub fn skipped_drivers(context: &Context) -> Vec<String> {
    if !context.sources().mentions(Key::SkipDrivers) {
        return Vec::new();
    }
    let all = decisions(context, context.prober.inventory(None)).unwrap_or_default();
    all.into_iter()
        .filter(|driver| driver.is_skipped)
        .flat_map(|driver| driver.names)
        .collect()
}

/// For a choice that makes programs load some of the drivers that were `skipped_before`.
pub fn loaded_again(
    context: &Context,
    skipped_before: &[String],
    field: Fact,
) -> Option<Diagnostic> {
    let skipped = skipped_drivers(context);
    let names = joined(
        skipped_before.iter().filter(|name| !skipped.contains(name)),
        ", ",
    );
    if names.is_empty() {
        return None;
    }
    let cause = format!(
        "every program now loads {names} again, which can wake the card, because --{} is known only after drivers are loaded",
        field.field().name
    );
    Some(
        Kind::SkipDrivers
            .problem(cause)
            .cure("a choice with --exe or --steam does not do that"),
    )
}

/// Says which drivers stay unloaded, and why that of a card that is not the first device does not.
pub fn write(page: &mut Page, context: &Context, view: &View) {
    let inventory = context.prober.inventory(None);
    let drivers: Vec<Icd> = inventory
        .as_ref()
        .map_or(Vec::new(), |known| known.drivers.clone());
    let mut warn = |cause: String| page.remark(&Kind::SkipDrivers.problem(cause));
    let all = match decisions(context, inventory) {
        Ok(all) => all,
        Err(why) => return warn(format!("no driver can stay unloaded: {why}")),
    };
    let (mut skipped, first) = (Vec::new(), view.visible().next());
    for (driver, decision) in drivers.iter().zip(&all) {
        let is_other_card = |device: &&DeviceInfo| Some(device.pci()) != first.map(Device::pci);
        let mut cards = driver.devices().iter().filter(is_other_card);
        if decision.is_skipped {
            skipped.extend(decision.names.first());
        } else if let Some(card) = cards.find(|device| device.is_of_type(DeviceType::Discrete)) {
            warn(format!(
                "the driver of {} still loads: {}",
                card.name(),
                decision.reason
            ));
        }
    }
    if skipped.is_empty() {
        page.line("No driver stays unloaded; `vkpick list -v` says why each is needed.");
    } else {
        page.line(&format!(
            "These drivers now stay unloaded: {}",
            joined(skipped, ", ")
        ));
    }
}

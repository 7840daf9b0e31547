//! What a choice means for the drivers that stay unloaded, so that a card can sleep.

use anyhow::{Result, bail};
use vkpick::core::device::names::DeviceType;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::Key;
use vkpick::core::policy::facts::{FACTS, Fact, Moment};
use vkpick::core::text::joined;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::output::Page;
use crate::program_match::ProgramMatch;
use crate::report::skipping::{Sleep, describe_closed};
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

/// `None` if the policy has no use for an inventory.
pub fn sleep_in(context: &Context) -> Option<Sleep> {
    let is_in_use = context.sources().mentions(Key::SkipDrivers);
    is_in_use.then(|| Sleep::of(context, context.prober.inventory(None)))
}

/// For a choice that makes programs load some of the drivers that were skipped `before`.
pub fn loaded_again(context: &Context, before: &Sleep, field: Fact) -> Option<Diagnostic> {
    let now = sleep_in(context)?;
    let mut names = Vec::new();
    for (driver, decision) in before.skipped() {
        let is_harmless = driver.devices().iter().any(|it| now.is_closed(it));
        if !is_harmless && now.skipped().all(|(_, it)| it.names != decision.names) {
            names.extend(&decision.names);
        }
    }
    if names.is_empty() {
        return None;
    }
    let cause = format!(
        "every program now loads {} again, which can wake the card, because --{} is known only after drivers are loaded",
        joined(names, ", "),
        field.field().name
    );
    Some(
        Kind::SkipDrivers
            .problem(cause)
            .cure("a choice with --exe or --steam does not do that"),
    )
}

/// Says which drivers stay unloaded and which cards closed, and why a card that is not the first device does not.
pub fn write(page: &mut Page, context: &Context, programs: &ProgramMatch, view: &View) {
    let mut warn = |cause: String| page.remark(&Kind::SkipDrivers.problem(cause));
    let sleep = Sleep::of(context, context.prober.inventory(None));
    let drivers = match &sleep.drivers {
        Ok(drivers) => &drivers[..],
        Err(why) if sleep.closed.is_empty() => {
            return warn(format!("no driver can stay unloaded: {why}"));
        }
        Err(_) => &[],
    };
    let first = view.visible().next().map(Device::pci);
    let is_other_card =
        |device: &&DeviceInfo| Some(device.pci) != first && device.is_of_type(DeviceType::Discrete);
    for (driver, decision) in drivers.iter().filter(|(_, it)| !it.is_skipped) {
        let mut cards = driver.devices().iter().filter(is_other_card);
        if let Some(card) = cards.find(|card| !sleep.is_closed(card)) {
            warn(format!(
                "the driver of {} still loads: {}",
                card.name(),
                decision.reason
            ));
        }
    }
    let is_unloaded =
        |card: &DeviceInfo| sleep.skipped().any(|(it, _)| it.devices().contains(card));
    let closed = sleep.closed.iter().filter(|card| !is_unloaded(card));
    let mut lines: Vec<String> = closed.map(describe_closed).collect();
    let skipped = joined(sleep.skipped().flat_map(|(_, it)| it.names.first()), ", ");
    if !skipped.is_empty() {
        lines.push(format!("These drivers now stay unloaded: {skipped}"));
    }
    if lines.is_empty() {
        return page.line("No driver stays unloaded; `vkpick list -v` says why each is needed.");
    }
    if programs.is_for_games() {
        lines.push("That does not hold in Steam's container, where Proton's games run.".to_owned());
    }
    for line in &lines {
        page.line(line);
    }
}

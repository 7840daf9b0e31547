//! What a choice means for the drivers that stay unloaded, so that a card can sleep.

use anyhow::{Result, bail};
use vkpick::core::device::names::DeviceType;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::facts::{FACTS, Fact, Moment};
use vkpick::core::text::joined;

use crate::context::Context;
use crate::diagnostic::Kind;
use crate::output::Page;
use crate::program_match::ProgramMatch;
use crate::report::skipping::{Sleep, describe_closed};
use crate::report::view::View;

pub fn refuse_late_fields(programs: &ProgramMatch) -> Result<()> {
    let is_late = |fact: &&Fact| {
        fact.field().known_at == Moment::Instance && !programs.texts(**fact).is_empty()
    };
    if let Some(fact) = FACTS.iter().find(is_late) {
        bail!(
            "--skip-drivers cannot go with --{}, which is known only after a program has loaded its drivers; use --exe or --steam",
            fact.field().name
        );
    }
    Ok(())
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

//! `vkpick doctor`.

mod finding;
mod gpus;
mod layer;
mod overrides;
mod packages;

use std::process::ExitCode;

use anyhow::Result;
use vkpick::core::device::ids::Pci;
use vkpick::core::device::names::DeviceType;
use vkpick::core::device::{Device, DeviceInfo, Identity};
use vkpick::core::policy::{Fact, Facts, Key, Sources};
use vkpick::system::manifests::DRIVERS;
use vkpick::system::skip::store::{self, Knowledge};
use vkpick::system::{platform, settings};

use crate::output::{self, Page};
use crate::probe::{self, Enumeration, inventory, isolate, manifests};
use crate::program_variables;
use crate::report::view::View;
use crate::report::{remarks, skipping};
use finding::{Finding, finding, names, note};

fn policy_findings(view: &View) -> Vec<Finding> {
    let mut findings = Vec::new();
    for fault in &view.errors {
        findings.push(finding(
            format!("the policy has a mistake: {fault}"),
            "correct it, then run `vkpick check`",
        ));
    }
    if view.devices.is_empty() {
        return findings;
    }
    for remark in remarks::idle_rules(view) {
        findings.push(note(remark, "unless that is meant, correct the rule; `vkpick list -v` shows each device's name and IDs"));
    }
    if view.decision.visible.is_empty() {
        findings.push(finding(
            view.decision.explain_empty(&view.devices),
            "loosen the rule, or use `avoid` or `prefer`, which always leave a device",
        ));
    }
    findings
}

/// What tells a device from others. Its version and type do not, since a cap may change them.
fn marks(device: &DeviceInfo) -> (Identity, Option<Pci>) {
    let identity = Identity {
        api_version: 0,
        device_type: DeviceType::Other,
        ..device.identity.clone()
    };
    (identity, device.pci())
}

/// Enumerates as a real program does, and compares that with the decision.
fn final_test(view: &View, page: &mut Page) -> Option<Finding> {
    const FIX: &str = "mend the other findings; if there is none, VK_LOADER_DEBUG=layer shows which other layer is at work";
    let real = match probe::as_a_program() {
        Ok(real) => real,
        Err(failure) => return Some(finding(format!("with the layers on, {failure}"), FIX)),
    };
    page.line(&format!(
        "A program started from here gets: {}",
        names(&real)
    ));
    let lists_agree = real.iter().map(marks).eq(view.visible().map(marks));
    if lists_agree || layer::is_off_on_purpose() {
        return None;
    }
    let problem = format!(
        "a program's list differs from that of `vkpick list`, which is: {}",
        names(view.visible())
    );
    Some(finding(problem, FIX))
}

/// Why the stored inventory is of no use to the layer.
fn gap_in_inventory() -> Option<String> {
    match store::knowledge() {
        Knowledge::Missing => Some("the drivers had never been inspected".to_owned()),
        Knowledge::Lacking(why) => Some(why),
        Knowledge::Stale(_) => Some("a driver or a GPU had changed".to_owned()),
        Knowledge::Fresh(_) => None,
    }
}

/// Says which drivers a program would load, and refreshes what only the command can.
fn skipping(
    sources: &Sources,
    facts: &Facts,
    enumeration: Option<&Enumeration>,
    page: &mut Page,
) -> Option<Finding> {
    let is_in_use = sources.mentions(Key::SkipDrivers);
    // Ask first, since taking the inventory closes the gap.
    let gap = if is_in_use { gap_in_inventory() } else { None };
    let inventory =
        inventory::current(enumeration.map(|enumeration| enumeration.devices.as_slice()));
    let found = match (&inventory, gap) {
        (Err(error), _) if is_in_use => Some(finding(
            format!("skip_drivers cannot work: {error:#}"),
            "mend that, then run `vkpick list`",
        )),
        (_, Some(why)) => Some(note(
            format!("skip_drivers had no effect: {why}"),
            "only this command and `vkpick list` can inspect a driver; that is done now",
        )),
        (_, None) => None,
    };
    for line in skipping::explain(sources, facts, inventory) {
        page.line(&line);
    }
    found
}

fn examine(page: &mut Page) -> Vec<Finding> {
    let drivers = manifests::find(&DRIVERS);
    let enumeration = probe::all_devices_quietly();
    let mut findings = gpus::findings(&drivers, &enumeration);
    let layer_faults = isolate::new_faults();
    for fault in &layer_faults {
        findings.push(finding(fault.problem(), fault.fix()));
    }
    let enumeration = enumeration.ok();
    let loader = enumeration.as_ref().map(|enumeration| enumeration.loader);
    findings.extend(layer::findings(&drivers, loader));

    // The real enumeration runs in this same executable.
    let facts = Facts::asking(settings::ask_process)
        .plain()
        .with(Fact::Exe, platform::executables());
    let sources = settings::load(&[]);
    findings.extend(skipping(&sources, &facts, enumeration.as_ref(), page));

    if let Some(enumeration) = &enumeration
        && !enumeration.devices.is_empty()
    {
        for miss in program_variables::misses(&sources, &facts, enumeration) {
            findings.push(note(miss.problem, miss.fix));
        }
    }

    let can_enumerate = enumeration.is_some() && layer_faults.is_empty();
    let view = View::as_if_on(&sources, &facts, enumeration.unwrap_or_default());
    findings.extend(overrides::findings(&sources.locks));
    findings.extend(policy_findings(&view));
    if can_enumerate {
        findings.extend(final_test(&view, page));
    }
    findings
}

fn write_finding(page: &mut Page, finding: &Finding) {
    page.line("");
    if finding.is_problem {
        page.styled(output::NOTABLE, &format!("problem: {}", finding.problem));
        page.line(&format!("    fix: {}", finding.fix));
    } else {
        page.line(&format!("note: {}", finding.problem));
        page.line(&format!("      {}", finding.fix));
    }
}

pub fn doctor() -> Result<ExitCode> {
    let mut page = Page::default();
    let mut findings = examine(&mut page);
    // Faults come last, where they stay on the screen.
    findings.sort_by_key(|finding| finding.is_problem);
    for finding in &findings {
        write_finding(&mut page, finding);
    }
    let is_healthy = findings.iter().all(|finding| !finding.is_problem);
    if is_healthy {
        page.line("");
        page.styled(output::GOOD, "No fault was found, and all is well.");
    }
    page.print()?;
    Ok(output::exit_code(is_healthy))
}

//! `vkpick doctor`.

mod drivers;
mod layer;
mod left_out;
mod missing_gpus;
mod overrides;
mod packages;

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use vkpick::core::device::ids::Pci;
use vkpick::core::device::names::DeviceType;
use vkpick::core::device::{Device, DeviceInfo, Identity};
use vkpick::core::policy::{Fact, Key};
use vkpick::core::text::joined;
use vkpick::system::manifests::DRIVERS;
use vkpick::system::platform;
use vkpick::system::skip::store::{self, InventoryStatus};

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::loader::status::layer_status;
use crate::manifests;
use crate::output::{self, Page};
use crate::probe::Enumeration;
use crate::report::view::View;
use crate::report::{remarks, skipping};

fn policy_findings(view: &View) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for error in &view.errors {
        findings.push(
            Kind::PolicyError
                .problem(format!("the policy has an error: {}", error.cause))
                .cure("correct it, then run `vkpick check`"),
        );
    }
    if view.devices.is_empty() {
        return findings;
    }
    for remark in remarks::ineffective_rules(view) {
        findings.push(remark.cure("unless that is meant, correct the rule; `vkpick list -v` shows each device's name and IDs"));
    }
    if view.decision.visible.is_empty() {
        findings.push(
            Kind::AllHidden
                .problem(view.decision.explain_empty(&view.devices))
                .cure("loosen the rule, or use `avoid` or `prefer`, which always leave a device"),
        );
    }
    findings
}

/// What tells a device from others. Its version and type do not, since a cap may change them.
fn identity_key(device: &DeviceInfo) -> (Identity, Option<Pci>) {
    let identity = Identity {
        api_version: 0,
        device_type: DeviceType::Other,
        ..device.identity.clone()
    };
    (identity, device.pci())
}

/// Enumerates as a real program does, and compares that with the decision.
fn final_test(context: &Context, view: &View, page: &mut Page) -> Option<Diagnostic> {
    const FIX: &str = "fix the other findings; if there is none, VK_LOADER_DEBUG=layer shows which other layer is at work";
    let real = match context.prober.as_a_program() {
        Ok(real) => real,
        Err(failure) => {
            return Some(
                Kind::ListDiffers
                    .problem(format!("with the layers on, {failure}"))
                    .cure(FIX),
            );
        }
    };
    page.line(&format!(
        "A program started from here gets: {}",
        names(&real)
    ));
    let lists_agree = real
        .iter()
        .map(identity_key)
        .eq(view.visible().map(identity_key));
    if lists_agree || layer_status(context).is_err() {
        return None;
    }
    let problem = format!(
        "a program's list differs from that of `vkpick list`, which is: {}",
        names(view.visible())
    );
    Some(Kind::ListDiffers.problem(problem).cure(FIX))
}

/// Why the stored inventory is of no use to the layer.
fn gap_in_inventory(context: &Context) -> Option<String> {
    match store::status(&context.environment) {
        InventoryStatus::Missing => Some("the drivers had never been inspected".to_owned()),
        InventoryStatus::Lacking(why) => Some(why),
        InventoryStatus::Stale(_) => Some("a driver or a GPU had changed".to_owned()),
        InventoryStatus::Fresh(_) => None,
    }
}

/// Says which drivers a program would load, and refreshes what only the command can.
fn skipping(
    context: &Context,
    enumeration: Option<&Enumeration>,
    page: &mut Page,
) -> Option<Diagnostic> {
    let is_in_use = context.sources().mentions(Key::SkipDrivers);
    // Ask first, since taking the inventory closes the gap.
    let gap = if is_in_use {
        gap_in_inventory(context)
    } else {
        None
    };
    let inventory = context
        .prober
        .inventory(enumeration.map(|enumeration| enumeration.devices.as_slice()));
    let found = match (&inventory, gap) {
        (Err(error), _) if is_in_use => Some(
            Kind::SkipDrivers
                .problem(format!("skip_drivers cannot work: {error:#}"))
                .cure("fix that, then run `vkpick list`"),
        ),
        (_, Some(why)) => Some(
            Kind::SkipDrivers
                .note(format!("skip_drivers had no effect: {why}"))
                .cure("only this command and `vkpick list` can inspect a driver; that is done now"),
        ),
        (_, None) => None,
    };
    if is_in_use {
        for line in skipping::explain(context, inventory) {
            page.line(&line);
        }
    }
    found
}

fn names<'a>(devices: impl IntoIterator<Item = &'a DeviceInfo>) -> String {
    let names = joined(devices.into_iter().map(DeviceInfo::name), "; ");
    if names.is_empty() {
        "no device".to_owned()
    } else {
        names
    }
}

fn examine(page: &mut Page) -> Vec<Diagnostic> {
    let plain = Context::new(None);
    // The real enumeration runs in this same executable.
    let context = &plain.with_facts(plain.facts.clone().with(Fact::Exe, platform::executables()));
    let drivers = manifests::find(&DRIVERS, &context.environment);
    let enumeration = context.prober.all_devices_quietly();
    let (mut findings, explained) = drivers::findings(context, &drivers, &enumeration);
    let faulty_layers = context.prober.take_faulty_layers();
    let can_enumerate = enumeration.is_ok() && faulty_layers.is_empty();
    findings.extend(faulty_layers);
    findings.extend(layer::findings(context, &drivers));
    findings.extend(skipping(context, enumeration.as_ref().ok(), page));

    let enumeration = enumeration.unwrap_or_default();
    let view = View::as_if_on(context, &enumeration);
    findings.extend(overrides::findings(context, &explained));
    findings.extend(policy_findings(&view));
    findings.extend(remarks::ignored_allocations(context, &view));
    for lack in remarks::lacking_features(&view) {
        findings.push(lack.cure(
            "unless that is meant, take it off the list, or hide such devices with `require`",
        ));
    }
    // One finding about the settings file is enough, and the others are more exact.
    if findings
        .iter()
        .all(|finding| !matches!(finding.kind, Kind::LoaderSettings | Kind::BelowMesa))
    {
        findings.extend(overrides::settings_file(context));
    }
    if can_enumerate {
        findings.extend(final_test(context, &view, page));
    }
    findings
}

/// Scripts depend on these fields, so none may go or change its meaning.
fn to_json(finding: &Diagnostic) -> serde_json::Value {
    json!({
        "kind": finding.kind,
        "severity": finding.severity,
        "message": finding.cause,
        "fix": finding.cure,
    })
}

pub fn doctor(as_json: bool) -> Result<ExitCode> {
    let mut page = Page::default();
    let mut findings = examine(&mut page);
    // Problems come last, where they stay on the screen.
    findings.sort_by_key(|finding| finding.severity);
    let is_healthy = !findings.iter().any(Diagnostic::is_problem);
    if as_json {
        let findings: Vec<_> = findings.iter().map(to_json).collect();
        output::print_json(&json!({ "findings": findings }))?;
        return Ok(output::exit_code(is_healthy));
    }
    for finding in &findings {
        page.finding(finding);
    }
    if is_healthy {
        page.line("");
        page.styled(output::GOOD, "No problem was found, and all is well.");
    }
    page.print()?;
    Ok(output::exit_code(is_healthy))
}

//! `vkpick doctor`.

mod causes;
mod drivers;
mod layer;
mod left_out;
mod missing_gpus;
mod overrides;
mod packages;

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use vkpick::core::policy::Key;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::loader::status;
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

/// Says which drivers a program would load, and refreshes what only the command can.
fn skipping(
    context: &Context,
    enumeration: Option<&Enumeration>,
    page: &mut Page,
) -> Option<Diagnostic> {
    let inventory = context
        .prober
        .inventory(enumeration.map(|enumeration| enumeration.devices.as_slice()));
    if !context.sources().mentions(Key::SkipDrivers) {
        return None;
    }
    let found = inventory.as_ref().err().map(|error| {
        Kind::SkipDrivers
            .problem(format!("skip_drivers cannot work: {error:#}"))
            .cure("fix that, then run `vkpick list`")
    });
    for line in skipping::explain(context, inventory) {
        page.line(&line);
    }
    found
}

/// What `doctor` would say of the loader, the drivers and the GPUs.
pub fn about_gpus(context: &Context) -> Vec<Diagnostic> {
    let enumeration = context.prober.all_devices(context.trial().ok());
    drivers::findings(context, &enumeration).0
}

fn examine(page: &mut Page) -> Vec<Diagnostic> {
    let context = &Context::new(None);
    let enumeration = context.prober.all_devices(context.trial().ok());
    let (mut findings, explained) = drivers::findings(context, &enumeration);
    let faulty_layers = context.prober.take_faulty_layers();
    let can_try = faulty_layers.is_empty()
        && enumeration
            .as_ref()
            .is_ok_and(|all| !all.devices.is_empty());
    findings.extend(faulty_layers);
    findings.extend(layer::findings(context, can_try));
    findings.extend(skipping(context, enumeration.as_ref().ok(), page));

    let enumeration = enumeration.unwrap_or_default();
    let view = View::as_if_on(context, &enumeration);
    findings.extend(overrides::findings(context, &explained));
    findings.extend(policy_findings(&view));
    if let Ok(trial) = context.trial() {
        let names = status::names(&trial.devices);
        page.line(&format!("A program started from here gets: {names}"));
    }
    if can_try && status::obstacle(context).is_none() {
        findings.extend(status::other_list(context, &Vec::from_iter(view.visible())));
    }
    // An install's manifests may share one library, and the trial's cause may be among the others.
    let mut distinct = Vec::new();
    for finding in findings {
        if !distinct.contains(&finding) {
            distinct.push(finding);
        }
    }
    distinct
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

//! `vkpick doctor`.

mod finding;
mod gpus;
mod layer;
mod overrides;
mod packages;

use std::process::ExitCode;

use anyhow::Result;
use vkpick::device::{Device, Record};
use vkpick::loader::search::DRIVERS;
use vkpick::policy::{Fact, Facts, Key, Sources};
use vkpick::skip::store::Knowledge;
use vkpick::{platform, settings};

use crate::output::{self, Page};
use crate::report::view::View;
use crate::report::{remarks, skipping};
use crate::survey::manifests;
use crate::survey::{self, Failure, Survey};
use finding::{Finding, finding, names, note};

fn policy_findings(view: &View) -> Vec<Finding> {
    let faults = view.faults.iter().map(|fault| {
        finding(
            format!("the policy has a mistake: {fault}"),
            "correct it, then run `vkpick check`",
        )
    });
    let remarks = remarks::idle_rules(view)
        .into_iter()
        .filter(|_| !view.devices.is_empty());
    let remarks = remarks.map(|remark| {
        note(
            remark,
            "unless that is meant, correct the rule; `vkpick list -v` shows each device's name and IDs",
        )
    });
    let nothing_left = !view.devices.is_empty() && view.decision.visible.is_empty();
    let nothing_left = nothing_left.then(|| {
        finding(
            view.decision.explain_empty(&view.devices),
            "loosen the rule, or use `avoid` or `prefer`, which always leave a device",
        )
    });
    faults.chain(remarks).chain(nothing_left).collect()
}

/// Enumerates as a real program does, and compares that with the decision.
fn final_test(view: &View, is_on: bool, page: &mut Page) -> Option<Finding> {
    const FIX: &str = "mend the other findings; if there is none, VK_LOADER_DEBUG=layer shows which other layer is at work";
    let real = match survey::as_a_program() {
        Ok(real) => real,
        Err(failure) => return Some(finding(format!("with the layers on, {failure}"), FIX)),
    };
    page.line(&format!(
        "A program started from here gets: {}",
        names(&real)
    ));
    let key = |device: &Record| (device.identity.clone(), device.pci());
    (is_on && !real.iter().map(key).eq(view.visible().map(key))).then(|| {
        finding(
            format!(
                "a program's list differs from that of `vkpick list`, which is: {}",
                names(view.visible())
            ),
            FIX,
        )
    })
}

/// Says which drivers a program would load, and mends what only the command can.
fn skipping(
    sources: &Sources,
    facts: &Facts,
    survey: Option<&Survey>,
    page: &mut Page,
) -> Option<Finding> {
    let is_in_use = sources.mentions(Key::SkipDrivers);
    let gap = match is_in_use.then(vkpick::skip::store::knowledge) {
        Some(Knowledge::Missing) => Some("the drivers had never been inspected".to_owned()),
        Some(Knowledge::Lacking(why)) => Some(why),
        Some(Knowledge::Stale(_)) => Some("a driver or a GPU had changed".to_owned()),
        Some(Knowledge::Fresh(_)) | None => None,
    };
    let inventory = crate::survey::inventory::current(survey.map(|it| &it.devices[..]));
    let finding = match inventory.as_ref().err().filter(|_| is_in_use) {
        Some(error) => Some(finding(
            format!("skip_drivers cannot work: {error:#}"),
            "mend that, then run `vkpick list`",
        )),
        None => gap.map(|why| {
            note(
                format!("skip_drivers had no effect: {why}"),
                "only this command and `vkpick list` can inspect a driver; that is done now",
            )
        }),
    };
    skipping::explain(sources, facts, inventory)
        .iter()
        .for_each(|line| page.line(line));
    finding
}

pub fn doctor() -> Result<ExitCode> {
    let mut page = Page::default();
    let mut findings = Vec::new();
    let manifests = manifests::find(&DRIVERS);
    let survey = survey::all_devices(None);
    let devices = survey.clone().map(|survey| survey.devices);
    match &devices {
        Err(failure @ Failure::NoLoader(_)) => findings.push(finding(
            failure.to_string(),
            format!("install {}", packages::loader()),
        )),
        _ => findings.extend(gpus::findings(&manifests, &devices)),
    }
    findings.extend(layer::findings(
        &manifests,
        survey.as_ref().ok().map(|survey| survey.loader),
    ));
    let is_listed = devices.is_ok();
    // The real enumeration runs in this same executable.
    let facts = Facts::asking(settings::ask_process)
        .plain()
        .with(Fact::Exe, platform::executables());
    let sources = settings::load(&[]);
    findings.extend(skipping(&sources, &facts, survey.as_ref().ok(), &mut page));
    let view = View::as_if_on(&sources, &facts, survey.unwrap_or_default());
    findings.extend(overrides::findings(&sources.locks));
    findings.extend(policy_findings(&view));
    if is_listed {
        findings.extend(final_test(&view, !layer::is_off_on_purpose(), &mut page));
    }

    findings.sort_by_key(|finding| finding.is_fault);
    for Finding {
        is_fault,
        problem,
        fix,
    } in &findings
    {
        let (style, label) = if *is_fault {
            (output::NOTABLE, "problem")
        } else {
            (output::PLAIN, "note")
        };
        page.line("");
        page.styled(style, &format!("{label}: {problem}"));
        page.line(&format!(
            "    {}{fix}",
            if *is_fault { "fix: " } else { "  " }
        ));
    }
    let is_healthy = findings.iter().all(|finding| !finding.is_fault);
    if is_healthy {
        page.line("");
        page.styled(output::GOOD, "No fault was found, and all is well.");
    }
    page.print()?;
    Ok(if is_healthy {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

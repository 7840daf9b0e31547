//! `vkpick list`.

use std::process::ExitCode;

use anyhow::Result;
use vkpick::core::decide::Reason;
use vkpick::core::device::Device;
use vkpick::core::plan::Plan;
use vkpick::core::policy::syntax::statement::YOUR_CHOICE;
use vkpick::core::policy::{Key, Source};
use vkpick::core::text::joined;

use crate::args::ListArgs;
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::output::{self, Page, or_dash};
use crate::report::devices::{self, DeviceRow};
use crate::report::view::View;
use crate::report::{json, remarks, skipping};

fn details(view: &View, index: usize) -> Vec<String> {
    let device = &view.devices[index];
    let identity = &device.identity;
    let mut lines = vec![format!(
        "id {:04x}:{:04x}, uuid {}",
        identity.vendor_id,
        identity.device_id,
        or_dash(identity.uuid)
    )];
    let verdict = &view.decision.verdicts[index];
    if verdict.hidden.is_some() {
        return lines;
    }
    let Plan { additions, skipped } = view.plan(device);
    if additions.is_empty() {
        lines.push("enables nothing".to_owned());
    } else {
        lines.push(format!("enables {}", joined(additions.names(), ", ")));
    }
    lines.extend(
        skipped
            .iter()
            .map(|(name, why)| format!("skips {name}: {why}")),
    );
    let mask = view.mask(device);
    lines.extend(mask.caps.changes(device).iter().map(ToString::to_string));
    for removal in mask.hidden() {
        lines.push(format!("masks {removal}"));
    }
    lines
}

/// `None` for a visible device.
fn why_hidden(view: &View, index: usize, verbose: bool) -> Option<String> {
    let verdict = &view.decision.verdicts[index];
    Some(match (&verdict.rule.origin.source, verdict.hidden?) {
        (Source::YourChoice(_), _) => format!("hidden, so that programs keep to {YOUR_CHOICE}"),
        (Source::BuiltIn, Reason::Duplicate(kept)) if !verbose => {
            format!(
                "hidden, as a second entry for {}",
                view.devices[kept].name()
            )
        }
        (Source::BuiltIn, Reason::Avoided) if !verbose && view.devices[index].is_software() => {
            "hidden, as a software renderer".to_owned()
        }
        _ => format!("hidden: {}", view.decision.reason(index, &view.devices)?),
    })
}

/// `None` unless someone has asked for this visible device.
fn why_placed(view: &View, index: usize, verbose: bool) -> Option<String> {
    let rule = &view.decision.verdicts[index].rule;
    if matches!(rule.origin.source, Source::YourChoice(_)) {
        return Some(YOUR_CHOICE.to_owned());
    }
    let is_asked_for = rule.origin.source != Source::BuiltIn && rule.key != Key::Passthrough.name();
    (is_asked_for || verbose).then(|| format!("placed by {rule}"))
}

fn row(view: &View, index: usize, verbose: bool) -> DeviceRow {
    let (style, verdict) = match why_hidden(view, index, verbose) {
        Some(reason) => (output::MINOR, Some(reason)),
        None if view.decision.visible.first() == Some(&index) => {
            (output::GOOD, why_placed(view, index, verbose))
        }
        None => (output::PLAIN, why_placed(view, index, verbose)),
    };
    let mut row = DeviceRow {
        position: view.position(index),
        device: (&view.devices[index]).into(),
        style,
        details: Vec::new(),
    };
    let mut summary = Vec::from_iter(verdict);
    if view.devices[index].drives_display() {
        summary.push("drives a screen".to_owned());
    }
    if !summary.is_empty() {
        row.details.push((output::MINOR, summary.join("; ")));
    }
    if verbose {
        row.details.extend(
            details(view, index)
                .into_iter()
                .map(|line| (output::MINOR, line)),
        );
    }
    row
}

pub fn list(args: &ListArgs) -> Result<ExitCode> {
    let plain = Context::new(args.api).brief_if(!args.verbose && !args.json);
    let context = args.program.context(&plain, &args.keys)?;
    let (enumeration, inventory) = context
        .prober
        .with_inventory(context.all_devices(), context.policy().skips_drivers())?;
    if let Err(error) = &inventory
        && context.sources().mentions(Key::SkipDrivers)
    {
        output::warn(&Kind::SkipDrivers.problem(format!(
            "the inventory for skip_drivers is left as it was: {error:#}"
        )));
    }
    let view = View::new(&context, &enumeration);
    for error in &view.errors {
        output::warn(error);
    }
    let remarks = remarks::all(&context, &view);
    if args.json {
        return output::print_json(&json::describe(&view, &remarks));
    }
    let mut page = Page::default();
    let (obstacles, remarks): (Vec<_>, Vec<_>) = remarks
        .into_iter()
        .partition(|remark| remark.is_problem() || remark.kind == Kind::Untried);
    for obstacle in &obstacles {
        page.remark(obstacle);
    }
    if !view.devices.is_empty() {
        let rows: Vec<DeviceRow> = view
            .decision
            .listing()
            .map(|index| row(&view, index, args.verbose))
            .collect();
        devices::write_table(&mut page, rows);
    }
    if args.verbose {
        page.line("");
        for line in skipping::explain(&context, inventory) {
            page.line(&line);
        }
    }
    for remark in &remarks {
        page.remark(remark);
    }
    page.print()
}

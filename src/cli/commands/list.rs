//! `vkpick list`.

use std::process::ExitCode;

use anyhow::Result;
use vkpick::core::device::Device;
use vkpick::core::device::names::driver;
use vkpick::core::policy::{Fact, Key};
use vkpick::core::text::joined;

use crate::args::ListArgs;
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::output::{self, Page};
use crate::report::view::View;
use crate::report::{json, remarks, skipping};

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".to_owned(), |value| value.to_string())
}

fn row(view: &View, index: usize) -> [String; 7] {
    let device = &view.devices[index];
    let driver = device.driver_id().map_or("?".to_owned(), driver::word);
    [
        or_dash(view.position(index)),
        device.name().to_owned(),
        device.identity.device_type.word().to_owned(),
        format!("{} GiB", device.memory_gib()),
        device.api().to_string(),
        format!("{driver} {}", device.driver_version()),
        or_dash(device.pci()),
    ]
}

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
    lines.push(format!("placed by {}", verdict.rule));
    let additions = view.additions(device);
    if additions.is_empty() {
        lines.push("enables nothing".to_owned());
    } else {
        lines.push(format!("enables {}", joined(additions.names(), ", ")));
    }
    let mask = view.mask(device);
    lines.extend(mask.caps.changes(device).iter().map(ToString::to_string));
    for removal in mask.hidden() {
        lines.push(format!("masks {removal}"));
    }
    lines
}

fn write_table(page: &mut Page, view: &View, verbose: bool) {
    let rows = view
        .decision
        .listing()
        .map(|index| row(view, index).to_vec());
    let mut lines = output::aligned(&output::DEVICE_COLUMNS, rows).into_iter();
    page.styled(output::HEADING, &lines.next().unwrap_or_default());
    for (place, (index, line)) in view.decision.listing().zip(lines).enumerate() {
        let reason = view.decision.reason(index, &view.devices);
        let style = match (&reason, place) {
            (Some(_), _) => output::MINOR,
            (None, 0) => output::GOOD,
            (None, _) => output::PLAIN,
        };
        page.styled(style, &line);
        if view.devices[index].drives_display() {
            page.styled(output::MINOR, "     drives a screen");
        }
        if let Some(reason) = reason {
            page.styled(output::NOTABLE, &format!("     hidden: {reason}"));
        }
        if verbose {
            for detail in details(view, index) {
                page.styled(output::MINOR, &format!("     {detail}"));
            }
        }
    }
}

pub fn list(args: &ListArgs) -> Result<ExitCode> {
    let context = args.program.context(&Context::new(args.api), &args.keys)?;
    let (enumeration, inventory) = context
        .prober
        .devices_and_inventory(context.policy().skips_drivers())?;
    if let Err(error) = &inventory
        && context.sources().mentions(Key::SkipDrivers)
    {
        output::warn(&Kind::SkipDrivers.problem(format!(
            "the inventory for skip_drivers is left as it was: {error:#}"
        )));
    }
    let with_windows = context.with_facts(context.facts.clone().with(Fact::Windowed, [true]));
    let windowed = View::new(&with_windows, &enumeration);
    let view = View::new(&context, &enumeration);
    for error in &view.errors {
        output::warn(error);
    }
    let remarks = remarks::all(&context, &view, &windowed);
    if args.json {
        return output::print_json(&json::describe(&view, &remarks));
    }
    let mut page = Page::default();
    if !view.devices.is_empty() {
        write_table(&mut page, &view, args.verbose);
    }
    if args.verbose {
        page.line("");
        for line in skipping::explain(&context, inventory) {
            page.line(&line);
        }
    }
    for remark in &remarks {
        page.line("");
        page.remark(remark);
    }
    page.print()
}

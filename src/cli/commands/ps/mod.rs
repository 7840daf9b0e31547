//! `vkpick ps`.

mod details;
mod json;
mod power;
mod why;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use vkpick::core::device::ids::Pci;
use vkpick::core::record::InstanceRecord;
use vkpick::core::text::{quoted, shortened};

use crate::args::PsArgs;
use crate::context::Context;
use crate::output::{self, Fit, Page, Row, Table, or_dash};
use crate::process::Process;

/// A column is as wide as its widest cell, so one program's long name would push all rows apart.
const MAX_NAME: usize = 64;

fn with_address(name: &str, address: Option<Pci>) -> String {
    let name = shortened(name, MAX_NAME);
    match address {
        Some(address) => format!(
            "{name} ({})",
            address.to_string().trim_start_matches("0000:")
        ),
        None => name,
    }
}

/// One for each GPU that it has used, or else one that says why there is none.
fn rows(process: &Process, with_nodes: bool) -> Vec<Row> {
    let row = |instance: Option<&InstanceRecord>, gpu: String, why: String| {
        let engine = or_dash(instance.and_then(|instance| instance.engine.as_deref()));
        Row::from(vec![
            process.running.pid.to_string(),
            shortened(process.short_name(), MAX_NAME),
            shortened(&engine, MAX_NAME),
            gpu,
            shortened(&why, why::MAX_REASON),
        ])
    };
    let mut rows = Vec::new();
    for (instance, gpu) in process.used() {
        rows.push(row(
            Some(instance),
            with_address(&gpu.name, gpu.pci),
            why::briefly_used(instance, gpu),
        ));
    }
    if rows.is_empty() {
        let gpu = match why::open_nodes(process) {
            Some(nodes) if with_nodes => nodes,
            _ => "-".to_owned(),
        };
        rows.push(row(process.main_instance(), gpu, why::none_used(process)));
    }
    rows
}

/// The programs that have this in their name. A whole name beats the longer ones that hold it.
fn named<'a>(text: &str, processes: &'a [Process]) -> Result<Vec<&'a Process>> {
    let wanted = text.to_lowercase();
    let name_of = |process: &Process| process.short_name().to_lowercase();
    let mut found: Vec<&Process> = processes
        .iter()
        .filter(|process| name_of(process).contains(&wanted))
        .collect();
    if found.iter().any(|process| name_of(process) == wanted) {
        found.retain(|process| name_of(process) == wanted);
    }
    ensure!(
        !found.is_empty(),
        "no program of yours that has Vulkan loaded or a GPU open has {} in its name; `vkpick ps --all` lists them",
        quoted(text)
    );
    Ok(found)
}

fn write_table(page: &mut Page, processes: &[&Process], with_nodes: bool) {
    let columns = vec![
        ("PID", Fit::Stays),
        ("PROGRAM", Fit::IsCut),
        ("ENGINE", Fit::IsDropped(0)),
        ("GPU", Fit::IsCut),
        ("WHY", Fit::MovesBelow),
    ];
    let rows = processes
        .iter()
        .flat_map(|process| rows(process, with_nodes))
        .collect();
    Table { columns, rows }.write_to(page);
}

pub fn ps(args: &PsArgs) -> Result<ExitCode> {
    let context = Context::new(None);
    let pid = args.program.as_deref().and_then(|text| text.parse().ok());
    let all = Process::all(&context)?;
    // A program may have a number for its name.
    let is_its_name = |process: &Process| Some(process.short_name()) == args.program.as_deref();
    let by_pid = match pid.map(|pid| Process::with_id(&context, pid)) {
        Some(Ok(process)) if process.running.uses_vulkan() => Some(process),
        _ if all.iter().any(is_its_name) => None,
        other => other.transpose()?,
    };
    let shown: Vec<&Process> = match (&by_pid, &args.program) {
        (Some(process), _) => vec![process],
        (None, Some(name)) => named(name, &all)?,
        (None, None) => all
            .iter()
            .filter(|process| args.all || process.running.uses_vulkan())
            .collect(),
    };
    let gpus = power::of_each_gpu(&all);
    if args.json {
        return output::print_json(&json::describe(&shown, &gpus));
    }
    let mut page = Page::default();
    if args.program.is_none() {
        power::write(&mut page, &context, gpus);
    }
    match &shown[..] {
        [process] if args.program.is_some() => details::write(&mut page, process),
        [] if args.all => page.line("No program of yours has Vulkan loaded, or a GPU open."),
        [] => page.line("No program of yours has Vulkan loaded. `vkpick ps --all` adds those that have a GPU open."),
        _ => write_table(&mut page, &shown, args.all),
    }
    page.print()
}

//! `vkpick ps`.

mod details;
mod json;
mod why;

use std::process::ExitCode;

use anyhow::Result;
use vkpick::core::record::{DeviceRecord, InstanceRecord};
use vkpick::core::text::shortened;

use crate::args::PsArgs;
use crate::context::Context;
use crate::diagnostic::Diagnostic;
use crate::output::{self, Page, or_dash};
use crate::probe::bus;
use crate::process::Process;

/// A column is as wide as its widest cell, so one program's long name would push all rows apart.
const MAX_NAME: usize = 64;

fn name_and_address(gpu: &DeviceRecord) -> String {
    let name = shortened(&gpu.name, MAX_NAME);
    match gpu.pci {
        Some(address) => format!(
            "{name} ({})",
            address.to_string().trim_start_matches("0000:")
        ),
        None => name,
    }
}

/// One for each GPU that it has used, or else one that says why there is none.
fn rows(process: &Process, with_nodes: bool) -> Vec<Vec<String>> {
    let row = |instance: Option<&InstanceRecord>, gpu: String, why: String| {
        let engine = or_dash(instance.and_then(|instance| instance.engine.as_deref()));
        vec![
            process.running.pid.to_string(),
            shortened(process.short_name(), MAX_NAME),
            shortened(&engine, MAX_NAME),
            gpu,
            shortened(&why, why::MAX_REASON),
        ]
    };
    let mut rows = Vec::new();
    for (instance, gpu) in process.used() {
        rows.push(row(
            Some(instance),
            name_and_address(gpu),
            why::used(process, instance, gpu),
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

/// It goes by the records, since to probe would wake every card.
fn missing_gpus(processes: &[Process]) -> Option<Diagnostic> {
    let mut instances: Vec<&InstanceRecord> =
        processes.iter().flat_map(Process::instances).collect();
    instances.retain(|instance| instance.passthrough.is_none() && !instance.gpus.is_empty());
    if instances.is_empty() || processes.iter().any(Process::may_skip_drivers) {
        return None;
    }
    let devices: Vec<&DeviceRecord> = instances
        .iter()
        .flat_map(|instance| &instance.gpus)
        .collect();
    bus::remark_on(&bus::gpus_without_record(&devices))
}

pub fn ps(args: &PsArgs) -> Result<ExitCode> {
    let context = Context::new(None);
    let processes = match args.pid {
        Some(pid) => vec![Process::with_id(&context, pid)?],
        None => Process::all(&context, args.all)?,
    };
    if args.json {
        return output::print_json(&json::describe(&processes));
    }
    let mut page = Page::default();
    match &processes[..] {
        [process] if args.pid.is_some() => details::write(&mut page, process),
        [] if args.all => page.line("No program of yours has Vulkan loaded, or a GPU open."),
        [] => page.line("No program of yours has Vulkan loaded. `vkpick ps --all` adds those that have a GPU open."),
        _ => {
            let all_rows = processes.iter().flat_map(|process| rows(process, args.all));
            page.table(&["PID", "PROGRAM", "ENGINE", "GPU", "WHY"], all_rows);
        }
    }
    if let Some(remark) = missing_gpus(&processes) {
        page.remark(&remark);
    }
    page.print()
}

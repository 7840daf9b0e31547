//! `vkpick ps PID`.

use vkpick::core::env_vars::DISABLE_DRIVERS;
use vkpick::core::record::{DeviceRecord, InstanceRecord};
use vkpick::core::text::quoted;

use super::why;
use crate::diagnostic::Kind;
use crate::output::{self, Page};
use crate::process::Process;
use crate::report::devices::{self, DeviceRow};

fn row(instance: &InstanceRecord, gpu: &DeviceRecord) -> DeviceRow {
    let (style, verdict) = match &gpu.reason {
        _ if gpu.is_used() => (output::GOOD, format!("used: {}", why::used(instance, gpu))),
        Some(reason) => (output::MINOR, format!("hidden: {reason}")),
        None => (output::PLAIN, format!("placed by {}", gpu.rule.text)),
    };
    let lines = [&verdict]
        .into_iter()
        .chain(gpu.usage.iter().flatten())
        .chain(&gpu.changes);
    DeviceRow {
        position: gpu.place,
        device: gpu.into(),
        style,
        details: lines.map(|line| (output::PLAIN, line.clone())).collect(),
    }
}

fn write_instance(page: &mut Page, instance: &InstanceRecord) {
    let name = |text: &Option<String>| text.as_deref().map_or("none".to_owned(), quoted);
    page.line("");
    page.line(&format!(
        "An instance with name {}, engine {}, windowed = {}",
        name(&instance.name),
        name(&instance.engine),
        instance.is_windowed
    ));
    if !instance.gpus.is_empty() {
        let rows: Vec<DeviceRow> = instance.gpus.iter().map(|gpu| row(instance, gpu)).collect();
        devices::write_table(page, rows);
    }
    for remark in &instance.remarks {
        page.remark(&Kind::Override.note(remark));
    }
}

fn write_ways_to_move(page: &mut Page, process: &Process, instance: &InstanceRecord) {
    let pid = process.running.pid;
    page.line("");
    if instance.passthrough.is_some() {
        page.line(&format!("To move it, give it a section with passthrough = false, and then run `vkpick use GPU --pid {pid}`"));
        return;
    }
    page.line(&format!(
        "To move it from its next start: vkpick use GPU --pid {pid}"
    ));
}

pub fn write(page: &mut Page, process: &Process) {
    page.styled(
        output::HEADING,
        &format!(
            "Process {}, exe {}",
            process.running.pid,
            quoted(process.exe())
        ),
    );
    if let Some(id) = process.steam_id() {
        page.line(&format!("Steam ID {}", id.0));
    }
    if process.used().is_empty() {
        page.line(&why::none_used(process));
    }
    if let Some(nodes) = why::open_nodes(process) {
        page.line(&format!("It {nodes}"));
    }
    if let Some(names) = process.running.environment.get(DISABLE_DRIVERS) {
        page.line(&format!(
            "It was started with these drivers skipped: {names}"
        ));
    }
    for instance in process.instances() {
        write_instance(page, instance);
    }
    if let Some(instance) = process.main_instance() {
        write_ways_to_move(page, process, instance);
    }
}

//! `vkpick ps PID`.

use vkpick::core::env_vars::DISABLE_DRIVERS;
use vkpick::core::record::{DeviceRecord, InstanceRecord};
use vkpick::core::text::quoted;

use super::{why, with_address};
use crate::diagnostic::Kind;
use crate::output::{self, Page};
use crate::process::Process;
use crate::program_match::as_a_word;
use crate::report::devices::{self, DeviceDescription, DeviceRow};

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
    for precedence in &instance.precedences {
        page.line(&format!("In force: {}", precedence.winner.text));
        for loser in &precedence.beaten {
            page.line(&format!("     beat {}", loser.text));
        }
    }
    for remark in &instance.remarks {
        page.remark(&Kind::Override.note(remark));
    }
}

/// The first of one GPU's selectors that no other GPU has.
fn most_lasting(own: &[String], all: &[Vec<String>]) -> String {
    let is_unique = |text: &&String| all.iter().filter(|theirs| theirs.contains(text)).count() == 1;
    as_a_word(own.iter().find(is_unique).unwrap_or(&own[0]))
}

fn can_move_to(gpu: &DeviceRecord) -> bool {
    /// A choice does not bring back what these keys hide.
    const FINAL_KEYS: [&str; 6] = [
        "deny",
        "only",
        "require",
        "dedupe",
        "follow_visible",
        "follow_cuda",
    ];
    let is_barred = gpu.reason.is_some() && FINAL_KEYS.contains(&gpu.rule.key.as_str());
    !gpu.is_used() && !is_barred
}

fn write_ways_to_move(page: &mut Page, process: &Process, instance: &InstanceRecord) {
    let pid = process.running.pid;
    page.line("");
    if instance.passthrough.is_some() {
        page.line(&format!("To move it, give it a section with passthrough = false, and then run `vkpick use GPU --pid {pid}`"));
        return;
    }
    if why::has_fallen_back(instance) && !instance.is_below_mesa() {
        page.line("It may have rejected the GPU, as for a missing extension, so no choice would help. Its own log may say why.");
        return;
    }
    page.line(&format!(
        "To move it from its next start: vkpick use GPU --pid {pid}"
    ));
    let selectors: Vec<Vec<String>> = instance
        .gpus
        .iter()
        .map(|gpu| DeviceDescription::from(gpu).selectors())
        .collect();
    for (gpu, own) in instance.gpus.iter().zip(&selectors) {
        if !can_move_to(gpu) {
            continue;
        }
        page.line(&format!("     # {}", with_address(&gpu.name, gpu.pci)));
        page.verbatim(&format!(
            "     vkpick use {} --pid {pid}",
            most_lasting(own, &selectors)
        ));
    }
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

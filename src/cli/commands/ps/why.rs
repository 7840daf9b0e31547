//! Says why a program is on its GPU.

use vkpick::core::policy::Origin;
use vkpick::core::record::{DeviceRecord, InstanceRecord, RuleRecord};
use vkpick::core::text::{file_name, joined, shortened};
use vkpick::system::platform::tooling;

use crate::process::Process;
use crate::report::devices::DeviceDescription;
use crate::report::wording::{Wording, YOUR_CHOICE};

pub const MAX_REASON: usize = 1000;

/// As in "policy.toml:3". A variable is known by its value too.
fn briefly(rule: &RuleRecord) -> &str {
    if rule.text.starts_with(&rule.origin) {
        &rule.text
    } else {
        file_name(&rule.origin)
    }
}

/// A forged record may repeat long rules in many rows.
pub fn used(process: &Process, instance: &InstanceRecord, gpu: &DeviceRecord) -> String {
    shortened(&in_full(process, instance, gpu), MAX_REASON)
}

/// The same for the table, which names only the rules that someone wrote by hand.
pub fn briefly_used(
    process: &Process,
    instance: &InstanceRecord,
    gpu: &DeviceRecord,
    wording: &Wording,
) -> String {
    let is_by_rule = gpu.place == Some(0) && instance.passthrough.is_none();
    if is_by_rule && gpu.rule.origin == Origin::default().to_string() {
        return "the default".to_owned();
    }
    if is_by_rule && wording.is_saved(&gpu.rule.origin) {
        return YOUR_CHOICE.to_owned();
    }
    wording.with_tilde(&used(process, instance, gpu))
}

/// Whether the program took a software renderer, although a GPU came first.
pub fn has_fallen_back(instance: &InstanceRecord) -> bool {
    let is_software = |gpu: &DeviceRecord| DeviceDescription::from(gpu).is_software;
    let has_gpu_first = instance
        .gpus
        .iter()
        .any(|gpu| gpu.place == Some(0) && !is_software(gpu));
    has_gpu_first && instance.used().next().is_some() && instance.used().all(is_software)
}

fn in_full(process: &Process, instance: &InstanceRecord, gpu: &DeviceRecord) -> String {
    if instance.passthrough.is_some() {
        return format!("its own choice, under {}", gpu.rule.text);
    }
    if gpu.place != Some(0)
        && let Some(first) = instance.gpus.iter().find(|other| other.place == Some(0))
    {
        if first.is_used() {
            return format!(
                "the program took it as well as the first device, {}",
                first.name
            );
        }
        if process.is_below_mesa {
            return format!(
                "vkpick put {} first, but Mesa's device-select layer came after it and probably changed the order",
                first.name
            );
        }
        return format!("the program passed over the first device, {}", first.name);
    }
    let rule = &gpu.rule;
    let precedence = instance.precedences.iter().find(|precedence| {
        (&precedence.winner.key, &precedence.winner.origin) == (&rule.key, &rule.origin)
    });
    match precedence {
        Some(precedence) if !precedence.beaten.is_empty() => {
            format!(
                "{}, which beat {}",
                rule.text,
                joined(precedence.beaten.iter().map(briefly), " and ")
            )
        }
        _ => rule.text.clone(),
    }
}

pub fn none_used(process: &Process) -> String {
    if let Err(cause) = &process.record {
        return cause.clone();
    }
    match process.main_instance() {
        Some(InstanceRecord {
            passthrough: Some(rule),
            ..
        }) => format!("no device yet; it is left alone, under {}", rule.text),
        Some(instance)
            if !instance.gpus.is_empty()
                && instance.gpus.iter().all(|gpu| gpu.reason.is_some()) =>
        {
            "no device: every one is hidden".to_owned()
        }
        _ => "no device yet".to_owned(),
    }
}

/// An open node is no proof of use: Mesa keeps the screen's GPU open while it renders on another.
pub fn open_nodes(process: &Process) -> Option<String> {
    let nodes = &process.running.nodes;
    let describe = |path: &String| match tooling::gpu_of_node(path) {
        Some(address) => format!("{path} ({address})"),
        None => path.clone(),
    };
    (!nodes.is_empty()).then(|| format!("has open {}", joined(nodes.iter().map(describe), ", ")))
}

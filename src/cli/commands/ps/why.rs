//! Says why a program is on its GPU.

use vkpick::core::record::{DeviceRecord, InstanceRecord, RuleRecord};
use vkpick::core::text::{file_name, joined};

use crate::process::Process;

/// As in "policy.toml:3". A variable is known by its value too.
fn briefly(rule: &RuleRecord) -> &str {
    if rule.text.starts_with(&rule.origin) {
        &rule.text
    } else {
        file_name(&rule.origin)
    }
}

pub fn used(instance: &InstanceRecord, gpu: &DeviceRecord) -> String {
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
    (!nodes.is_empty()).then(|| format!("has open {}", nodes.join(", ")))
}

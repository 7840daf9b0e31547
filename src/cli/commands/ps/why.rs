//! Says why a program is on its GPU.

use vkpick::core::policy::Origin;
use vkpick::core::policy::syntax::statement::YOUR_CHOICE;
use vkpick::core::record::{DeviceRecord, InstanceRecord, RuleRecord};
use vkpick::core::text::{file_name, joined, shortened};
use vkpick::system::platform::{self, tooling};
use vkpick::system::settings;

use crate::process::Process;

pub const MAX_REASON: usize = 1000;

/// The program may have the file at another path, as in a Flatpak.
fn is_a_choice(rule: &RuleRecord) -> bool {
    let file = rule.origin.rsplit_once(':');
    file.is_some_and(|(path, _)| file_name(path) == settings::CHOICES)
}

fn text_with_tilde(rule: &RuleRecord) -> String {
    let origin = platform::with_tilde(&rule.origin);
    if origin == rule.origin {
        return rule.text.clone();
    }
    format!("{} = {} ({origin})", rule.key, rule.value)
}

/// A forged record may repeat long rules in many rows.
pub fn used(instance: &InstanceRecord, gpu: &DeviceRecord) -> String {
    shortened(&in_full(instance, gpu, &gpu.rule.text), MAX_REASON)
}

/// The same for the table, which names only the rules that someone wrote by hand.
pub fn briefly_used(instance: &InstanceRecord, gpu: &DeviceRecord) -> String {
    let is_by_rule = gpu.place == Some(0) && instance.passthrough.is_none();
    if is_by_rule && gpu.rule.origin == Origin::default().to_string() {
        return "the default".to_owned();
    }
    if is_by_rule && is_a_choice(&gpu.rule) {
        return YOUR_CHOICE.to_owned();
    }
    in_full(instance, gpu, &text_with_tilde(&gpu.rule))
}

/// `text` is that of the device's rule.
fn in_full(instance: &InstanceRecord, gpu: &DeviceRecord, text: &str) -> String {
    if instance.passthrough.is_some() {
        return format!("its own choice, under {text}");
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
        if instance.is_below_mesa() {
            return format!(
                "vkpick put {} first, but Mesa's device-select layer came after it and probably changed the order",
                first.name
            );
        }
        return format!("the program passed over the first device, {}", first.name);
    }
    text.to_owned()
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

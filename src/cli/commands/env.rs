//! `vkpick env`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Map, json};
use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{VKPICK_DISABLE, VKPICK_ENABLE};
use vkpick::core::policy::Facts;
use vkpick::system::manifests::IMPLICIT_LAYERS;
use vkpick::system::settings;

use crate::args::{EnvArgs, Format};
use crate::output::{self, Page};
use crate::probe::manifests::{self, Manifest};
use crate::program_match::as_a_word;
use crate::switch::Switch;

/// The layer's keys do nothing unless it is loaded.
fn turn_layer_on(switch: &mut Switch) {
    let mut ours = manifests::find(&IMPLICIT_LAYERS);
    ours.retain(|layer| layer.name() == LAYER_NAME);
    if ours.is_empty() {
        output::warn(
            &"the layer is not installed, so Vulkan may not follow; run `vkpick install`, or use `vkpick run --use`",
        );
    } else if ours.iter().any(Manifest::is_opt_in) {
        switch.set(VKPICK_ENABLE, "1");
    }
    if settings::is_disabled() {
        output::warn(&format_args!(
            "{} is set, so Vulkan may not follow",
            VKPICK_DISABLE
        ));
    }
}

/// PowerShell takes curly quotes for straight ones, and each is escaped by doubling it.
fn for_powershell(value: &str) -> String {
    let mut escaped = String::new();
    for character in value.chars() {
        if "'‘’‚‛".contains(character) {
            escaped.push(character);
        }
        escaped.push(character);
    }
    format!("'{escaped}'")
}

fn print_json(changes: &[(String, Option<String>)]) -> Result<ExitCode> {
    let (mut set, mut unset) = (Map::new(), Vec::new());
    for (name, value) in changes {
        match value {
            Some(value) => set.extend([(name.clone(), json!(value))]),
            None => unset.push(name),
        }
    }
    output::print_json(&json!({ "set": set, "unset": unset }))
}

pub fn env(args: &EnvArgs) -> Result<ExitCode> {
    let mut switch = Switch::to(
        &args.selector,
        &Facts::asking(settings::ask_process).plain(),
        &[],
    )?;
    for (key, value) in switch.keys.clone() {
        switch.set(&key.variable(), &value);
    }
    turn_layer_on(&mut switch);
    for warning in &switch.warnings {
        output::warn(warning);
    }
    let mut page = Page::default();
    for (name, value) in &switch.changes {
        match (args.format, value) {
            (Format::Json, _) => return print_json(&switch.changes),
            (Format::Sh, Some(value)) => page.line(&format!("export {name}={}", as_a_word(value))),
            (Format::Sh, None) => page.line(&format!("unset {name}")),
            (Format::Plain, Some(value)) => page.line(&format!("{name}={value}")),
            (Format::Plain, None) => output::warn(&format_args!(
                "{name} must be unset too, which this format cannot say"
            )),
            (Format::Powershell, Some(value)) => {
                page.line(&format!("$env:{name} = {}", for_powershell(value)))
            }
            (Format::Powershell, None) => page.line(&format!("$env:{name} = $null")),
        }
    }
    page.print()
}

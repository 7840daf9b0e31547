//! `vkpick env`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Map, json};
use vkpick::core::env_vars::VKPICK_ENABLE;
use vkpick::core::policy::Key;

use crate::args::{EnvArgs, Format};
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::loader::status::layer_status;
use crate::manifests::Manifest;
use crate::output::{self, Page};
use crate::program_match::as_a_word;
use crate::switch::Switch;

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
    let context = Context::new(None).following_a_job();
    let Switch {
        mut keys,
        mut environment,
        mut warnings,
    } = Switch::to(&args.selector, &context)?;
    keys.extend(args.limit.map(|limit| (Key::Limit, limit.to_string())));
    for (key, value) in keys {
        environment.set(&key.variable(), value);
    }
    // The keys do nothing unless the layer is loaded.
    if context.layers().ours().any(Manifest::is_opt_in) {
        environment.set(VKPICK_ENABLE, "1");
    }
    if let Err(not_loaded) = layer_status(&context.in_environment(environment.clone())) {
        warnings.insert(
            0,
            not_loaded
                .diagnostic()
                .so("Vulkan may not follow")
                .problem_if(true),
        );
    }
    for warning in &warnings {
        output::warn(warning);
    }
    let mut changes = Vec::new();
    for (name, value) in environment.changes() {
        let text = value
            .as_ref()
            .map(|value| value.to_string_lossy().into_owned());
        changes.push((name.clone(), text));
    }
    let mut page = Page::default();
    for (name, value) in &changes {
        match (args.format, value) {
            (Format::Json, _) => return print_json(&changes),
            (Format::Sh, Some(value)) => {
                page.verbatim(&format!("export {name}={}", as_a_word(value)))
            }
            (Format::Sh, None) => page.verbatim(&format!("unset {name}")),
            (Format::Plain, Some(value)) => page.verbatim(&format!("{name}={value}")),
            (Format::Plain, None) => output::warn(&Kind::OtherApi.problem(format!(
                "{name} must be unset too, which this format cannot say"
            ))),
            (Format::Powershell, Some(value)) => {
                page.verbatim(&format!("$env:{name} = {}", for_powershell(value)))
            }
            (Format::Powershell, None) => page.verbatim(&format!("$env:{name} = $null")),
        }
    }
    page.print()
}

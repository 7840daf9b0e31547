//! `vkpick env`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Map, json};
use vkpick::core::env_vars::VKPICK_ENABLE;
use vkpick::core::policy::Key;

use crate::args::{EnvArgs, Format};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::loader::{guess, status};
use crate::manifests::{self, Manifest};
use crate::output::{self, Page};
use crate::program_match::as_a_word;
use crate::report::remarks::warn_of_missing_gpus;
use crate::switch::{Source, Switch};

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

/// A trial starts the drivers, so there is one only where a variable or a file may keep the layer out.
fn obstacle(context: &Context) -> Option<Diagnostic> {
    if let Some(evident) = guess::evident_cause(context) {
        return Some(evident);
    }
    guess::cause(context)?;
    status::obstacle(context)
}

pub fn env(args: &EnvArgs) -> Result<ExitCode> {
    let mut context = Context::new(None).following_a_job();
    // The keys do nothing unless the layer is loaded.
    if manifests::ours(&context.environment)
        .iter()
        .any(Manifest::is_opt_in)
    {
        context = context.with_variables(&[(VKPICK_ENABLE.to_owned(), "1".to_owned())]);
    }
    let Switch {
        mut keys,
        mut environment,
        mut warnings,
    } = Switch::to(&args.selector, Source::Inventory, &context)
        .inspect_err(|_| warn_of_missing_gpus(&context))?;
    keys.extend(args.limit.map(|limit| (Key::Limit, limit.to_string())));
    for (key, value) in keys {
        environment.set(&key.variable(), value);
    }
    if let Some(obstacle) = obstacle(&context.in_environment(environment.clone())) {
        warnings.insert(0, obstacle.so("Vulkan may not follow").problem_if(true));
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

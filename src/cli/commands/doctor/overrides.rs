//! Findings about what can overrule the policy files.

use std::env;

use vkpick::core::env_vars::{
    DISABLE_DRIVERS, DRIVER_FILES, FORCE_DEFAULT, LOADER_ID_FILTERS, OFFLOAD, OPTIMUS_MODE,
    SELECT_DRIVERS,
};
use vkpick::core::policy::external::OVERRIDE_VARIABLES;
use vkpick::core::policy::keys::{Affects, KEYS};
use vkpick::core::policy::{Authority, Key};

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};

const DRIVER_FILTERS: [&str; 2] = [SELECT_DRIVERS, DISABLE_DRIVERS];
const PICKS_DRIVERS: &str = "decides which drivers are loaded, before the policy applies";

const OVERRIDES: [(&str, &[&str]); 4] = [
    (PICKS_DRIVERS, &DRIVER_FILES),
    (PICKS_DRIVERS, &DRIVER_FILTERS),
    (
        "hides devices whatever the policy says, and lifts `avoid`, `dedupe`, `insist` and `limit`",
        &LOADER_ID_FILTERS,
    ),
    (
        "shows only the system's default GPU, in place of the policy's `prefer` and `limit`",
        &[FORCE_DEFAULT],
    ),
];

fn bypass(context: &Context) -> Option<Diagnostic> {
    let (name, files) = DRIVER_FILES
        .iter()
        .find_map(|name| Some((name, context.environment.non_empty(name)?)))?;
    let is_one_file = files.ends_with(".json") && env::split_paths(&files).count() == 1;
    if !is_one_file {
        return None;
    }
    Some(
        Kind::Override
            .note(format!(
                "{name} names one file, so ncnn opens that driver itself and bypasses every layer"
            ))
            .cure("for ncnn, name the file's directory instead, or unset the variable"),
    )
}

/// What a variable does to the policy, if anything.
fn effect(name: &str, context: &Context) -> Option<String> {
    let locks = &context.sources().locks;
    if DRIVER_FILES.contains(&name) && context.is_in_steams_container() {
        return None;
    }
    if let Some(&key) = KEYS.iter().find(|key| key.variable() == name) {
        let is_locked = locks.against(Authority::Variable, key).is_some();
        if is_locked || key.row().affects == Affects::Messages {
            return None;
        }
        return Some(format!("overrides the policy's `{key}`"));
    }
    if name == OPTIMUS_MODE {
        if context.environment.non_empty(OFFLOAD).as_deref() != Some("1") {
            return None;
        }
        return Some("hides devices whatever the policy says".to_owned());
    }
    if OVERRIDE_VARIABLES.iter().any(|(known, _)| *known == name) {
        if locks.on(Key::Prefer).is_some() {
            return None;
        }
        return Some(
            "overrides the policy's `prefer` and `order`, except for a pinned GPU".to_owned(),
        );
    }
    let (effect, _) = OVERRIDES.iter().find(|(_, names)| names.contains(&name))?;
    Some((*effect).to_owned())
}

/// `explained` are the variables that another finding names already.
pub(super) fn findings(context: &Context, explained: &[&str]) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (name, value) in context.environment.starting_with("") {
        if !value.is_empty()
            && !explained.contains(&name.as_str())
            && let Some(effect) = effect(&name, context)
        {
            findings.push(
                Kind::Override
                    .note(format!("{name}={value} {effect}"))
                    .cure(format!("unset {name}, unless you mean it")),
            );
        }
    }
    findings.extend(bypass(context));
    findings
}

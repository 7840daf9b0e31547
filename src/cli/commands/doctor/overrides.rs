//! Findings about what can overrule the policy files.

use vkpick::core::env_vars::{
    DISABLE_DRIVERS, DRIVER_FILES, FORCE_DEFAULT, LOADER_ID_FILTERS, SELECT_DRIVERS,
};
use vkpick::core::policy::external::OVERRIDE_VARIABLES;
use vkpick::core::policy::keys::{Affects, KEYS};
use vkpick::core::policy::{Authority, Key};

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};

/// Whether a variable may have a say in which devices programs get, or in what those offer.
fn has_a_say(name: &str, context: &Context) -> bool {
    let locks = &context.sources().locks;
    if let Some(&key) = KEYS.iter().find(|key| key.variable() == name) {
        let is_locked = locks.against(Authority::Variable, key).is_some();
        return !is_locked && key.row().affects != Affects::Messages;
    }
    if OVERRIDE_VARIABLES.iter().any(|(known, _)| *known == name) {
        return locks.on(Key::Prefer).is_none();
    }
    // Steam's container sets these itself, to every driver of the host.
    if DRIVER_FILES.contains(&name) {
        return !context.is_in_steams_container();
    }
    LOADER_ID_FILTERS.contains(&name)
        || [SELECT_DRIVERS, DISABLE_DRIVERS, FORCE_DEFAULT].contains(&name)
}

/// `explained` are the variables that another finding names already.
pub(super) fn findings(context: &Context, explained: &[&str]) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (name, value) in context.environment.starting_with("") {
        if !value.is_empty() && !explained.contains(&name.as_str()) && has_a_say(&name, context) {
            findings.push(
                Kind::Override
                    .note(format!("{name}={value} may overrule the policy's files"))
                    .cure(format!("unset {name}, unless you mean it")),
            );
        }
    }
    findings
}

//! What the layer and the command both read: the policy's files and variables, and the process.

mod files;

use super::platform::{self, Environment, OWN};
use super::trial;
use crate::core::env_vars::VKPICK_DISABLE;
use crate::core::policy::external::GRAPHICS_SETTINGS;
use crate::core::policy::facts::Answer;
use crate::core::policy::{Fact, Sources, Variables};
pub use files::{
    CHOICES, POLICY, SourceOf, brief_source_of, choices_file, load_from, named_policy,
    policy_files, read_policy, source_of, user_policy,
};

/// The loader honours the variable only for an implicit layer that nobody names.
pub fn is_disabled(environment: &Environment) -> bool {
    !platform::is_privileged() && environment.has(VKPICK_DISABLE)
}

pub fn variables(environment: &Environment) -> Variables {
    if platform::is_privileged() {
        return Variables::default();
    }
    let ours = environment.starting_with(Variables::PREFIX);
    let environment = environment.clone();
    let ask = move |name: &str| match name {
        GRAPHICS_SETTINGS => {
            platform::graphics_setting(|| ask_process(Fact::Exe).unwrap_or_default())
        }
        _ => environment.get(name),
    };
    Variables::lazy(ask).with(ours)
}

/// This process's sources.
pub fn load() -> Sources {
    load_from(&OWN, &policy_files(&OWN), variables(&OWN), source_of)
}

/// Every variable as `NAME=VALUE`, which is how `Fact::Env` holds them.
pub fn env_fact(environment: &Environment) -> Vec<String> {
    let all = environment.starting_with("");
    all.iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

/// What this process can tell about itself, at any time. A trial answers for its program.
pub fn ask_process(fact: Fact) -> Answer {
    if fact != Fact::Env && trial::is_running() {
        return trial::posed(fact);
    }
    match fact {
        Fact::Exe => Some(platform::executables()),
        Fact::Args => Some(platform::arguments()),
        Fact::Env if platform::is_privileged() => Some(Vec::new()),
        Fact::Env => Some(env_fact(&OWN)),
        Fact::Battery => platform::is_on_battery().map(|answer| vec![answer.to_string()]),
        Fact::Library => Some(platform::loaded_libraries()),
        Fact::Name | Fact::Engine | Fact::Windowed => None,
    }
}

//! What the layer and the command both read: the policy's files and variables, and the process.

mod files;

use super::platform;
use crate::core::env_vars::VKPICK_DISABLE;
use crate::core::policy::external::GRAPHICS_SETTINGS;
use crate::core::policy::facts::Answer;
use crate::core::policy::{Fact, Facts, Sources, Variables};
pub use files::{load_from, named_policy, policy_files, read_policy, source_of, user_policy};

/// The loader honours the variable only for an implicit layer that nobody names.
pub fn is_disabled() -> bool {
    !platform::is_privileged() && platform::variable(VKPICK_DISABLE).is_some()
}

pub fn variables() -> Variables {
    if platform::is_privileged() {
        return Variables::default();
    }
    let ours = platform::variables_starting_with(Variables::PREFIX);
    let ask = |name: &str| match name {
        GRAPHICS_SETTINGS => platform::graphics_setting(platform::executables),
        _ => Some(platform::variable(name)?.to_string_lossy().into_owned()),
    };
    Variables::asking(ask).with(ours)
}

/// Every variable as `NAME=VALUE`, with these set too.
pub fn environment(overrides: &[(String, String)]) -> Vec<String> {
    let mut all = platform::variables_starting_with("");
    all.retain(|(name, _)| overrides.iter().all(|(other, _)| other != name));
    all.iter()
        .chain(overrides)
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

/// What this process can tell about itself, at any time.
pub fn ask_process(fact: Fact) -> Answer {
    match fact {
        Fact::Exe => Some(platform::executables()),
        Fact::Args => Some(platform::arguments()),
        Fact::Env if platform::is_privileged() => Some(Vec::new()),
        Fact::Env => Some(environment(&[])),
        Fact::Battery => platform::is_on_battery().map(|answer| vec![answer.to_string()]),
        Fact::Library => Some(platform::loaded_libraries()),
        Fact::Name | Fact::Engine | Fact::Windowed => None,
    }
}

/// The sources in force, as they would be with these variables set too.
pub fn load(overrides: &[(String, String)]) -> Sources {
    load_from(&policy_files(), variables().with(overrides.iter().cloned()))
}

/// The same, as another program will find them. Windows' settings may have an entry for it.
pub fn load_for(program: &Facts, overrides: &[(String, String)]) -> Sources {
    let entry = platform::graphics_setting(|| program.get(Fact::Exe).unwrap_or_default().to_vec());
    let entry = entry.map(|text| (GRAPHICS_SETTINGS.to_owned(), text));
    load(&overrides.iter().cloned().chain(entry).collect::<Vec<_>>())
}

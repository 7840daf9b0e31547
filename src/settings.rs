//! What the layer and the command both read: the policy's files and variables, and the process.

use std::env;
use std::path::{Path, PathBuf};

use crate::platform;
use crate::policy::facts::Answer;
use crate::policy::{Cause, Fact, Fault, Paths, Source, Sources, Tier, Variables};

/// Any value turns the layer off, because that is how the loader reads it.
pub const DISABLE: &str = "VKPICK_DISABLE";
const POLICY: &str = "policy.toml";
const MAX_POLICY_MIB: u64 = 1;

/// The loader honours the variable only for an implicit layer that nobody names.
pub fn is_disabled() -> bool {
    !platform::is_privileged() && env::var_os(DISABLE).is_some()
}

pub fn variables() -> Variables {
    if platform::is_privileged() {
        return Variables::default();
    }
    let ours = platform::variables_starting_with(Variables::PREFIX);
    Variables::asking(|name| Some(env::var_os(name)?.to_string_lossy().into_owned())).with(ours)
}

/// Every variable as `NAME=VALUE`, with these set too.
pub fn environment(overrides: &[(String, String)]) -> Vec<String> {
    let mut all = platform::variables_starting_with("");
    all.retain(|(name, _)| overrides.iter().all(|(other, _)| other != name));
    all.iter().chain(overrides).map(|(name, value)| format!("{name}={value}")).collect()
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

fn named_policy() -> Option<PathBuf> {
    env::var_os("VKPICK_CONFIG")
        .filter(|path| !path.is_empty() && !platform::is_privileged())
        .map(PathBuf::from)
}

/// The strongest policy file, whether or not it exists.
pub fn user_policy() -> Option<PathBuf> {
    if platform::is_privileged() {
        return None;
    }
    named_policy().or_else(|| Some(platform::user_folder()?.join(POLICY)))
}

/// The policy files in force, weakest first.
pub fn policy_files() -> Vec<(Tier, PathBuf)> {
    if let Some(path) = named_policy() {
        return vec![(Tier::User, path)];
    }
    let site = platform::site_folder().map(|folder| (Tier::Site, folder.join(POLICY)));
    let candidates = site.into_iter().chain(user_policy().map(|path| (Tier::User, path)));
    candidates.filter(|(_, path)| !platform::is_absent(path)).collect()
}

pub fn source_of(tier: Tier, path: &Path) -> Source {
    Source::File(tier, path.to_string_lossy().into())
}

pub fn read_policy(source: &Source, path: &Path) -> Result<String, Fault> {
    let fault = |line, cause: String| Fault { origin: source.at(line), cause: Cause::from(cause) };
    let bytes =
        platform::read_small_file(path, MAX_POLICY_MIB).map_err(|error| fault(0, error.to_string()))?;
    String::from_utf8(bytes).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        fault(good.split(|byte| *byte == b'\n').count(), "not UTF-8 text".into())
    })
}

pub fn load_from(files: &[(Tier, PathBuf)], variables: Variables) -> Sources {
    let paths = Paths { find_node: platform::find_node, resolve: platform::resolve_path };
    let mut sources = Sources::new(variables, paths);
    for (tier, path) in files {
        let source = source_of(*tier, path);
        match read_policy(&source, path) {
            Ok(text) => sources.add_file(source, &text),
            Err(fault) => sources.skip_file(fault),
        }
    }
    sources
}

/// The sources in force, as they would be with these variables set too.
pub fn load(overrides: &[(String, String)]) -> Sources {
    load_from(&policy_files(), variables().with(overrides.iter().cloned()))
}

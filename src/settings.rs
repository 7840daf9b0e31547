//! Finds and reads the policy's files and variables.

use std::env;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::platform;
use crate::policy::{Cause, Fault, Source, Sources, Variables};

/// Any value turns the layer off, because that is how the loader reads it.
pub const DISABLE: &str = "VKPICK_DISABLE";
const MAX_POLICY_MIB: u64 = 1;

/// The loader honours the variable only for an implicit layer that nobody names.
pub fn is_disabled() -> bool {
    !platform::is_privileged() && env::var_os(DISABLE).is_some()
}

pub fn variables() -> Variables {
    if platform::is_privileged() {
        return Variables::default();
    }
    let text = |text: std::ffi::OsString| {
        text.into_string().unwrap_or_else(|raw| raw.to_string_lossy().into_owned())
    };
    Variables(env::vars_os().map(|(name, value)| (text(name), text(value))).collect())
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
    // A relative HOME would make it a file in the working directory.
    let in_home = || {
        xdg::BaseDirectories::new().get_config_file("vkpick/policy.toml").filter(|path| path.is_absolute())
    };
    named_policy().or_else(in_home)
}

/// The policy files in force, weakest first.
pub fn policy_files() -> Vec<PathBuf> {
    if let Some(path) = named_policy() {
        return vec![path];
    }
    let is_absent = |error: io::Error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
    let candidates = [Some(platform::SYSTEM_POLICY.into()), user_policy()].into_iter().flatten();
    candidates.filter(|path: &PathBuf| !path.metadata().is_err_and(is_absent)).collect()
}

pub fn source_of(path: &Path) -> Source {
    Source::File(path.to_string_lossy().into())
}

pub fn read_policy(path: &Path) -> Result<String, Fault> {
    let fault = |line, cause: String| Fault { origin: source_of(path).at(line), cause: Cause::from(cause) };
    let bytes =
        platform::read_small_file(path, MAX_POLICY_MIB).map_err(|error| fault(0, error.to_string()))?;
    String::from_utf8(bytes).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        fault(good.split(|byte| *byte == b'\n').count(), "not UTF-8 text".into())
    })
}

pub fn load_from(files: &[PathBuf], variables: Variables) -> Sources {
    let mut sources = Sources::new(variables, platform::find_node);
    for path in files {
        match read_policy(path) {
            Ok(text) => sources.add_file(source_of(path), &text),
            Err(fault) => sources.skip_file(fault),
        }
    }
    sources
}

pub fn load() -> Sources {
    load_from(&policy_files(), variables())
}

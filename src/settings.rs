//! What the layer and the command both read: the policy's files and variables, and the process.

use std::path::{Path, PathBuf};

use crate::platform;
use crate::policy::facts::Answer;
use crate::policy::foreign::GRAPHICS_SETTINGS;
use crate::policy::{Cause, Fact, Facts, Fault, Lookups, Source, Sources, Tier, Variables};

/// Any value turns the layer off, because that is how the loader reads it.
pub const DISABLE: &str = "VKPICK_DISABLE";
const POLICY: &str = "policy.toml";
const DROP_INS: &str = "policy.d";
const MAX_FILES: usize = 100;
const MAX_POLICY_MIB: u64 = 1;

/// The loader honours the variable only for an implicit layer that nobody names.
pub fn is_disabled() -> bool {
    !platform::is_privileged() && platform::variable(DISABLE).is_some()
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

/// The file that VKPICK_CONFIG names.
pub fn named_policy() -> Option<PathBuf> {
    if platform::is_privileged() {
        return None;
    }
    let path = platform::variable("VKPICK_CONFIG")?;
    (!path.is_empty()).then(|| path.into())
}

/// The strongest policy file, whether or not it exists.
pub fn user_policy() -> Option<PathBuf> {
    if platform::is_privileged() {
        return None;
    }
    named_policy().or_else(|| Some(platform::user_folder()?.join(POLICY)))
}

/// Not what a package manager or an editor leaves, such as `a.toml.dpkg-old`, `a.toml~` and `.#a.toml`.
fn is_drop_in(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let extension = path.extension().unwrap_or_default();
    !name.starts_with(b".") && extension.eq_ignore_ascii_case("toml")
}

/// A folder's policy file, then its drop-ins by name.
fn files_in(folder: Option<PathBuf>) -> Vec<PathBuf> {
    let Some(folder) = folder.filter(|folder| !platform::is_absent(folder)) else {
        return Vec::new();
    };
    let drop_ins = folder.join(DROP_INS);
    let mut files: Vec<PathBuf> = match drop_ins.read_dir() {
        Ok(entries) => {
            let paths = entries.flatten().map(|entry| entry.path());
            paths.filter(|path| is_drop_in(path)).collect()
        }
        // Reading it as a file will say what is wrong with it.
        Err(_) => vec![drop_ins],
    };
    files.sort_unstable();
    files.insert(0, folder.join(POLICY));
    files.retain(|path| !platform::is_absent(path));
    files
}

/// The policy files that are read, weakest first. Beside VKPICK_CONFIG, the site's count only for what they lock.
pub fn policy_files() -> Vec<(Tier, PathBuf)> {
    let site = files_in(platform::site_folder());
    let user = match named_policy() {
        // A file of the site's stays the site's, and keeps its place among them.
        Some(named) if site.contains(&named) => Vec::new(),
        Some(named) => vec![named],
        None if platform::is_privileged() => Vec::new(),
        None => files_in(platform::user_folder()),
    };
    let site = site.into_iter().map(|path| (Tier::Site, path));
    let user = user.into_iter().map(|path| (Tier::User, path));
    site.chain(user).collect()
}

pub fn source_of(tier: Tier, path: &Path) -> Source {
    Source::File(tier, path.to_string_lossy().into())
}

pub fn read_policy(source: &Source, path: &Path) -> Result<String, Fault> {
    let fault = |line, cause: String| Fault {
        origin: source.at(line),
        cause: Cause::from(cause),
    };
    let is_the_sites = || platform::site_folder().is_some_and(|folder| path.starts_with(folder));
    if source.tier() == Tier::Site && !platform::is_fit_for_site(path) && is_the_sites() {
        return Err(fault(
            0,
            "ordinary users can write it, so it cannot speak for the site".into(),
        ));
    }
    let bytes = platform::read_small_file(path, MAX_POLICY_MIB)
        .map_err(|error| fault(0, error.to_string()))?;
    String::from_utf8(bytes).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let cause = match error.as_bytes() {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                "not UTF-8 text but UTF-16, as PowerShell's > writes; save it as UTF-8"
            }
            _ => "not UTF-8 text; save it as UTF-8",
        };
        fault(good.split(|byte| *byte == b'\n').count(), cause.into())
    })
}

pub fn load_from(files: &[(Tier, PathBuf)], variables: Variables) -> Sources {
    let lookups = Lookups {
        find_node: platform::find_node,
        expand_home: platform::expand_home,
        follow_links: platform::follow_links,
        rocm_gpus: platform::rocm_gpus,
    };
    let mut sources = Sources::new(variables, lookups);
    for folder in files.chunk_by(|(one, _), (other, _)| one == other) {
        for (place, (tier, path)) in folder.iter().enumerate() {
            let source = source_of(*tier, path);
            let text = if place < MAX_FILES {
                read_policy(&source, path)
            } else {
                let cause = format!("its folder has more than {MAX_FILES} policy files");
                Err(Cause::from(cause).at(0).within(&source))
            };
            match text {
                Ok(text) => sources.add_file(source, &text),
                Err(fault) => sources.skip_file(fault),
            }
        }
    }
    let named = named_policy();
    if let Some((tier, path)) = files.iter().find(|(_, path)| Some(path) == named.as_ref()) {
        sources.replace_files_by(&source_of(*tier, path));
    }
    sources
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

//! Finds and reads the policy's files, within their limits.

use std::path::{Path, PathBuf};

use crate::core::env_vars::VKPICK_CONFIG;
use crate::core::policy::syntax::MAX_POLICY_MIB;
use crate::core::policy::{Authority, Cause, Lookups, PolicyError, Source, Sources, Variables};
use crate::system::manifests;
use crate::system::platform::{self, Environment};

pub const POLICY: &str = "policy.toml";
const DROP_INS: &str = "policy.d";
/// The drop-in that `vkpick use` writes. Layers up to 0.4.0 know it only as one whose name sorts late.
pub const CHOICES: &str = "zz-vkpick-use.toml";
const MAX_FILES: usize = 100;

/// The file that VKPICK_CONFIG names.
pub fn named_policy(environment: &Environment) -> Option<PathBuf> {
    if platform::is_privileged() {
        return None;
    }
    let path = environment.get_os(VKPICK_CONFIG)?;
    (!path.is_empty()).then(|| path.into())
}

/// The user's main policy file, whether or not it exists.
pub fn user_policy(environment: &Environment) -> Option<PathBuf> {
    if platform::is_privileged() {
        return None;
    }
    named_policy(environment).or_else(|| Some(platform::user_directory(environment)?.join(POLICY)))
}

/// The file of saved choices, whether or not it exists. `None` where it is not read.
pub fn choices_file(environment: &Environment) -> Option<PathBuf> {
    if platform::is_privileged() || named_policy(environment).is_some() {
        return None;
    }
    let directory = platform::user_directory(environment)?;
    Some(directory.join(DROP_INS).join(CHOICES))
}

/// Not what a package manager or an editor leaves, such as `a.toml.dpkg-old`, `a.toml~` and `.#a.toml`.
fn is_drop_in(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let extension = path.extension().unwrap_or_default();
    !name.starts_with(b".") && extension.eq_ignore_ascii_case("toml")
}

/// A directory's policy file, then its drop-ins by name.
fn files_in(directory: Option<PathBuf>) -> Vec<PathBuf> {
    let Some(directory) = directory.filter(|directory| !platform::is_absent(directory)) else {
        return Vec::new();
    };
    let drop_ins = directory.join(DROP_INS);
    let mut files: Vec<PathBuf> = match drop_ins.read_dir() {
        Ok(entries) => {
            let paths = entries.flatten().map(|entry| entry.path());
            paths.filter(|path| is_drop_in(path)).collect()
        }
        // Reading it as a file will say what is wrong with it.
        Err(_) => vec![drop_ins],
    };
    files.sort_unstable();
    files.insert(0, directory.join(POLICY));
    files.retain(|path| !platform::is_absent(path));
    files
}

/// The policy files that are read, weakest first. Beside VKPICK_CONFIG, the site's count only for what they lock.
pub fn policy_files(environment: &Environment) -> Vec<(Authority, PathBuf)> {
    let site = files_in(platform::site_directory());
    let user = match named_policy(environment) {
        // A file of the site's stays the site's, and keeps its place among them.
        Some(named) if site.contains(&named) => Vec::new(),
        Some(named) => vec![named],
        None if platform::is_privileged() => Vec::new(),
        None => files_in(platform::user_directory(environment)),
    };
    let site = site.into_iter().map(|path| (Authority::Site, path));
    let choices_file = choices_file(environment);
    let (choices, user): (Vec<PathBuf>, Vec<PathBuf>) = user
        .into_iter()
        .partition(|path| Some(path) == choices_file.as_ref());
    let user = user.into_iter().map(|path| (Authority::User, path));
    let choices = choices.into_iter().map(|path| (Authority::Choice, path));
    site.chain(user).chain(choices).collect()
}

/// How messages are to name a file.
pub type SourceOf = fn(Authority, &Path) -> Source;

pub fn source_of(authority: Authority, path: &Path) -> Source {
    Source::File(authority, path.to_string_lossy().into())
}

/// With `~` for the home, and with no key or line for a saved choice.
pub fn brief_source_of(authority: Authority, path: &Path) -> Source {
    let name = platform::with_tilde(&path.to_string_lossy()).into();
    match authority {
        Authority::Choice => Source::YourChoice(name),
        _ => Source::File(authority, name),
    }
}

pub fn read_policy(source: &Source, path: &Path) -> Result<String, PolicyError> {
    let failure = |line, cause: String| PolicyError {
        origin: source.at(line),
        cause: Cause::from(cause),
    };
    let is_the_sites =
        || platform::site_directory().is_some_and(|directory| path.starts_with(directory));
    if source.authority() == Authority::Site && !platform::is_fit_for_site(path) && is_the_sites() {
        return Err(failure(
            0,
            "ordinary users can write it, so it cannot speak for the site".into(),
        ));
    }
    let bytes = platform::read_small_file(path, MAX_POLICY_MIB)
        .map_err(|error| failure(0, error.to_string()))?;
    String::from_utf8(bytes).map_err(|error| {
        let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let cause = match error.as_bytes() {
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                "not UTF-8 text but UTF-16, as PowerShell's > writes; save it as UTF-8"
            }
            _ => "not UTF-8 text; save it as UTF-8",
        };
        failure(good.split(|byte| *byte == b'\n').count(), cause.into())
    })
}

fn add_files(sources: &mut Sources, files: &[(Authority, PathBuf)], source_of: SourceOf) {
    for (place, (authority, path)) in files.iter().enumerate() {
        let source = source_of(*authority, path);
        if place >= MAX_FILES {
            let cause = format!("its directory has more than {MAX_FILES} policy files");
            sources.skip_file(Cause::from(cause).at(0).within(&source));
            continue;
        }
        match read_policy(&source, path) {
            Ok(text) => sources.add_file(source, &text),
            Err(error) => sources.skip_file(error),
        }
    }
}

pub fn load_from(
    environment: &Environment,
    files: &[(Authority, PathBuf)],
    variables: Variables,
    source_of: SourceOf,
) -> Sources {
    let lookups = Lookups {
        find_node: platform::find_node,
        expand_home: platform::expand_home,
        rocm_gpus: platform::rocm_gpus,
        has_amd_layer: manifests::has_amd_layer,
    };
    let mut sources = Sources::new(variables, lookups);
    for directory in files.chunk_by(|(one, _), (other, _)| one == other) {
        add_files(&mut sources, directory, source_of);
    }
    let named = named_policy(environment);
    if let Some((authority, path)) = files.iter().find(|(_, path)| Some(path) == named.as_ref()) {
        sources.replace_files_by(&source_of(*authority, path));
    }
    sources
}

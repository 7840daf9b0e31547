//! Files and directories, as the layer uses them.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::system::platform::{Environment, environment};

pub const HOME: &str = "USERPROFILE";

/// As Windows' own functions take text.
pub(super) fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// A directory of ours in the one that a variable names. The loader needs its path in backslashes.
pub(super) fn directory_in(variable: &str, name: &str) -> Option<PathBuf> {
    let parent = PathBuf::from(environment::variable(variable)?);
    if !parent.is_absolute() {
        return None;
    }
    real_path(&parent.join(name))
}

pub fn site_directory() -> Option<PathBuf> {
    directory_in("ProgramData", "vkpick").filter(|directory| !is_absent(directory))
}

/// No command asks about another process here, so the environment is always our own.
pub fn user_directory(_: &Environment) -> Option<PathBuf> {
    directory_in("APPDATA", "vkpick")
}

pub fn cache_directory() -> Option<PathBuf> {
    directory_in("LOCALAPPDATA", "vkpick-cache")
}

/// Text that changes when a file does.
pub fn stamp(path: &Path) -> String {
    let Ok(file) = path.metadata() else {
        return String::new();
    };
    format!("{} {}", file.file_size(), file.last_write_time())
}

pub fn is_absent(path: &Path) -> bool {
    path.try_exists().is_ok_and(|exists| !exists)
}

/// Not `canonicalize`, whose prefix no program's own path has.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    std::path::absolute(path).ok()
}

/// `None` if it is something else.
pub fn open_regular_file(path: &Path) -> io::Result<Option<File>> {
    if !path.metadata()?.is_file() {
        return Ok(None);
    }
    Ok(Some(File::open(path)?))
}

pub fn append_to_file(path: &str, text: &[u8]) -> io::Result<()> {
    File::options()
        .append(true)
        .create(true)
        .open(path)?
        .write_all(text)
}

/// A program without a console loses the text, and nothing fails.
pub fn write_to_stderr(text: &[u8]) {
    let _ = io::stderr().write_all(text);
}

/// Here a file that the program opens never takes the place of a missing stderr.
pub fn is_stderr_a_file() -> bool {
    false
}

/// The layer has no inventory to refresh here.
pub fn replace_small_file(_: &Path, _: &[u8]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

//! Finds the program that a name on the command line stands for.

use std::ffi::OsStr;
use std::path::PathBuf;

use vkpick::platform;

/// The file that this name would start.
pub fn locate(program: &OsStr) -> Option<PathBuf> {
    Some(platform::resolve_path(&which::which(program).ok()?.to_string_lossy()).into())
}

/// What the layer will find as the `exe` of the program that this name starts.
pub fn executables(program: &OsStr) -> Vec<String> {
    let paths = locate(program).into_iter().chain([program.into()]);
    paths
        .flat_map(|path| platform::names_of_program(path.to_string_lossy().into_owned()))
        .collect()
}

//! Finds the program that a name on the command line stands for.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use vkpick::system::platform::{self, tooling};

/// The file that this name would start.
pub fn locate(program: &OsStr) -> Option<PathBuf> {
    which::which(program).ok()
}

/// What the layer will find as the `exe` of the program that this name starts.
pub fn executables(program: &OsStr) -> Vec<String> {
    let found = locate(program);
    let real = found.as_deref().and_then(platform::real_path);
    let paths = [real, found, Some(program.into())].into_iter().flatten();
    paths
        .flat_map(|path| platform::names_of_program(path.to_string_lossy().into_owned()))
        .collect()
}

/// That of the first of these executables that is a binary, or else ours.
pub fn bitness(executables: &[String]) -> u32 {
    let mut paths = executables
        .iter()
        .map(Path::new)
        .filter(|path| path.is_absolute());
    paths.find_map(tooling::bitness).unwrap_or(usize::BITS)
}

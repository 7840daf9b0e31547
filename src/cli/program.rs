//! Finds the program that a name on the command line stands for.

use std::ffi::OsStr;
use std::path::PathBuf;

use vkpick::system::platform;

/// The file that this name would start.
pub fn locate(program: &OsStr) -> Option<PathBuf> {
    let found = which::which(program).ok()?;
    let real = platform::follow_links(&found.to_string_lossy());
    Some(real.map_or(found, PathBuf::from))
}

/// What the layer will find as the `exe` of the program that this name starts.
pub fn executables(program: &OsStr) -> Vec<String> {
    let names_of = |path: &OsStr| platform::names_of_program(path.to_string_lossy().into_owned());
    let mut names = Vec::new();
    if let Some(file) = locate(program) {
        names.extend(names_of(file.as_os_str()));
    }
    names.extend(names_of(program));
    names
}

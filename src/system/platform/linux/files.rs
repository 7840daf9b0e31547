//! Files, as the layer reads them. It avoids `std::fs::metadata` and `std::fs::read`, whose statx is
//! fatal under seccomp filters that are older than that call.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, stat};
use rustix::io::Errno;

/// Text that changes when a file does, or when the link to it is pointed elsewhere.
pub fn stamp(path: &Path) -> String {
    let Ok(file) = stat(path) else {
        return String::new();
    };
    format!(
        "{} {} {}.{}",
        file.st_ino, file.st_size, file.st_ctime, file.st_ctime_nsec
    )
}

pub fn is_absent(path: &Path) -> bool {
    matches!(stat(path), Err(Errno::NOENT | Errno::NOTDIR))
}

pub fn real_path(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

/// `None` if it is something else.
pub fn open_regular_file(path: &Path) -> io::Result<Option<File>> {
    if !FileType::from_raw_mode(stat(path)?.st_mode).is_file() {
        return Ok(None);
    }
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)?;
    Ok(Some(file))
}

/// The one value in a file of the kernel's.
pub(super) fn attribute(path: impl AsRef<Path>) -> Option<String> {
    let bytes = crate::system::platform::read_small_file(path.as_ref(), 1).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim().to_owned())
}

/// What a directory holds, by name.
pub(super) fn entries(directory: impl AsRef<Path>) -> Vec<PathBuf> {
    let Ok(found) = directory.as_ref().read_dir() else {
        return Vec::new();
    };
    let mut paths: Vec<PathBuf> = found.flatten().map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

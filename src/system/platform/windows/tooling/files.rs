//! Directories, rights and locks.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_DELETE_ON_CLOSE;

use crate::core::text::fingerprint;
pub use std::os::windows::fs::symlink_file as symlink;

/// Said when a system install is refused.
pub const NEEDS_RIGHTS: &str = "--system needs an administrator's terminal";
pub const READ_ONLY: &str = "it is read-only";
/// Starts the name of a library that was in use when it had to go. The checksum of its content follows.
const SET_ASIDE: &str = ".vkpick-old-";
const LOCK_ATTEMPTS: usize = 600;

pub fn temporary_directory() -> PathBuf {
    std::env::temp_dir().join("vkpick-cache")
}

/// Each user has a temporary directory of their own.
pub fn is_private(directory: &Path) -> bool {
    directory
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir())
}

pub fn make_private_directory(directory: &Path) -> io::Result<()> {
    fs::create_dir_all(directory)
}

/// A new file takes the rights of its directory.
pub fn let_everyone_read(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn is_read_only(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.permissions().readonly())
}

/// Keeps other vkpick commands out until the result is dropped. A directory cannot be locked, so a file
/// that nobody else may open stands in for it.
pub fn lock_directory(directory: &Path) -> io::Result<File> {
    let directory = directory.to_string_lossy().to_lowercase();
    let name = fingerprint(directory.trim_start_matches(r"\\?\").as_bytes());
    let path = std::env::temp_dir().join(format!("vkpick-{name}.lock"));
    let open = || {
        File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .share_mode(0)
            .custom_flags(FILE_FLAG_DELETE_ON_CLOSE)
            .open(&path)
    };
    for _ in 0..LOCK_ATTEMPTS {
        match open() {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                std::thread::sleep(Duration::from_millis(50))
            }
            outcome => return outcome,
        }
    }
    open()
}

/// Deletes the libraries that were set aside here and are no longer in use. Their checksums show that they are ours.
fn sweep(directory: &Path) {
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        if let Some(rest) = entry.file_name().to_string_lossy().strip_prefix(SET_ASIDE)
            && fs::read(entry.path()).is_ok_and(|content| rest.starts_with(&fingerprint(&content)))
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Takes a library's name away, even while programs have it loaded. Such a file cannot be deleted, but
/// it can be moved within its volume, and a later call deletes it.
pub fn remove_file(path: &Path) -> io::Result<()> {
    let directories = [std::env::temp_dir(), path.with_file_name("")];
    for directory in &directories {
        sweep(directory);
    }
    let Err(error) = fs::remove_file(path) else {
        return Ok(());
    };
    let unique = format!("{path:?} {:?}", std::time::SystemTime::now());
    let [checksum, unique] = [&fs::read(path)?, unique.as_bytes()].map(fingerprint);
    let name = format!("{SET_ASIDE}{checksum}-{unique}");
    for directory in &directories {
        let is_on_same_volume = directory.components().next() == path.components().next();
        if is_on_same_volume && fs::rename(path, directory.join(&name)).is_ok() {
            return Ok(());
        }
    }
    Err(error)
}

pub fn obstacle_to_loading(_: &Path) -> Option<&'static str> {
    None
}

/// No package manager shares our directories.
pub fn belongs_to_packages(_: &Path) -> bool {
    false
}

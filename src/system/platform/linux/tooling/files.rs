//! Directories, rights and locks.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{StatVfsMountFlags, statvfs};
use rustix::process::geteuid;
pub use std::os::unix::fs::symlink;

/// Said when a system install is refused.
pub const NEEDS_RIGHTS: &str = "--system needs root";
pub const READ_ONLY: &str = "it is read-only, or another user's";

pub fn temporary_directory() -> PathBuf {
    std::env::temp_dir().join(format!("vkpick-{}", geteuid().as_raw()))
}

/// Whether it is a real directory that nobody else can have prepared or can change.
pub fn is_private(directory: &Path) -> bool {
    let Ok(found) = directory.symlink_metadata() else {
        return false;
    };
    found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o077 == 0
}

pub fn make_private_directory(directory: &Path) -> io::Result<()> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)
}

/// Whatever the umask.
pub fn let_everyone_read(path: &Path) -> io::Result<()> {
    let mode = if path.is_dir() { 0o755 } else { 0o644 };
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Root may write anything, but a file without a write bit was meant to stay, and a new one would be root's.
pub fn is_read_only(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.permissions().readonly() || file.uid() != geteuid().as_raw())
}

/// Keeps other vkpick commands out until the result is dropped. Some network file systems cannot lock.
pub fn lock_directory(directory: &Path) -> io::Result<File> {
    let handle = File::open(directory)?;
    let _ = handle.lock();
    Ok(handle)
}

/// Takes a library's name away, even while programs have it loaded.
pub fn remove_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

/// Why no program could load a library from this directory, which need not exist yet.
pub fn obstacle_to_loading(directory: &Path) -> Option<&'static str> {
    let mount = directory
        .ancestors()
        .find_map(|directory| statvfs(directory).ok())?;
    mount
        .f_flag
        .contains(StatVfsMountFlags::NOEXEC)
        .then_some("is mounted noexec, so no library there can be loaded")
}

/// Whether only a package manager puts files there.
pub fn belongs_to_packages(path: &Path) -> bool {
    path.starts_with("/usr") && !path.starts_with("/usr/local")
}

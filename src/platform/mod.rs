//! Everything that is particular to Linux.

mod drm;
#[cfg(feature = "cli")]
pub mod host;
mod output;
mod process;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub use drm::{drives_display, find_node, is_boot_device};
pub use output::{append_to_file, write_to_stderr};
pub use process::{executables, is_privileged, loaded_library};

pub const SYSTEM_POLICY: &str = "/etc/vkpick/policy.toml";

/// Reads a regular file of at most `mebibytes`, and never waits for a FIFO or opens a device.
pub fn read_small_file(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    let limit = mebibytes << 20;
    let mut bytes = Vec::new();
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("larger than {mebibytes} MiB")));
    }
    Ok(bytes)
}

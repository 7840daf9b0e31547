//! Tells whether a seccomp filter might kill the program for the calls that make the record.
//!
//! It only reads files, as the layer has always done. To ask the kernel with prctl could itself be fatal.

use std::fs::File;
use std::io::Read;

use super::objects::loaded_library;
use crate::system::platform::environment::variable;

/// Proton's Wine adds a filter to every game, which traps only the calls of Windows code. Plain Wine adds none.
fn is_proton() -> bool {
    variable("STEAM_COMPAT_DATA_PATH").is_some() && loaded_library("ntdll").is_some()
}

/// How many filters a thread has. `None` if that cannot be told, as before Linux 5.9.
pub(super) fn count_filters(status_file: &str) -> Option<u32> {
    let mut status = Vec::with_capacity(4096);
    let file = File::open(status_file).ok()?;
    file.take(1 << 20).read_to_end(&mut status).ok()?;
    let status = String::from_utf8_lossy(&status);
    let field = |name: &str| {
        let value = status
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix(name));
        value.map(str::trim)
    };
    match field("Seccomp:") {
        None | Some("0") => Some(0),
        Some(_) => field("Seccomp_filters:")?.parse().ok(),
    }
}

/// Whether every filter is one that is known to allow those calls: Proton's, and Flatpak's.
/// A container's may be any profile of its owner's.
pub(super) fn is_record_safe() -> bool {
    let Some(mut count) = count_filters("/proc/thread-self/status") else {
        return false;
    };
    if count > 0 && is_proton() {
        count -= 1;
    }
    count == 0 || (count == 1 && rustix::fs::stat("/.flatpak-info").is_ok())
}

//! Tells whether a seccomp filter might kill the program for the calls that make the record.
//!
//! It only reads files, as the layer has always done. To ask the kernel with prctl could itself be fatal.

use std::fs::File;
use std::io::Read;

use super::objects::loaded_library;
use crate::system::platform::environment::variable;

/// The seccomp filters of a thread.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Filters {
    pub count: u32,
    /// A program must give up gaining privileges before it may add a filter. A container's runtime need not.
    may_gain_privileges: bool,
}

/// A filter may fail this call too, which shows nothing.
fn surely_exists(path: &str) -> bool {
    rustix::fs::stat(path).is_ok()
}

/// Proton's Wine adds a filter to every game, which traps only the calls of Windows code. Plain Wine adds none.
fn is_proton() -> bool {
    variable("STEAM_COMPAT_DATA_PATH").is_some() && loaded_library("ntdll").is_some()
}

/// Docker and Podman can run without their filter. If it is theirs, the first process has it too, and
/// did not add it by itself.
fn is_filtered_container() -> bool {
    const RUNTIMES: Filters = Filters {
        count: 1,
        may_gain_privileges: true,
    };
    let is_container = surely_exists("/.dockerenv") || surely_exists("/run/.containerenv");
    is_container && filters_of("/proc/1/status") == Some(RUNTIMES)
}

/// `None` if that cannot be told, as before Linux 5.9.
pub(super) fn filters_of(status_file: &str) -> Option<Filters> {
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
    let count = match field("Seccomp:") {
        None | Some("0") => 0,
        Some(_) => field("Seccomp_filters:")?.parse().ok()?,
    };
    Some(Filters {
        count,
        may_gain_privileges: field("NoNewPrivs:") == Some("0"),
    })
}

/// Whether every filter is one that is known to allow those calls: Proton's, and one of a sandbox.
pub(super) fn is_record_safe() -> bool {
    let Some(mut filters) = filters_of("/proc/thread-self/status") else {
        return false;
    };
    if filters.count > 0 && is_proton() {
        // Proton is also what gave up the privileges.
        filters.count -= 1;
        filters.may_gain_privileges = true;
    }
    match filters.count {
        0 => true,
        1 => {
            surely_exists("/.flatpak-info")
                || (filters.may_gain_privileges && is_filtered_container())
        }
        _ => false,
    }
}

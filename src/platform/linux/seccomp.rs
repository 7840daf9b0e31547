//! Tells whether a seccomp filter might kill the program for the calls that make the record.
//!
//! It only reads files, as the layer has always done. To ask the kernel with prctl could itself be fatal.

use std::fs::File;
use std::io::Read;

use super::files::attribute;

/// The seccomp filters of a thread.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Filters {
    pub count: u32,
    /// A program must give up gaining privileges before it may add a filter. A container's runtime need not.
    may_gain_privileges: bool,
}

/// Sandboxes whose one filter allows those calls. A second filter is the program's own.
const TOLERANT_SANDBOXES: [fn(Filters) -> bool; 3] = [is_flatpaks, is_containers, is_snaps];

/// A filter may fail this call too, which shows nothing.
fn surely_exists(path: &str) -> bool {
    rustix::fs::stat(path).is_ok()
}

fn is_flatpaks(_: Filters) -> bool {
    surely_exists("/.flatpak-info")
}

/// Docker and Podman can run without their filter. If it is theirs, the first process has it too, and
/// did not add it by itself.
fn is_containers(filters: Filters) -> bool {
    let is_container = surely_exists("/.dockerenv") || surely_exists("/run/.containerenv");
    is_container && filters.may_gain_privileges && filters_of("/proc/1/status") == Some(filters)
}

/// A snap in classic confinement has no filter of snapd's, and is not in enforcing mode.
fn is_snaps(_: Filters) -> bool {
    let is_confined = |label: String| label.starts_with("snap.") && label.ends_with("(enforce)");
    attribute("/proc/self/attr/current").is_some_and(is_confined)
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

pub(super) fn is_record_safe() -> bool {
    let Some(filters) = filters_of("/proc/thread-self/status") else {
        return false;
    };
    match filters.count {
        0 => true,
        1 => TOLERANT_SANDBOXES.iter().any(|is_its| is_its(filters)),
        _ => false,
    }
}

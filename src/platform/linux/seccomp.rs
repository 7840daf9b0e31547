//! Tells whether a seccomp filter might kill the program for the calls that make the record.
//!
//! It only reads files, as the layer has always done. To ask the kernel with prctl could itself be fatal.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::files::{attribute, is_absent};

/// Sandboxes whose own filter allows those calls. Each is given how many filters the thread has, since
/// one more than the sandbox's is the program's own.
const TOLERANT_SANDBOXES: [fn(u32) -> bool; 3] = [is_flatpaks, is_containers, is_snaps];

fn exists(path: &str) -> bool {
    !is_absent(Path::new(path))
}

fn is_flatpaks(filters: u32) -> bool {
    filters == 1 && exists("/.flatpak-info")
}

/// Docker and Podman can run without their filter. If it is theirs, the first process has it too.
fn is_containers(filters: u32) -> bool {
    let is_container = exists("/.dockerenv") || exists("/run/.containerenv");
    filters == 1 && is_container && filters_of("/proc/1/status") == Some(1)
}

/// A snap in classic confinement has no filter of snapd's, and is not in enforcing mode.
fn is_snaps(filters: u32) -> bool {
    let is_confined = |label: String| label.starts_with("snap.") && label.ends_with("(enforce)");
    filters == 1 && attribute("/proc/self/attr/current").is_some_and(is_confined)
}

/// `None` if that cannot be told, as before Linux 5.9.
pub(super) fn filters_of(status_file: &str) -> Option<u32> {
    let mut status = Vec::with_capacity(4096);
    File::open(status_file)
        .ok()?
        .take(1 << 20)
        .read_to_end(&mut status)
        .ok()?;
    let status = String::from_utf8_lossy(&status);
    let field = |name: &str| {
        status
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix(name))
            .map(str::trim)
    };
    match field("Seccomp:") {
        None | Some("0") => Some(0),
        Some(_) => field("Seccomp_filters:")?.parse().ok(),
    }
}

pub(super) fn is_record_safe() -> bool {
    match filters_of("/proc/thread-self/status") {
        Some(0) => true,
        Some(filters) => TOLERANT_SANDBOXES.iter().any(|is_its| is_its(filters)),
        None => false,
    }
}

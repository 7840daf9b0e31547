//! Programs among the libraries of Debian 13's newest Mesa, which has real drivers for GPUs.

use std::env::consts::ARCH;

use super::*;

pub fn has_new_mesa() -> bool {
    has_namespaces() && has(rig("new-mesa"))
}

/// The arguments with which `unshare` starts a command among those libraries.
/// Only the command gets the variables, since nothing before it could load what LD_PRELOAD names.
pub fn among_new_mesa(variables: &[&str], command: &[&str]) -> Vec<String> {
    let libraries = format!("usr/lib/{ARCH}-linux-gnu");
    let mount = format!(
        "mount -n --bind {} /{libraries}",
        rig("new-mesa").join(&libraries).display()
    );
    let script = format!("{mount}; exec env \"$@\"");
    let shell = [unshare_flag(), "sh", "-ec", &script, "sh"];
    let words = [&shell, variables, command].concat();
    words.into_iter().map(str::to_owned).collect()
}

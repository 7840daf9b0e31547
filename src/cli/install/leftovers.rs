//! The temporary files of an install that was killed.

use std::path::{Path, PathBuf};

use crate::files;
use crate::install::location::Location;
use crate::install::payload::{all_library_paths, all_manifest_paths};
use crate::install::receipt::Receipt;

/// Every file that an install may have begun to write. Only a receipt knows of a `--libdir`, and a
/// killed install's receipt may itself be a leftover.
fn destinations(location: &Location) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for root in location.priority_root.iter().chain([&location.root]) {
        for (manifest, _) in all_manifest_paths(root) {
            paths.push(location.on_disk(&manifest));
        }
    }
    let libdir = location.on_disk(&location.libdir);
    paths.extend(all_library_paths(&libdir));

    let mut receipts = files::leftovers(&libdir);
    receipts.extend(location.receipt_path());
    for receipt in receipts.iter().filter_map(|path| Receipt::read(path)) {
        paths.extend(receipt.paths().map(Path::to_owned));
    }
    paths
}

/// The caller holds the location's lock, so no live install is writing them.
pub fn leftovers_at(location: &Location) -> Vec<PathBuf> {
    files::leftovers_beside(&destinations(location))
}

//! Finds what has happened to an install's libraries since they were written.

use std::fs::File;
use std::path::Path;

use vkpick::system::platform::tooling;

use super::flatpak::Flatpak;
use super::location::Location;
use super::payload::as_the_linker_reads;
use super::receipt::Receipt;
use crate::diagnostic::{Diagnostic, Kind};
use crate::manifests::Manifest;

pub const BOTH_LAYERS: &str = "the x86-64 .deb, tarball and zip carry both layers";

pub fn how_to_reinstall(manifest: &Manifest) -> &'static str {
    if Location::live(true).is_ok_and(|system| manifest.path.starts_with(system.root)) {
        "reinstall its package, or run `vkpick install --system` as an administrator, with the flags that it had"
    } else {
        "run `vkpick install` with the flags that it had"
    }
}

/// It is empty for a package's library.
fn receipt_for(library: &Path) -> Receipt {
    let live = [false, true].into_iter().flat_map(Location::live);
    let locations = live.chain(Flatpak::all().into_iter().map(Location::inside));
    let mut receipts = locations.filter_map(|location| location.receipt());
    let own = receipts.find(|receipt| receipt.lists(library));
    own.unwrap_or_default()
}

fn defect(library: &Path, receipt: &Receipt) -> Option<String> {
    if let Err(error) = File::open(library) {
        return Some(format!("cannot be read: {error}"));
    }
    if tooling::bitness(library).is_none() {
        return Some("is damaged".to_owned());
    }
    // A link leads to another file of the receipt, or to a build that someone has put in its place.
    let is_changed =
        receipt.lists(library) && !library.is_symlink() && !receipt.vouches_for(library);
    is_changed.then(|| "is damaged: it fails the checksum in its receipt".to_owned())
}

/// Names the first library or link that is missing or damaged.
pub fn damage(manifest: &Manifest) -> Option<Diagnostic> {
    // A distribution may name the library and leave its place to the dynamic linker.
    let named = manifest.library().filter(|library| library.is_absolute())?;
    let named = as_the_linker_reads(&named);
    let receipt = receipt_for(&named);
    let written = receipt
        .paths()
        .filter(|path| path.ends_with(tooling::LIBRARY_NAME));
    for library in written.chain([&*named]) {
        if let Some(defect) = defect(library, &receipt) {
            let cause = format!("the layer's library {} {defect}", library.display());
            return Some(
                Kind::StaleInstall
                    .problem(cause)
                    .cure(how_to_reinstall(manifest)),
            );
        }
    }
    None
}

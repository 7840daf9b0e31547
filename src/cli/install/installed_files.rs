//! Which of the files at an install's location are ours.

use std::path::{Path, PathBuf};

use vkpick::LAYER_NAME;
use vkpick::system::platform::tooling;

use super::location::{Location, is_taken};
use super::payload::{all_library_paths, files_behind};
use super::receipt::Receipt;
use super::relocation::Relocation;
use crate::manifests::Manifest;

/// Every field that release 0.1.0 put in a manifest.
const FORMAT_1_FIELDS: [&str; 9] = [
    "name",
    "type",
    "library_path",
    "api_version",
    "implementation_version",
    "description",
    "disable_environment",
    "library_arch",
    "enable_environment",
];

/// The files that are at a location now, with their paths on disk.
#[derive(Default)]
pub struct InstalledFiles {
    pub receipt: Receipt,
    /// Manifests first, so that none is ever left naming a missing library.
    pub ours: Vec<PathBuf>,
    /// Manifests with our file names that a package or the user wrote or changed.
    pub theirs: Vec<PathBuf>,
    /// Libraries that manifests of ours name, but that nothing shows we wrote.
    pub unproven: Vec<PathBuf>,
}

impl InstalledFiles {
    pub fn at(location: &Location) -> Self {
        let mut receipt = location.receipt().unwrap_or_default();
        let relocation = Relocation::of(location, &receipt);
        if let Some(relocation) = &relocation {
            receipt = receipt.moved(|path| relocation.follow(path));
        }
        let mut installed = Self {
            receipt,
            ..Self::default()
        };
        installed.add_manifests(location);
        installed.add_libraries(location, relocation.as_ref());
        installed
    }

    fn add_manifests(&mut self, location: &Location) {
        let mut manifests = location.manifests_in(&location.root);
        if let Some(priority_root) = &location.priority_root {
            let found = location.manifests_in(priority_root);
            manifests.extend(found.into_iter().filter(|path| self.receipt.lists(path)));
        }
        for path in manifests {
            let is_ours = if self.receipt.lists(&path) {
                self.receipt.vouches_for(&path)
            } else {
                is_unreceipted_install(location, &path)
            };
            if is_ours {
                self.ours.push(path);
            } else {
                self.theirs.push(path);
            }
        }
    }

    fn add_libraries(&mut self, location: &Location, relocation: Option<&Relocation>) {
        let mut named = libraries_named_by(location, &self.ours);
        if let Some(relocation) = relocation {
            // What stayed behind is the original's, unless that is gone.
            let follow = |library: PathBuf| match relocation.follow(&library) {
                None if !relocation.is_a_copy() => Some(library),
                moved => moved,
            };
            named = named.into_iter().filter_map(follow).collect();
        }
        let still_needed = libraries_named_by(location, &self.theirs);
        let listed = self
            .receipt
            .paths()
            .filter(|path| path.ends_with(tooling::LIBRARY_NAME))
            .map(Path::to_owned);
        // In our own directory a library may have been stripped or damaged since, and is still ours.
        let usual = all_library_paths(&location.on_disk(&location.libdir));

        for library in named.into_iter().chain(listed) {
            if !is_taken(&library) || still_needed.contains(&library) {
                continue;
            }
            let is_ours = usual.contains(&library) || self.receipt.vouches_for(&library);
            let list = if is_ours {
                &mut self.ours
            } else {
                &mut self.unproven
            };
            if !list.contains(&library) {
                list.push(library);
            }
        }
    }
}

fn libraries_named_by(location: &Location, manifests: &[PathBuf]) -> Vec<PathBuf> {
    manifests
        .iter()
        .flat_map(|path| Manifest::read(path))
        .filter_map(|manifest| manifest.library())
        .flat_map(files_behind)
        .map(|library| location.on_disk(&library))
        .collect()
}

/// Whether a manifest that no receipt lists is ours all the same: one that we staged, or one of
/// release 0.1.0, which wrote no receipts.
fn is_unreceipted_install(location: &Location, path: &Path) -> bool {
    let [manifest] = &Manifest::read(path)[..] else {
        return false;
    };
    if manifest.name() != LAYER_NAME || manifest.path.is_symlink() {
        return false;
    }
    // Only there may a package have put it.
    if location.is_live_system() {
        return is_format_1(manifest) && !names_packaged_library(manifest);
    }
    true
}

fn is_format_1(manifest: &Manifest) -> bool {
    manifest
        .field_names
        .iter()
        .all(|field| FORMAT_1_FIELDS.contains(&field.as_str()))
}

fn names_packaged_library(manifest: &Manifest) -> bool {
    manifest
        .library()
        .is_none_or(|library| !library.is_absolute() || tooling::belongs_to_packages(&library))
}

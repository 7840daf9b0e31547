//! Receipts and manifests hold absolute paths. In a home that was copied or moved, those lead into the
//! original, so they are read as the same places in this one.

use std::path::{Path, PathBuf};

use vkpick::system::platform::{self, tooling};

use super::location::{Location, is_taken};
use super::payload::all_manifest_paths;
use super::receipt::Receipt;

pub struct Relocation {
    from: PathBuf,
    to: PathBuf,
}

/// The part of `path` before `tail`.
fn without_tail<'a>(path: &'a Path, tail: &Path) -> Option<&'a Path> {
    let head = path.ancestors().nth(tail.components().count())?;
    path.ends_with(tail).then_some(head)
}

/// A link is not the file that it leads to.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let real_directory = |path: &Path| path.with_file_name("").canonicalize();
    match (real_directory(a), real_directory(b)) {
        (Ok(directory_a), Ok(directory_b)) => {
            directory_a == directory_b && a.file_name() == b.file_name()
        }
        _ => a == b,
    }
}

/// What `location.root` was when the install was made.
fn recorded_root(location: &Location, receipt: &Receipt) -> Option<PathBuf> {
    let own = location.libdir.join(tooling::LIBRARY_NAME);
    let library_tail = own.strip_prefix(&location.root).ok()?;
    // An install that is shown to Flatpaks has no manifest in its root.
    if let Some(priority_root) = &location.priority_root
        && location.manifests_in(&location.root).is_empty()
        && !location.manifests_in(priority_root).is_empty()
        && let Some(root) = receipt
            .paths()
            .find_map(|path| without_tail(path, library_tail))
    {
        return Some(root.to_owned());
    }
    let tails = all_manifest_paths(Path::new(""));
    let root_of = |path| tails.iter().find_map(|(tail, _)| without_tail(path, tail));
    if let Some(root) = receipt.paths().find_map(root_of) {
        // A Flatpak's manifest lies in a directory beside its root.
        return Some(match location.flatpak {
            Some(_) => root.with_file_name(location.root.file_name()?),
            None => root.to_owned(),
        });
    }
    // Release 0.1.0 wrote no receipt.
    let named = location.manifests().first()?.library()?;
    let root = without_tail(&named, library_tail)?;
    is_taken(&own).then(|| root.to_owned())
}

impl Relocation {
    /// `None` if the install is where it was made.
    pub fn of(location: &Location, receipt: &Receipt) -> Option<Self> {
        if location.is_system || location.destdir.is_some() {
            return None;
        }
        let (old_root, root) = (recorded_root(location, receipt)?, &location.root);
        if is_same_file(&old_root.join("vkpick"), &root.join("vkpick")) {
            return None;
        }
        let home = PathBuf::from(platform::expand_home("~/"));
        let in_home = root.strip_prefix(&home).ok();
        let (from, to) = match in_home.and_then(|tail| without_tail(&old_root, tail)) {
            Some(old_home) => (old_home.to_owned(), home),
            None => (old_root, root.clone()),
        };
        Some(Self { from, to })
    }

    /// `None` for a file that did not come along, such as one in a `--libdir` outside the home.
    pub fn follow(&self, path: &Path) -> Option<PathBuf> {
        let Ok(tail) = path.strip_prefix(&self.from) else {
            return path.starts_with(&self.to).then(|| path.to_owned());
        };
        let moved = self.to.join(tail);
        (!is_same_file(path, &moved)).then_some(moved)
    }

    pub fn is_a_copy(&self) -> bool {
        self.from.exists()
    }
}

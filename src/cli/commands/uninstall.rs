//! `vkpick uninstall`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use vkpick::system::platform::tooling;

use crate::args::ScopeArgs;
use crate::diagnostic::Kind;
use crate::install::cache;
use crate::install::installed_files::{self, InstalledFiles};
use crate::install::location::{Location, NOT_OURS, left, with_advice};
use crate::install::receipt::Receipt;
use crate::output::{self, Page};

/// Gives the manifests that had to stay.
fn remove_install(location: &Location, page: &mut Page) -> Result<Vec<PathBuf>> {
    let _lock = tooling::lock_directory(&location.on_disk(&location.root));
    let InstalledFiles {
        ours,
        theirs,
        unproven,
        ..
    } = InstalledFiles::at(location);
    let mut files = ours.clone();
    files.extend(installed_files::leftovers_at(location));
    // It goes last, and stays while it may still tell a changed manifest from an old install's.
    if theirs.is_empty()
        && let Some(receipt) = location.receipt_path()
        && Receipt::read(&receipt).is_some()
    {
        files.push(receipt);
    }
    for file in &files {
        location.remove(file)?;
        page.line(&format!("removed {}", file.display()));
    }
    location.register(&[])?;
    for library in &unproven {
        page.line(&left(library));
    }
    if ours.is_empty() && theirs.is_empty() {
        page.line(nothing_to_remove(location));
    }
    Ok(theirs)
}

fn nothing_to_remove(location: &Location) -> &'static str {
    if location.is_system {
        "There is no system install."
    } else if location.flatpak.is_some() {
        "There is no install in that application."
    } else {
        "There is no install for this user; for the system's, add --system."
    }
}

pub fn uninstall(scope: &ScopeArgs) -> Result<ExitCode> {
    let location = Location::new(scope)?;
    let mut page = Page::default();
    let theirs =
        remove_install(&location, &mut page).map_err(|error| with_advice(&location, error))?;
    if let Some(flatpak) = &location.flatpak {
        flatpak.set_grant(false, &mut page)?;
    }
    if location.is_live() {
        for directory in cache::clear() {
            page.line(&format!("removed the cache in {}", directory.display()));
        }
    }
    page.print()?;
    for path in &theirs {
        output::warn(&Kind::FileKept.problem(format!("left {}: {NOT_OURS}", path.display())));
    }
    Ok(output::exit_code(theirs.is_empty()))
}

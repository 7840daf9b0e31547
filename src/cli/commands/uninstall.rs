//! `vkpick uninstall`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use vkpick::system::platform::tooling;

use crate::args::ScopeArgs;
use crate::diagnostic::Kind;
use crate::install::cache;
use crate::install::flatpak::Flatpak;
use crate::install::installed_files::InstalledFiles;
use crate::install::location::{Location, NOT_OURS, left, with_advice};
use crate::output::{self, Page};

#[derive(Default)]
struct Removal {
    page: Page,
    has_found_an_install: bool,
    /// The manifests that had to stay.
    theirs: Vec<PathBuf>,
}

impl Removal {
    /// What shows that the rest is ours goes last, so that a second run can finish a killed one.
    fn remove_install(&mut self, location: &Location, is_named: bool) -> Result<()> {
        let _lock = tooling::lock_directory(&location.on_disk(&location.root));
        let installed = InstalledFiles::at(location);
        let receipt = location.receipt().and(location.receipt_path());
        let is_there = receipt.is_some() || !installed.ours.is_empty();
        self.has_found_an_install |= is_there || !installed.theirs.is_empty();

        let mut files = installed.ours;
        // Without a receipt, only a manifest shows which library is ours.
        if receipt.is_none() {
            files.reverse();
        }
        for file in &files {
            self.remove_file(location, file)?;
        }
        location.register(&[])?;
        if let Some(flatpak) = &location.flatpak
            && (is_there || is_named)
            && installed.theirs.is_empty()
        {
            flatpak.set_grant(false, &mut self.page)?;
        }
        for file in installed.receipt.paths() {
            location.remove_empty_directories(file);
        }
        match receipt {
            // It stays while it may still tell a changed manifest from an old install's.
            Some(receipt) if installed.theirs.is_empty() => self.remove_file(location, &receipt)?,
            _ => _ = std::fs::remove_dir(location.on_disk(&location.libdir)),
        }
        for library in &installed.unproven {
            self.page.line(&left(library));
        }
        self.theirs.extend(installed.theirs);
        Ok(())
    }

    fn remove_file(&mut self, location: &Location, file: &Path) -> Result<()> {
        location.remove(file)?;
        self.page.line(&format!("removed {}", file.display()));
        Ok(())
    }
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
    let mut removal = Removal::default();
    removal
        .remove_install(&location, true)
        .map_err(|error| with_advice(&location, error))?;
    if location.is_live() {
        for directory in cache::clear() {
            let line = format!("removed the cache in {}", directory.display());
            removal.page.line(&line);
        }
    }
    if location.is_live() && !location.is_system {
        for flatpak in Flatpak::all() {
            removal.page.flush();
            removal.remove_install(&Location::inside(flatpak), false)?;
        }
    }
    if !removal.has_found_an_install {
        removal.page.line(nothing_to_remove(&location));
    }
    removal.page.print()?;
    for path in &removal.theirs {
        output::warn(&Kind::FileKept.problem(format!("left {}: {NOT_OURS}", path.display())));
    }
    Ok(output::exit_code(removal.theirs.is_empty()))
}

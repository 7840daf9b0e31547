//! Removes installs, and notes what had to stay.

use std::path::{Path, PathBuf};

use anyhow::Result;
use vkpick::system::platform::tooling;

use super::installed_files::InstalledFiles;
use super::location::{Location, NOT_OURS, left};
use crate::diagnostic::Kind;
use crate::output::{self, Page};

#[derive(Default)]
pub struct Removal {
    pub page: Page,
    pub has_found_an_install: bool,
    /// The manifests that had to stay.
    pub theirs: Vec<PathBuf>,
}

impl Removal {
    /// What shows that the rest is ours goes last, so that a second run can finish a killed one.
    pub fn remove_install(&mut self, location: &Location, is_named: bool) -> Result<()> {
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
            flatpak.withdraw_grants(&mut self.page)?;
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

    pub fn warn_of_kept_files(&self) {
        for path in &self.theirs {
            output::warn(&Kind::FileKept.problem(format!("left {}: {NOT_OURS}", path.display())));
        }
    }

    fn remove_file(&mut self, location: &Location, file: &Path) -> Result<()> {
        location.remove(file)?;
        self.page.line(&format!("removed {}", file.display()));
        Ok(())
    }
}

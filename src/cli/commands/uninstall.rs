//! `vkpick uninstall`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use vkpick::platform::tooling;

use crate::args::ScopeArgs;
use crate::install::cache;
use crate::install::location::{Holdings, Location};
use crate::install::messages::{NOT_OURS, left, with_advice};
use crate::install::receipt::Receipt;
use crate::output::{self, Page};

/// Gives the manifests that had to stay.
fn remove_install(location: &Location, page: &mut Page) -> Result<Vec<PathBuf>> {
    let _lock = tooling::lock_folder(&location.on_disk(&location.root));
    let Holdings {
        ours,
        foreign,
        unproven,
        ..
    } = location.holdings();
    // It goes last, and stays while it may still tell a changed manifest from an old install's.
    let receipt = location
        .receipt_path()
        .filter(|path| foreign.is_empty() && Receipt::read(path).is_some());
    for file in ours.iter().chain(&receipt) {
        location.remove(file)?;
        page.line(&format!("removed {}", file.display()));
    }
    location.register(&[])?;
    unproven.iter().for_each(|path| page.line(&left(path)));
    if ours.is_empty() && foreign.is_empty() {
        page.line(match location.is_system {
            true => "There is no system install.",
            false if location.flatpak.is_some() => "There is no install in that application.",
            false => "There is no install for this user; for the system's, add --system.",
        });
    }
    Ok(foreign)
}

pub fn uninstall(scope: &ScopeArgs) -> Result<ExitCode> {
    let location = Location::new(scope)?;
    let mut page = Page::default();
    let foreign =
        remove_install(&location, &mut page).map_err(|error| with_advice(&location, error))?;
    location
        .flatpak
        .iter()
        .try_for_each(|flatpak| flatpak.set_grant(false, &mut page))?;
    if location.is_live() {
        cache::clear()
            .iter()
            .for_each(|folder| page.line(&format!("removed the cache in {}", folder.display())));
    }
    page.print()?;
    foreign
        .iter()
        .for_each(|path| output::warn(&format_args!("left {}: {NOT_OURS}", path.display())));
    Ok(if foreign.is_empty() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

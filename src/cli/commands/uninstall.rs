//! `vkpick uninstall`.

use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::args::ScopeArgs;
use crate::install::cache;
use crate::install::flatpak::{self, Flatpak};
use crate::install::location::{Location, with_advice};
use crate::install::removal::Removal;
use crate::output;

fn nothing_to_remove(scope: &ScopeArgs) -> &'static str {
    if scope.system {
        "There is no system install."
    } else if scope.is_for_all_flatpaks() {
        "There is no install in any Flatpak."
    } else if scope.flatpak.is_some() {
        "There is no install in that application."
    } else {
        "There is no install for this user; for the system's, add --system."
    }
}

pub fn uninstall(scope: &ScopeArgs) -> Result<ExitCode> {
    let location = Location::new(scope)?;
    let mut removal = Removal::default();
    let is_the_users = location.is_live() && !location.is_system;
    if flatpak::are_all_covered() {
        ensure!(
            location.flatpak.is_none(),
            "the layer is installed for all Flatpaks; `vkpick uninstall --flatpak all` ends that"
        );
        if is_the_users {
            flatpak::uncover_all(&mut removal.page)?;
            removal.has_found_an_install = true;
        }
    }
    if !scope.is_for_all_flatpaks() {
        removal
            .remove_install(&location, true)
            .map_err(|error| with_advice(&location, error))?;
    }
    if location.is_live() && !scope.is_for_all_flatpaks() {
        for directory in cache::clear() {
            let line = format!("removed the cache in {}", directory.display());
            removal.page.line(&line);
        }
    }
    if let Some(app) = &location.flatpak {
        app.clear_cache();
    }
    if is_the_users {
        for app in Flatpak::all() {
            removal.page.flush();
            app.clear_cache();
            removal.remove_install(&Location::inside(app), false)?;
        }
    }
    if !removal.has_found_an_install {
        removal.page.line(nothing_to_remove(scope));
    }
    removal.page.flush();
    removal.warn_of_kept_files();
    removal.page.print()?;
    Ok(output::exit_code(removal.theirs.is_empty()))
}

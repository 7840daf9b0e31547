//! Chooses the cards that stay closed for one instance, and has its drivers obey.

use super::stale_inventory;
use crate::core::device::ids::Pci;
use crate::core::env_vars::{DISABLE_DRIVERS, SELECT_DRIVERS};
use crate::core::policy::Key;
use crate::core::skip::cards::{Discovery, closed_cards};
use crate::core::skip::inventory::Icd;
use crate::core::text::{file_name, joined};
use crate::layer::setup::Setup;
use crate::system::manifests::loader_settings;
use crate::system::platform::{self, LoadedDriver, OWN};
use crate::system::skip::store::{self, InventoryStatus};
use crate::system::trial;

fn loaded(driver: &Icd) -> Option<LoadedDriver> {
    let mut manifests = driver.manifests.iter();
    manifests.find_map(|manifest| LoadedDriver::named(file_name(&manifest.names)))
}

/// Call it once the instance is made, and its drivers are loaded.
pub fn choose(setup: &Setup) -> Vec<Pci> {
    let policy = &setup.policy;
    if !policy.skip_drivers
        || !platform::CAN_SKIP_DRIVERS
        || platform::is_privileged()
        // A trial must show the hidden devices too.
        || trial::is_running()
        // The rules may then mean other devices than they do in the inventory.
        || setup.config.has_old_loader
        || loader_settings(&OWN).next().is_some()
    {
        return Vec::new();
    }
    // What these have left out shows in the libraries that are loaded.
    let mut environment = OWN.clone();
    environment.unset(SELECT_DRIVERS);
    if policy.is_set_by_flag(Key::SkipDrivers) {
        environment.unset(DISABLE_DRIVERS);
    }
    let status = store::status(&environment);
    let InventoryStatus::Fresh(inventory) = status else {
        if environment == OWN {
            stale_inventory::keep(status);
        }
        return Vec::new();
    };
    let libraries: Vec<Option<LoadedDriver>> = inventory.drivers.iter().map(loaded).collect();
    let discoveries = libraries.iter().map(|library| match library {
        None => Discovery::NotLoaded,
        Some(library) if library.asks_libdrm() => Discovery::Libdrm,
        Some(_) => Discovery::Other,
    });
    let drivers: Vec<(Discovery, &Icd)> = discoveries.zip(&inventory.drivers).collect();
    let cards = closed_cards(policy, &drivers);
    if cards.is_empty() || !libraries.iter().flatten().all(LoadedDriver::redirect) {
        return Vec::new();
    }
    let addresses = joined(&cards, ", ");
    setup
        .log
        .info(format_args!("Mesa's drivers do not open {addresses}"));
    cards
}

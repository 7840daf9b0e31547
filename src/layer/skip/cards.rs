//! Chooses the cards that stay closed for one instance, and has its drivers obey.

use wildmatch::WildMatch;

use super::{loss, stale_inventory};
use crate::core::device::ids::Pci;
use crate::core::env_vars::{DISABLE_DRIVERS, SELECT_DRIVERS};
use crate::core::plan::InstanceConfig;
use crate::core::policy::{Key, Policy};
use crate::core::skip::cards::{Discovery, closed_cards};
use crate::core::skip::inventory::Icd;
use crate::core::text::{file_name, joined};
use crate::system::log::Log;
use crate::system::manifests::loader_settings;
use crate::system::platform::{self, LoadedDriver, OWN};
use crate::system::skip::store::{self, InventoryStatus};
use crate::system::trial;

/// Whether a filter of the loader's names one of the driver's manifests; `None` if it is not set.
fn is_named_in(filter: Option<String>, driver: &Icd) -> Option<bool> {
    let filter = filter.filter(|globs| !globs.is_empty())?;
    let mut globs = filter.split(',').map(WildMatch::new_case_insensitive);
    Some(globs.any(|glob| driver.names().any(|name| glob.matches(&name))))
}

/// The library may be there for OpenGL or for another instance, so the loader's filters count too.
fn loaded(driver: &Icd) -> Option<LoadedDriver> {
    let disabled = loss::skipped_drivers().map(str::to_owned);
    let is_disabled = is_named_in(disabled.or(OWN.get(DISABLE_DRIVERS)), driver) == Some(true);
    if !is_named_in(OWN.get(SELECT_DRIVERS), driver).unwrap_or(!is_disabled) {
        return None;
    }
    let mut manifests = driver.manifests.iter();
    manifests.find_map(|manifest| LoadedDriver::named(file_name(&manifest.names)))
}

/// Under another `LD_LIBRARY_PATH`, a library of the same name may give other devices.
fn is_as_inspected(library: &LoadedDriver, driver: &Icd) -> bool {
    let stamp = platform::stamp(library.path());
    let mut inspected = driver.manifests.iter().map(|it| it.library.as_ref());
    driver.devices().is_empty() || inspected.any(|it| it.is_none_or(|it| it.stamp == stamp))
}

/// Call it once the instance is made, and its drivers are loaded.
pub fn choose(policy: &Policy, config: &InstanceConfig, log: &Log) -> Vec<Pci> {
    if !policy.skip_drivers
        || !platform::CAN_SKIP_DRIVERS
        || platform::is_privileged()
        // A trial must show the hidden devices too.
        || trial::is_running()
        // The rules may then mean other devices than they do in the inventory.
        || config.has_old_loader
        || config.enables("VK_LUNARG_direct_driver_loading")
        || loader_settings(&OWN).next().is_some()
    {
        return Vec::new();
    }
    // These only leave drivers out, which `loaded` allows for.
    let mut environment = OWN.clone();
    environment.unset(SELECT_DRIVERS);
    if policy.is_set_by_flag(Key::SkipDrivers) {
        environment.unset(DISABLE_DRIVERS);
    }
    let status = store::status(&environment);
    if environment == OWN {
        stale_inventory::keep(&status);
    }
    let InventoryStatus::Fresh(inventory) = status else {
        return Vec::new();
    };
    let (mut libraries, mut discoveries) = (Vec::new(), Vec::new());
    for driver in &inventory.drivers {
        let library = loaded(driver);
        let discovery = match &library {
            None => Discovery::NotLoaded,
            Some(library) if !is_as_inspected(library, driver) => return Vec::new(),
            Some(library) if library.asks_libdrm() => Discovery::Libdrm,
            Some(_) => Discovery::Other,
        };
        discoveries.push(discovery);
        libraries.extend(library);
    }
    let cards = closed_cards(policy, &inventory, &discoveries);
    if cards.is_empty() || !libraries.iter().all(LoadedDriver::redirect) {
        return Vec::new();
    }
    loss::note_closed_card();
    let addresses = joined(&cards, ", ");
    log.info(format_args!("Mesa's drivers do not open {addresses}"));
    cards
}

//! Takes the inventory: the record of which driver gives which devices.
//!
//! The layer needs it for `skip_drivers`, but cannot make it, since that means loading every driver.
//! So the command loads each one in a process of its own, then all of them together as a check, and
//! saves the result in the cache. A saved inventory is used again while it is fresh.
//!
//! For example, these manifests give three drivers:
//!
//! ```text
//! intel_icd.x86_64.json   lists one GPU          IcdStatus::Devices
//! intel_icd.i686.json     cannot be loaded here  joins its 64-bit build above
//! radeon_icd.json         crashes                IcdStatus::Broken
//! old_icd.json            its library is gone    IcdStatus::Unknown
//! ```
//!
//! The check then loads all but radeon, and must find exactly the Intel GPU.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::{Key, Sources};
use vkpick::core::skip::inventory::{self, Icd, IcdStatus, Inventory};
use vkpick::system::manifests::DRIVERS;
use vkpick::system::platform::{self, tooling};
use vkpick::system::skip::format;
use vkpick::system::skip::store::{self, InventoryStatus, stamped};

use super::{Enumeration, ProbeError, Prober};
use crate::diagnostic::Kind;
use crate::manifests::{self, Manifest};
use crate::{files, output};

/// What distributions add to the names of a driver's two manifests.
const SIZE_MARKS: [&str; 6] = [".x86_64", ".i686", ".i386", ".i586", "64", "32"];

/// The inventory's entry for a manifest and its library, stamped so that a change to either shows.
fn entry_for(manifest: &Manifest, library: Option<PathBuf>) -> inventory::IcdManifest {
    inventory::IcdManifest {
        file: stamped(&manifest.path),
        names: manifest.library_path.clone().unwrap_or_default(),
        library: library.as_deref().map(stamped),
    }
}

/// The 32-bit build of the library that a manifest names, if there is one.
fn library_for_32_bits(manifest: &Manifest) -> Option<PathBuf> {
    tooling::build_for_32_bits(manifest.library_path.as_deref()?)
}

/// A manifest's path without its mark of bitness, which is the same for both builds.
fn unmarked(path: &str) -> Option<&str> {
    let stem = path.strip_suffix(".json")?;
    let without_mark = SIZE_MARKS.iter().find_map(|mark| stem.strip_suffix(mark));
    Some(without_mark.unwrap_or(stem))
}

/// We cannot load a build of the other bitness, so we take it to have the devices of the other build.
fn add_other_bitness(drivers: &mut Vec<Icd>, manifest: &Manifest) {
    let library = library_for_32_bits(manifest).or(manifest.library());
    let entry = entry_for(manifest, library);
    for driver in drivers.iter_mut() {
        if unmarked(&driver.manifests[0].file.path) == unmarked(&entry.file.path) {
            driver.manifests.push(entry);
            return;
        }
    }
    drivers.push(Icd {
        manifests: vec![entry],
        outcome: IcdStatus::Unknown("it is for programs of another bitness".to_owned()),
    });
}

/// The manifests' file names, for the drivers that crash or hang.
fn broken_names(drivers: &[Icd]) -> Vec<String> {
    drivers
        .iter()
        .filter(|driver| driver.is_broken())
        .flat_map(Icd::names)
        .collect()
}

/// Whether two lists hold the same devices, in any order. Which one drives a screen is ignored,
/// since that can change at any time.
fn same_devices<'a>(recorded: impl Iterator<Item = &'a DeviceInfo>, seen: &[DeviceInfo]) -> bool {
    let key = |device: &DeviceInfo| {
        (
            device.identity.clone(),
            device.pci(),
            device.memory,
            device.extensions.clone(),
        )
    };
    let recorded: Vec<_> = recorded.map(key).collect();
    let seen: Vec<_> = seen.iter().map(key).collect();
    recorded.iter().all(|device| seen.contains(device))
        && seen.iter().all(|device| recorded.contains(device))
}

fn has_idle_gpu(devices: &[DeviceInfo]) -> bool {
    !super::bus::gpus_without_device(devices).is_empty()
}

/// What the command has just learnt by loading all drivers together.
#[derive(Clone, Copy, PartialEq)]
enum Together {
    Lived,
    Died,
    Untried,
}

/// Whether a probe of all drivers, which found `seen`, bears the inventory out.
fn agrees_with_enumeration(saved: &Inventory, seen: &[DeviceInfo]) -> bool {
    // A driver that is still broken would have killed the probe, and a doubtful one gets another try.
    let has_failed = |driver: &Icd| driver.is_broken() || driver.fails_only_alone();
    !saved.drivers.iter().any(has_failed)
        && same_devices(saved.devices(), seen)
        && saved.has_idle_gpu == has_idle_gpu(seen)
}

impl Prober {
    /// Loads one driver alone. Gives where its library was found, and what came of it.
    fn try_driver(&self, manifest: &Manifest) -> Result<(Option<PathBuf>, IcdStatus)> {
        if manifest.is_portability_driver {
            let why = "only programs that ask for it get it";
            return Ok((None, IcdStatus::Unknown(why.to_owned())));
        }
        match self.one_driver(manifest) {
            Ok(enumeration) => Ok((enumeration.library, IcdStatus::Devices(enumeration.devices))),
            Err(ProbeError::BadLibrary(cause)) => Ok((None, IcdStatus::Unknown(cause))),
            Err(failure @ ProbeError::NotADriver) => {
                Ok((None, IcdStatus::Unknown(failure.to_string())))
            }
            Err(ProbeError::Died(what)) => {
                Ok((self.locate_library(manifest), IcdStatus::Broken(what)))
            }
            Err(failure) => bail!("{}: {failure}", manifest.path.display()),
        }
    }

    fn inspect_driver(&self, manifest: &Manifest) -> Result<Icd> {
        let (library, outcome) = self.try_driver(manifest)?;
        let mut manifests = vec![entry_for(manifest, library.or_else(|| manifest.library()))];
        // A manifest with a bare library name serves both bitnesses.
        if let Some(library) = library_for_32_bits(manifest) {
            manifests.push(entry_for(manifest, Some(library)));
        }
        Ok(Icd { manifests, outcome })
    }

    fn inspect_all_drivers(&self) -> Result<Vec<Icd>> {
        let (native, others): (Vec<Manifest>, Vec<Manifest>) =
            manifests::find(&DRIVERS, &self.environment)
                .into_iter()
                .partition(Manifest::is_native);
        let mut drivers = Vec::new();
        for manifest in &native {
            drivers.push(self.inspect_driver(manifest)?);
        }
        for manifest in &others {
            add_other_bitness(&mut drivers, manifest);
        }
        Ok(drivers)
    }

    /// Whether a driver that died alone also kills a program that has the healthy drivers too.
    fn kills_programs(
        &self,
        driver: &Icd,
        mut candidates: Vec<String>,
        together: Together,
    ) -> bool {
        candidates.retain(|candidate| driver.names().all(|name| name != *candidate));
        match together {
            Together::Lived => false,
            Together::Died if candidates.is_empty() => true,
            _ => self.without_drivers(None, &candidates).is_err(),
        }
    }

    /// One failed inspection must not take a working GPU from every program.
    fn confirm_broken_icds(&self, drivers: &mut [Icd], together: Together) {
        let candidates = broken_names(drivers);
        for driver in drivers {
            if let IcdStatus::Broken(what) = &driver.outcome
                && !self.kills_programs(driver, candidates.clone(), together)
            {
                output::warn(&Kind::BrokenDriver.problem(format!(
                "the driver {} {what} when it was inspected alone, but works beside the others; \
                 skip_drivers skips no working driver until `vkpick list` can inspect it",
                driver.manifests[0].file.path
            )));
                driver.outcome = IcdStatus::FailsOnlyAlone(what.clone());
            }
        }
    }

    /// Inspects every driver, and saves the result.
    fn take_anew(&self, known: Together) -> Result<Inventory> {
        let file = store::inventory_file(&self.environment).context("HOME is not set")?;
        // Inspecting is slow, so first make sure that the result can be saved. An old inventory stays if this one
        // fails. Where there is none, an empty one tells the layer that the command has tried.
        files::Batch::default().add(&files::NewFile::new(file.clone(), Vec::new()))?;
        if !file.exists() {
            files::replace(&file, &format::encode(&[]))?;
        }
        let machine = platform::machine_stamp();
        let mut drivers = self.inspect_all_drivers()?;
        self.confirm_broken_icds(&mut drivers, known);
        let together = self.without_drivers(None, &broken_names(&drivers))?;
        // Otherwise the loader has a driver that we did not find, or the drivers affect each other.
        ensure!(
            drivers.iter().any(Icd::fails_only_alone)
                || same_devices(drivers.iter().flat_map(Icd::devices), &together.devices),
            "the drivers give other devices one by one than together, as when a loader on LD_LIBRARY_PATH has drivers of its own, or a vendor's layer chooses among them"
        );
        let inventory = Inventory {
            loader: together.loader,
            bitness: usize::BITS,
            machine,
            has_idle_gpu: has_idle_gpu(&together.devices),
            drivers,
        };
        files::replace(&file, &store::content_with(&file, &inventory))?;
        Ok(inventory)
    }

    /// Whether a driver that could not be loaded for the inventory can be loaded now.
    fn has_become_loadable(&self, driver: &Icd) -> bool {
        if !matches!(driver.outcome, IcdStatus::Unknown(_)) {
            return false;
        }
        for manifest in Manifest::read_as(&DRIVERS, Path::new(&driver.manifests[0].file.path)) {
            if manifest.is_native()
                && let Ok((_, outcome)) = self.try_driver(&manifest)
                && !matches!(outcome, IcdStatus::Unknown(_))
            {
                return true;
            }
        }
        false
    }

    /// The saved inventory if it still holds, or else a new one. `seen` is what a probe of all drivers
    /// has just found, if the caller has one.
    pub fn inventory(&self, seen: Option<&[DeviceInfo]>) -> Result<Inventory> {
        let together = match seen {
            Some(_) => Together::Lived,
            None => Together::Untried,
        };
        let InventoryStatus::Fresh(saved) = store::status(&self.environment) else {
            return self.take_anew(together);
        };
        // A driver can recover though none of its files changed.
        let still_holds = match seen {
            Some(seen) => agrees_with_enumeration(&saved, seen),
            None => !saved
                .drivers
                .iter()
                .any(|icd| self.has_become_loadable(icd)),
        };
        if !still_holds {
            return self.take_anew(together);
        }
        if seen.is_some() && self.is_inventory_of_earlier_boot() {
            store::save_quietly(&self.environment, &saved);
        }
        Ok(saved)
    }

    /// Whether nothing has borne the saved inventory out since the machine started.
    pub fn is_inventory_of_earlier_boot(&self) -> bool {
        let written = || {
            store::inventory_file(&self.environment)?
                .metadata()
                .ok()?
                .modified()
                .ok()
        };
        written() < tooling::boot_time()
    }

    /// An inventory that names the broken drivers, for use after a probe has died.
    fn with_broken_drivers(&self) -> Option<Inventory> {
        let names_one = |inventory: &Inventory| !broken_names(&inventory.drivers).is_empty();
        if let InventoryStatus::Fresh(saved) = store::status(&self.environment)
            && names_one(&saved)
            && !saved
                .drivers
                .iter()
                .any(|icd| self.has_become_loadable(icd))
        {
            return Some(saved);
        }
        // A driver can also break though none of its files changed.
        self.take_anew(Together::Died).ok().filter(names_one)
    }

    /// The manifests' file names, for the drivers that have killed a probe.
    pub fn broken_drivers(&self) -> Vec<String> {
        self.with_broken_drivers()
            .map_or(Vec::new(), |inventory| broken_names(&inventory.drivers))
    }

    /// Adds the inventory to `all_devices`. If a driver has died, the devices are those of the others,
    /// provided that the policy skips it.
    pub fn with_inventory(
        &self,
        all_devices: Result<Enumeration, ProbeError>,
        skips_drivers: bool,
    ) -> Result<(Enumeration, Result<Inventory>)> {
        let failure = match all_devices {
            Ok(enumeration) => {
                // The inventory is taken with the newest Vulkan version. Another may show other facts.
                let comparable = self.api.is_none().then_some(&enumeration.devices[..]);
                let inventory = self.inventory(comparable);
                return Ok((enumeration, inventory));
            }
            Err(failure @ ProbeError::Died(_)) => failure,
            Err(failure) => return Err(failure.into()),
        };
        let Some(inventory) = self.with_broken_drivers() else {
            return Err(failure.into());
        };
        self.warn_of_faulty_layers();
        let broken = broken_names(&inventory.drivers);
        let names = broken.join(", ");
        if !skips_drivers {
            bail!(
                "{failure}, in the driver {names}; skip_drivers = true keeps it out of programs, and `vkpick doctor` says more"
            );
        }
        output::warn(&Kind::BrokenDriver.problem(format!(
            "{failure}, in the driver {names}, which is left out"
        )));
        Ok((self.without_drivers(self.api, &broken)?, Ok(inventory)))
    }

    /// Has the inventory ready, if the policy has a use for it.
    pub fn prepare_for_layer(&self, sources: &Sources) {
        let is_needed = platform::CAN_SKIP_DRIVERS && sources.mentions(Key::SkipDrivers);
        if !is_needed {
            return;
        }
        if let Err(error) = self.inventory(None) {
            output::warn(
                &Kind::SkipDrivers.problem(format!("skip_drivers cannot work: {error:#}")),
            );
        }
    }
}

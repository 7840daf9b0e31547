//! Inspects the drivers, each in a process of its own, for `skip_drivers`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use vkpick::device::{Device, Record};
use vkpick::loader::search::DRIVERS;
use vkpick::platform::{self, tooling};
use vkpick::policy::Key;
use vkpick::registry::Api;
use vkpick::settings;
use vkpick::skip::inventory::{self, Driver, Inventory, Outcome};
use vkpick::skip::store::{self, Knowledge, stamped};

use crate::files;
use crate::output;
use crate::survey::manifests::{self, Manifest};
use crate::survey::{self, Failure, Survey};

/// What distributions add to the names of a driver's two manifests.
const SIZE_MARKS: [&str; 6] = [".x86_64", ".i686", ".i386", ".i586", "64", "32"];

fn describe(manifest: &Manifest, library: Option<PathBuf>) -> inventory::Manifest {
    let names = manifest.library_path.clone().unwrap_or_default();
    inventory::Manifest {
        file: stamped(&manifest.path),
        names,
        library: library.as_deref().map(stamped),
    }
}

fn inspect(manifest: &Manifest) -> Result<Driver> {
    let (library, outcome) = match survey::one_driver(manifest) {
        _ if manifest.is_portability_driver => (
            None,
            Outcome::Unknown("only programs that ask for it get it".to_owned()),
        ),
        Ok(survey) => (survey.library, Outcome::Devices(survey.devices)),
        Err(Failure::BadLibrary(cause)) => (None, Outcome::Unknown(cause)),
        Err(Failure::Died(what)) => (survey::locate_library(manifest), Outcome::Broken(what)),
        Err(failure) => bail!("{}: {failure}", manifest.path.display()),
    };
    let described = describe(manifest, library.or_else(|| manifest.library()));
    let narrow =
        tooling::narrow_build_of(&described.names).map(|library| describe(manifest, Some(library)));
    Ok(Driver {
        manifests: [described].into_iter().chain(narrow).collect(),
        outcome,
    })
}

/// A manifest's path without its mark of word size.
fn family(path: &str) -> Option<&str> {
    let stem = path.strip_suffix(".json")?;
    Some(
        SIZE_MARKS
            .iter()
            .find_map(|mark| stem.strip_suffix(mark))
            .unwrap_or(stem),
    )
}

fn inspect_each() -> Result<Vec<Driver>> {
    let (native, narrow): (Vec<Manifest>, Vec<Manifest>) = manifests::find(&DRIVERS)
        .into_iter()
        .partition(Manifest::is_native);
    let mut drivers: Vec<Driver> = native.iter().map(inspect).collect::<Result<_>>()?;
    // We cannot load a 32-bit build, and take it to have the devices of its twin.
    for manifest in narrow {
        let library = manifest
            .library_path
            .as_deref()
            .and_then(tooling::narrow_build_of)
            .or(manifest.library());
        let described = describe(&manifest, library);
        match drivers
            .iter_mut()
            .find(|it| family(&it.manifests[0].file.path) == family(&described.file.path))
        {
            Some(twin) => twin.manifests.push(described),
            None => {
                let outcome =
                    Outcome::Unknown("it is for programs of another word size".to_owned());
                drivers.push(Driver {
                    manifests: vec![described],
                    outcome,
                });
            }
        }
    }
    Ok(drivers)
}

fn broken_names(drivers: &[Driver]) -> Vec<String> {
    drivers
        .iter()
        .filter(|driver| matches!(driver.outcome, Outcome::Broken(_)))
        .flat_map(Driver::names)
        .collect()
}

/// Whether two lists hold the same devices, wherever the screens are now.
fn agree<'a>(ours: impl Iterator<Item = &'a Record>, theirs: &[Record]) -> bool {
    let key = |it: &Record| {
        (
            it.identity.clone(),
            it.pci(),
            it.memory,
            it.extensions.clone(),
        )
    };
    let (ours, theirs): (Vec<_>, Vec<_>) =
        (ours.map(key).collect(), theirs.iter().map(key).collect());
    ours.iter().all(|it| theirs.contains(it)) && theirs.iter().all(|it| ours.contains(it))
}

fn take_inventory(file: &Path) -> Result<Inventory> {
    // Before the inspection, which is worth its time only if the result can be kept.
    files::replace(file, b"")?;
    let (machine, drivers) = (platform::machine_stamp(), inspect_each()?);
    let Survey {
        loader, devices, ..
    } = survey::without_drivers(None, &broken_names(&drivers))?;
    // Otherwise the loader has a driver that we did not find, or the drivers affect each other.
    ensure!(
        agree(drivers.iter().flat_map(Driver::devices), &devices),
        "the drivers give other devices one by one than together"
    );
    let has_idle_gpu = survey::bus::gpus_without_device(&devices).next().is_some();
    let inventory = Inventory {
        loader,
        word_size: usize::BITS,
        machine,
        has_idle_gpu,
        drivers,
    };
    files::replace(file, &inventory.encode())?;
    Ok(inventory)
}

/// The inventory, taken anew unless it is fresh. `seen` is what a survey has just found, if it did not fail.
/// A failure that has passed shows there, or in a second try.
pub fn inventory(seen: Option<&[Record]>) -> Result<Inventory> {
    let file = store::inventory_file().context("HOME is not set")?;
    let has_recovered = |driver: &Driver| match (&driver.outcome, seen) {
        (Outcome::Broken(_), Some(_)) => true,
        (Outcome::Unknown(_), None) => Manifest::read(driver.manifests[0].file.path.as_ref())
            .iter()
            .filter(|it| it.is_native())
            .any(|it| inspect(it).is_ok_and(|again| !matches!(again.outcome, Outcome::Unknown(_)))),
        _ => false,
    };
    match store::knowledge() {
        Knowledge::Fresh(known)
            if seen.is_none_or(|seen| agree(known.devices(), seen))
                && !known.drivers.iter().any(has_recovered) =>
        {
            Ok(known)
        }
        _ => take_inventory(&file),
    }
}

/// Has the inventory ready, if the policy has a use for it.
pub fn prepare_for_layer() {
    if platform::CAN_SKIP_DRIVERS && settings::load(&[]).mentions(Key::SkipDrivers) {
        inventory(None)
            .err()
            .iter()
            .for_each(|error| output::warn(&format_args!("skip_drivers cannot work: {error:#}")));
    }
}

/// Every device, and the inventory. If a driver dies, the devices are those of the others, provided that
/// the policy skips it.
pub fn survey_all(api: Option<Api>, skips_drivers: bool) -> Result<(Survey, Result<Inventory>)> {
    let failure = match survey::all_devices(api) {
        // Another version may see other facts than the inventory has.
        Ok(survey) => {
            return Ok((
                survey.clone(),
                inventory(api.is_none().then_some(&survey.devices)),
            ));
        }
        Err(failure @ Failure::Died(_)) => failure,
        Err(failure) => return Err(failure.into()),
    };
    let known = inventory(None)
        .ok()
        .filter(|known| !broken_names(&known.drivers).is_empty());
    let known = known.map_or_else(
        || take_inventory(&store::inventory_file().context("HOME is not set")?),
        Ok,
    );
    let broken = known
        .as_ref()
        .map(|known| broken_names(&known.drivers))
        .unwrap_or_default();
    let names = broken.join(", ");
    match (broken.is_empty(), skips_drivers) {
        (true, _) => Err(failure.into()),
        (false, false) => bail!(
            "{failure}, in the driver {names}; skip_drivers = true keeps it out of programs, and `vkpick doctor` says more"
        ),
        (false, true) => {
            output::warn(&format_args!(
                "{failure}, in the driver {names}, which is left out"
            ));
            Ok((survey::without_drivers(api, &broken)?, known))
        }
    }
}

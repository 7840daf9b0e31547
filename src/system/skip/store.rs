//! Keeps the inventory of drivers on disk, and tells whether it is still true.

use std::path::{Path, PathBuf};

use super::format;
use crate::core::device::DeviceInfo;
use crate::core::env_vars::DRIVER_VARIABLES;
use crate::core::skip::inventory::{IcdManifest, IcdStatus, Inventory, Stamped, gpus_in};
use crate::core::text::fingerprint;
use crate::system::manifests::DRIVERS;
use crate::system::platform::{self, Environment, Screens};

const MAX_FILE_MIB: u64 = 16;
/// The file holds an inventory for each of the last few sets of GPUs, since an external one comes and goes.
const MAX_SETS_OF_GPUS: usize = 4;

/// By host, since cluster nodes share a home. Each setting of the variables that steer drivers has its
/// own, so that one command with other variables does not end the skipping for the desktop.
pub fn inventory_file(environment: &Environment) -> Option<PathBuf> {
    let mut name = format!("drivers-{}", platform::host_name());
    let variables = driver_variables(environment);
    if !variables.is_empty() {
        name.push('-');
        name.push_str(&fingerprint(variables.as_bytes()));
    }
    Some(platform::cache_directory()?.join(name))
}

pub fn stamped(path: &Path) -> Stamped {
    Stamped {
        path: path.to_string_lossy().into_owned(),
        stamp: platform::stamp(path),
    }
}

fn driver_variables(environment: &Environment) -> String {
    let mut found: Vec<String> = DRIVER_VARIABLES
        .iter()
        .flat_map(|prefix| environment.starting_with(prefix))
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    found.sort_unstable();
    found.join("\n")
}

#[derive(Clone)]
pub enum InventoryStatus {
    Fresh(Inventory),
    /// A known driver or the machine has changed. The stamps are today's, and the devices are not.
    Stale(Inventory),
    /// Only the command can tell; this says why.
    Lacking(String),
    /// The command has never looked.
    Missing,
}

/// It starts no process and opens no GPU.
pub fn status(environment: &Environment) -> InventoryStatus {
    let Some(file) = inventory_file(environment).filter(|file| !platform::is_absent(file)) else {
        if driver_variables(environment).is_empty() {
            return InventoryStatus::Missing;
        }
        let why = "the drivers have not been inspected under these variables";
        return InventoryStatus::Lacking(why.to_owned());
    };
    let saved = read_all(&file);
    let machine = platform::machine_stamp();
    let of_these_gpus = saved
        .iter()
        .find(|known| gpus_in(&known.machine) == gpus_in(&machine));
    let Some(known) = of_these_gpus.or(saved.first()) else {
        let why = format!(
            "{} holds no inventory that this release can use",
            file.display()
        );
        return InventoryStatus::Lacking(why);
    };
    compare_with_today(environment, known, machine)
}

/// The newest comes first.
fn read_all(file: &Path) -> Vec<Inventory> {
    let bytes = platform::read_small_file(file, MAX_FILE_MIB).unwrap_or_default();
    format::decode(&bytes).unwrap_or_default()
}

/// What the file is to hold, with this inventory in place of any for the same GPUs.
pub fn content_with(file: &Path, new: &Inventory) -> Vec<u8> {
    let mut all = read_all(file);
    all.retain(|old| gpus_in(&old.machine) != gpus_in(&new.machine));
    all.insert(0, new.clone());
    all.truncate(MAX_SETS_OF_GPUS);
    format::encode(&all)
}

fn compare_with_today(
    environment: &Environment,
    known: &Inventory,
    machine: String,
) -> InventoryStatus {
    let mut today = match with_todays_stamps(environment, known, machine) {
        Ok(today) => today,
        Err(why) => return InventoryStatus::Lacking(why),
    };
    if today == *known {
        renew_passing_facts(&mut today);
        return InventoryStatus::Fresh(today);
    }
    for (old, new) in known.drivers.iter().zip(&today.drivers) {
        if matches!(old.outcome, IcdStatus::Unknown(_)) && old != new {
            let why = "a driver that could not be inspected has changed";
            return InventoryStatus::Lacking(why.to_owned());
        }
    }
    InventoryStatus::Stale(today)
}

/// The error says why these are no longer the same drivers.
fn with_todays_stamps(
    environment: &Environment,
    known: &Inventory,
    machine: String,
) -> Result<Inventory, String> {
    let mut today = known.clone();
    today.machine = machine;
    if gpus_in(&today.machine) != gpus_in(&known.machine) {
        // A GPU that has just come may get its device only later.
        today.has_idle_gpu = true;
    }

    let installed = DRIVERS.paths(environment);
    if let Some(new) = installed.iter().find(|path| !has_manifest(known, path)) {
        return Err(format!("the driver {} is new", new.display()));
    }
    for driver in &mut today.drivers {
        for manifest in &mut driver.manifests {
            restamp(manifest, &installed)?;
        }
    }
    Ok(today)
}

/// A screen can be plugged in at any time, and the boot flag and the nodes can move at each boot.
fn renew_passing_facts(inventory: &mut Inventory) {
    let screens = Screens::read();
    for driver in &mut inventory.drivers {
        if let IcdStatus::Devices(devices) = &mut driver.outcome {
            for device in devices {
                renew_nodes(device);
                device.display = screens.drives_display(device);
                device.screen = screens.screen_of(device);
                device.boot = screens.is_boot_device(device);
            }
        }
    }
}

fn renew_nodes(device: &mut DeviceInfo) {
    let nodes = device.pci.map(platform::nodes_at).unwrap_or_default();
    // A driver that names no node does not start to.
    if !nodes.is_empty() && !device.nodes.is_empty() {
        device.nodes = nodes;
    }
}

fn has_manifest(inventory: &Inventory, path: &Path) -> bool {
    let mut manifests = inventory
        .drivers
        .iter()
        .flat_map(|driver| &driver.manifests);
    manifests.any(|manifest| Path::new(&manifest.file.path) == path)
}

fn restamp(manifest: &mut IcdManifest, installed: &[PathBuf]) -> Result<(), String> {
    let path = PathBuf::from(&manifest.file.path);
    let file = stamped(&path);
    let is_gone = !installed.contains(&path);
    let has_another = || library_named_by(&path).as_ref() != Some(&manifest.names);
    if is_gone || (file != manifest.file && has_another()) {
        return Err(format!(
            "the driver {} is gone, or has another library",
            path.display()
        ));
    }
    manifest.file = file;
    if let Some(library) = &mut manifest.library {
        *library = stamped(Path::new(&library.path));
    }
    Ok(())
}

pub(super) fn library_named_by(manifest: &Path) -> Option<String> {
    let bytes = platform::read_small_file(manifest, MAX_FILE_MIB).ok()?;
    let json: serde_json::Value = serde_json::from_slice(&bytes).ok()?;
    json["ICD"]["library_path"].as_str().map(str::to_owned)
}

/// In a way that cannot harm the program that the layer is in.
pub fn save_quietly(environment: &Environment, inventory: &Inventory) -> bool {
    let Some(file) = inventory_file(environment) else {
        return false;
    };
    // A Flatpak has none at first.
    let _ = std::fs::create_dir(file.with_file_name(""));
    platform::replace_small_file(&file, &content_with(&file, inventory)).is_ok()
}

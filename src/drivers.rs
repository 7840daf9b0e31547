//! Finds the loader's manifests, and keeps the inventory of drivers on disk.

use std::env;
use std::path::{Path, PathBuf};

use crate::device::Record;
use crate::platform;
use crate::policy::foreign::LOADER_ID_FILTERS;
use crate::policy::{Facts, Sources};
use crate::skip::inventory::{Inventory, Manifest, Outcome, Stamped};
use crate::skip::{Fate, Reach, fates};
use crate::text::{fingerprint, joined};

pub const DISABLE_DRIVERS: &str = "VK_LOADER_DRIVERS_DISABLE";
const FIRST_LOADER_WITH_FILTERS: [u32; 3] = [1, 3, 234];
const MAX_FILE_MIB: u64 = 16;
/// Variables that start like this can change which devices a driver offers.
pub const DRIVER_VARIABLES: [&str; 15] = [
    "VK_DRIVER_FILES",
    "VK_ICD_FILENAMES",
    "VK_ADD_DRIVER_FILES",
    DISABLE_DRIVERS,
    "MESA_VK_VERSION",
    "RADV_FORCE",
    "AMD_FORCE",
    "AMDVLK_",
    "INTEL_FORCE",
    "INTEL_DEVID",
    "NVK_I_",
    "PAN_I_",
    "PVR_I_",
    "DZN_",
    "VN_",
];

/// A kind of manifest.
pub struct Kind {
    folder: &'static str,
    /// The first of these that is set replaces the search.
    replace: &'static [&'static str],
    add: &'static str,
}

pub const DRIVERS: Kind = Kind {
    folder: "icd.d",
    replace: &["VK_DRIVER_FILES", "VK_ICD_FILENAMES"],
    add: "VK_ADD_DRIVER_FILES",
};
pub const IMPLICIT_LAYERS: Kind = Kind {
    folder: "implicit_layer.d",
    replace: &["VK_IMPLICIT_LAYER_PATH"],
    add: "VK_ADD_IMPLICIT_LAYER_PATH",
};
pub const EXPLICIT_LAYERS: Kind = Kind {
    folder: "explicit_layer.d",
    replace: &["VK_LAYER_PATH"],
    add: "VK_ADD_LAYER_PATH",
};

impl Kind {
    /// In the loader's order, which inside one folder is the file system's.
    pub fn paths(&self) -> Vec<PathBuf> {
        let listed = |name: &str| {
            Some(
                env::split_paths(&env::var_os(name).filter(|list| !list.is_empty())?)
                    .collect::<Vec<_>>(),
            )
        };
        let places = self
            .replace
            .iter()
            .find_map(|name| listed(name))
            .unwrap_or_else(|| {
                listed(self.add)
                    .into_iter()
                    .flatten()
                    .chain(platform::manifest_places(self.folder))
                    .collect()
            });
        let is_manifest = |path: &PathBuf| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        };
        let mut paths = Vec::new();
        for place in places {
            let inside = place
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            for path in inside.chain([place.clone()]).filter(is_manifest) {
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        paths
    }
}

pub fn loader_settings() -> Option<PathBuf> {
    let files = platform::manifest_places("loader_settings.d")
        .into_iter()
        .map(|place| {
            if place.extension().is_some_and(|it| it == "json") {
                place
            } else {
                place.join("vk_loader_settings.json")
            }
        });
    files.into_iter().find(|path| !platform::is_absent(path))
}

/// By host, since cluster nodes share a home. Each setting of the variables that steer drivers has its
/// own, so that one command with other variables does not end the skipping for the desktop.
pub fn inventory_file() -> Option<PathBuf> {
    let variables = Some(driver_variables()).filter(|variables| !variables.is_empty());
    let suffix = variables
        .map(|variables| format!("-{}", fingerprint(variables.as_bytes())))
        .unwrap_or_default();
    Some(platform::cache_folder()?.join(format!("drivers-{}{suffix}", platform::host_name())))
}

pub fn stamped(path: &Path) -> Stamped {
    Stamped {
        path: path.to_string_lossy().into_owned(),
        stamp: platform::stamp(path),
    }
}

fn driver_variables() -> String {
    let mut found: Vec<String> = DRIVER_VARIABLES
        .iter()
        .flat_map(|prefix| platform::variables_starting_with(prefix))
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    found.sort_unstable();
    found.join("\n")
}

pub enum Knowledge {
    Fresh(Inventory),
    /// A known driver or the machine has changed. The stamps are today's, and the devices are not.
    Stale(Inventory),
    /// Only the command can tell; this says why.
    Lacking(String),
    /// The command has never looked.
    Missing,
}

fn compare(known: Inventory) -> Knowledge {
    let mut now = Inventory {
        machine: platform::machine_stamp(),
        ..known.clone()
    };
    // A GPU that has just come may get its device only later.
    now.has_idle_gpu |= now.machine != known.machine;
    let mut manifests: Vec<_> = now
        .drivers
        .iter_mut()
        .flat_map(|driver| &mut driver.manifests)
        .collect();
    let paths = DRIVERS.paths();
    if let Some(new) = paths.iter().find(|path| {
        manifests
            .iter()
            .all(|it| Path::new(&it.file.path) != **path)
    }) {
        return Knowledge::Lacking(format!("the driver {} is new", new.display()));
    }
    for manifest in &mut manifests {
        let path = PathBuf::from(&manifest.file.path);
        let names_its_library = || {
            let text = platform::read_small_file(&path, MAX_FILE_MIB).unwrap_or_default();
            String::from_utf8_lossy(&text).contains(&format!("\"{}\"", manifest.names))
        };
        let file = stamped(&path);
        if !paths.contains(&path) || (file != manifest.file && !names_its_library()) {
            return Knowledge::Lacking(format!(
                "the driver {} is gone, or has another library",
                path.display()
            ));
        }
        (manifest.file, manifest.library) = (
            file,
            manifest
                .library
                .as_ref()
                .map(|it| stamped(it.path.as_ref())),
        );
    }
    let is_changed_and_unknown = |(old, new): (_, _)| old != new;
    let mut unknown = known
        .drivers
        .iter()
        .zip(&now.drivers)
        .filter(|(old, _)| matches!(old.outcome, Outcome::Unknown(_)));
    match now == known {
        true => Knowledge::Fresh(now),
        false if unknown.any(is_changed_and_unknown) => {
            Knowledge::Lacking("a driver that could not be inspected has changed".to_owned())
        }
        false => Knowledge::Stale(now),
    }
}

/// It starts no process and opens no GPU.
pub fn knowledge() -> Knowledge {
    let Some(file) = inventory_file().filter(|file| !platform::is_absent(file)) else {
        return match driver_variables().is_empty() {
            true => Knowledge::Missing,
            false => Knowledge::Lacking(
                "the drivers have not been inspected under these variables".to_owned(),
            ),
        };
    };
    let inventory = platform::read_small_file(&file, MAX_FILE_MIB)
        .ok()
        .and_then(|bytes| Inventory::decode(&bytes));
    inventory.map_or_else(
        || {
            Knowledge::Lacking(format!(
                "{} is damaged, or from another release",
                file.display()
            ))
        },
        compare,
    )
}

/// Brings a stale inventory up to date from the devices of a program that has loaded every driver.
pub fn refresh(stale: Inventory, seen: Vec<Record>) -> bool {
    let fresh = Some(stale)
        .filter(|it| it.word_size == usize::BITS)
        .and_then(|it| it.with_devices(seen));
    fresh
        .zip(inventory_file())
        .is_some_and(|(fresh, file)| platform::replace_small_file(&file, &fresh.encode()).is_ok())
}

fn users_names() -> Vec<String> {
    env::var(DISABLE_DRIVERS)
        .unwrap_or_default()
        .split(',')
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

/// The fate of each driver. The error is a doubt, in which nothing is skipped.
pub fn judge(
    sources: &Sources,
    facts: &Facts,
    reach: Reach,
    mut inventory: Inventory,
) -> Result<Vec<Fate>, String> {
    // The loader's own ways to pick drivers and devices, which we do not model.
    let mut filters = LOADER_ID_FILTERS
        .iter()
        .chain(&["VK_LOADER_DRIVERS_SELECT"]);
    if let Some(filter) = filters.find(|name| sources.variables.get(name).is_some()) {
        return Err(format!("{filter} is set"));
    }
    if let Some(file) = loader_settings() {
        return Err(format!("{} may choose the drivers", file.display()));
    }
    if inventory.loader < FIRST_LOADER_WITH_FILTERS {
        return Err(format!(
            "it takes Vulkan loader {} or newer",
            joined(FIRST_LOADER_WITH_FILTERS, ".")
        ));
    }
    if inventory.word_size != usize::BITS {
        if inventory
            .drivers
            .iter()
            .any(|driver| !matches!(driver.outcome, Outcome::Devices(_)))
        {
            return Err("a driver for this word size could not be inspected".to_owned());
        }
        let is_there = |it: &Manifest| {
            it.library
                .as_ref()
                .is_some_and(|library| !library.stamp.is_empty())
        };
        inventory
            .drivers
            .retain(|driver| driver.manifests[1..].iter().any(is_there));
    }
    for driver in &mut inventory.drivers {
        if let Outcome::Devices(devices) = &mut driver.outcome {
            // A screen can be plugged in at any time.
            devices
                .iter_mut()
                .for_each(|device| device.display = platform::drives_display(device));
        }
    }
    fates(sources, facts, reach, &inventory, users_names().len())
}

/// The loader's filter with the skipped drivers added to the user's; `None` if none is skipped.
pub fn filter(fates: &[Fate]) -> Option<String> {
    let mut names = users_names();
    let theirs = names.len();
    for name in fates
        .iter()
        .filter(|fate| fate.is_skipped)
        .flat_map(|fate| &fate.names)
    {
        names.extend((!names.contains(name)).then(|| name.clone()));
    }
    (names.len() > theirs).then(|| names.join(","))
}

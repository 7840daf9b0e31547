//! Keeps the inventory of drivers on disk, and tells whether it is still true.

use std::path::{Path, PathBuf};

use super::inventory::{Inventory, Outcome, Stamped};
use crate::device::Record;
use crate::loader::search::DRIVERS;
use crate::loader::variables::DRIVER_VARIABLES;
use crate::platform;
use crate::text::fingerprint;

const MAX_FILE_MIB: u64 = 16;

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

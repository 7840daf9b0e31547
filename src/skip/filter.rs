//! Turns the fates of the drivers into the loader's filter.

use super::inventory::{Inventory, Manifest, Outcome};
use super::{Fate, Reach, fates};
use crate::loader::id_filters::LOADER_ID_FILTERS;
use crate::loader::search::loader_settings;
use crate::loader::variables::DISABLE_DRIVERS;
use crate::platform;
use crate::policy::{Facts, Sources};
use crate::text::joined;

const FIRST_LOADER_WITH_FILTERS: [u32; 3] = [1, 3, 234];

fn users_names() -> Vec<String> {
    let list = platform::variable(DISABLE_DRIVERS).unwrap_or_default();
    list.to_str()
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

//! Turns the decisions about the drivers into the loader's filter.

use crate::core::env_vars::{DISABLE_DRIVERS, LOADER_ID_FILTERS, SELECT_DRIVERS};
use crate::core::loader::LoaderVersion;
use crate::core::policy::{Facts, Sources};
use crate::core::skip::inventory::{Icd, IcdStatus, Inventory, Stamped};
use crate::core::skip::{IcdDecision, NoSkip, Reach, decide_icds};
use crate::system::manifests::loader_settings;
use crate::system::platform::Environment;

fn users_names(environment: &Environment) -> Vec<String> {
    let list = environment.get_os(DISABLE_DRIVERS).unwrap_or_default();
    list.to_str()
        .unwrap_or_default()
        .split(',')
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

/// What becomes of each driver.
pub fn judge(
    environment: &Environment,
    sources: &Sources,
    facts: &Facts,
    reach: Reach,
    mut inventory: Inventory,
) -> Result<Vec<IcdDecision>, NoSkip> {
    check_loader(environment, inventory.loader)?;
    if inventory.bitness != usize::BITS {
        keep_32_bit_drivers(&mut inventory)?;
    }
    decide_icds(
        sources,
        facts,
        reach,
        &inventory,
        users_names(environment).len(),
    )
}

/// Fails if the loader cannot skip drivers, or picks drivers or devices in a way that we do not model.
fn check_loader(environment: &Environment, version: LoaderVersion) -> Result<(), NoSkip> {
    for variable in LOADER_ID_FILTERS.iter().chain(&[SELECT_DRIVERS]) {
        if environment.has(variable) {
            return Err(NoSkip::because(format!("{variable} is set")));
        }
    }
    if let Some(file) = loader_settings(environment).next() {
        return Err(NoSkip::because(format!(
            "{} may choose the drivers",
            file.display()
        )));
    }
    let needed = LoaderVersion::HAS_DRIVER_FILTERS;
    if version < needed {
        return Err(NoSkip::because(format!(
            "it takes Vulkan loader {needed} or newer"
        )));
    }
    Ok(())
}

/// A 32-bit program uses the 64-bit command's inventory, less the drivers that it cannot load.
fn keep_32_bit_drivers(inventory: &mut Inventory) -> Result<(), NoSkip> {
    for driver in &inventory.drivers {
        if !matches!(driver.outcome, IcdStatus::Devices(_)) {
            return Err(NoSkip::because(
                "a driver for this bitness could not be inspected",
            ));
        }
    }
    inventory.drivers.retain(has_32_bit_build);
    Ok(())
}

fn has_32_bit_build(driver: &Icd) -> bool {
    let [_own, for_32_bits @ ..] = &driver.manifests[..] else {
        return false;
    };
    let exists = |library: &Stamped| !library.stamp.is_empty();
    for_32_bits
        .iter()
        .any(|manifest| manifest.library.as_ref().is_some_and(exists))
}

/// What the loader's filter needs, to leave out those of these drivers that are skipped.
pub fn skipped_names<'a>(decisions: impl IntoIterator<Item = &'a IcdDecision>) -> Vec<String> {
    let skipped = decisions.into_iter().filter(|decision| decision.is_skipped);
    skipped
        .flat_map(|decision| decision.patterns.clone())
        .collect()
}

/// The user's filter with these names added; `None` if that adds nothing.
pub fn with_users_names(environment: &Environment, ours: &[String]) -> Option<String> {
    let mut names = users_names(environment);
    let users_count = names.len();
    for name in ours {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    if names.len() == users_count {
        return None;
    }
    Some(names.join(","))
}

/// The loader's filter with the skipped drivers added to the user's; `None` if none is skipped.
pub fn filter(environment: &Environment, decisions: &[IcdDecision]) -> Option<String> {
    with_users_names(environment, &skipped_names(decisions))
}

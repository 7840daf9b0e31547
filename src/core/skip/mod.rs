//! Decides which drivers a program can do without.
//!
//! A driver may go if the program gets the same list without it, under every policy that is still
//! `possible`. A `trial` on the devices of the `inventory` shows that. Where that is not certain, all drivers load.
//!
//! Take a laptop with `only = "intel"`. No list holds the card, and every list is the same without
//! NVIDIA's driver, so that driver is skipped. Add an open section that gives DXVK the card, and it
//! stays: this program may yet turn out to be a game.

pub mod cards;
pub mod inventory;
mod no_skip;
mod possible;
mod trial;

use no_skip::Budget;

use super::device::names::driver::NVK;
use super::device::{Device, DeviceInfo};
use super::policy::{Facts, Key, Sources};
use inventory::{Icd, IcdStatus, Inventory};
pub use no_skip::NoSkip;
pub use possible::Reach;
use possible::{Possible, possible_policies};
use trial::Trial;

/// The loader reads no more names than this.
const MAX_NAMES: usize = 16;

/// What becomes of one driver, and why.
pub struct IcdDecision {
    pub names: Vec<String>,
    /// What stands for those names in the loader's filter.
    pub patterns: Vec<String>,
    pub is_skipped: bool,
    pub is_broken: bool,
    pub reason: String,
}

/// `theirs` is how many names the user has put in the loader's filter.
pub fn decide_icds(
    sources: &Sources,
    facts: &Facts,
    reach: Reach,
    inventory: &Inventory,
    theirs: usize,
) -> Result<Vec<IcdDecision>, NoSkip> {
    let devices: Vec<DeviceInfo> = inventory.devices().cloned().collect();
    let budget = Budget::default();
    let possible = possible_policies(sources, facts, reach, &devices, &budget)?;
    if let Some(reason) = reason_not_to_skip(&possible, &devices) {
        return Err(NoSkip::Because(reason));
    }
    let trial = Trial::new(&inventory.drivers, &possible, &budget)?;
    // With no driver left, a program would fail in another call than it does without skipping.
    if trial.may_leave_no_device() {
        return Err(NoSkip::because("no device may be left"));
    }
    let names: Vec<Vec<String>> = inventory
        .drivers
        .iter()
        .map(|driver| driver.names().collect())
        .collect();
    let judge = Judge {
        inventory,
        trial,
        patterns: (0..names.len())
            .map(|driver| patterns_for(driver, &names))
            .collect(),
        names,
        room: MAX_NAMES.saturating_sub(theirs),
    };
    // Most often the drivers that give no visible device can all go, which one trial shows.
    let all_at_once = judge.take_away(Verify::Afterwards)?;
    let skipped: Vec<bool> = all_at_once
        .iter()
        .map(|decision| decision.is_skipped)
        .collect();
    if judge.trial.is_the_same_without(&skipped)? {
        return Ok(all_at_once);
    }
    judge.take_away(Verify::EachStep)
}

fn reason_not_to_skip(possible: &[Possible], devices: &[DeviceInfo]) -> Option<String> {
    let policies = || possible.iter().map(|possible| &possible.policy);
    if let Some(policy) = policies().find(|policy| !policy.skip_drivers) {
        return Some(format!(
            "{} applies, or may",
            policy.statement(Key::SkipDrivers)
        ));
    }
    for rule in policies().flat_map(|policy| policy.rules()) {
        if rule.selector.depends_on_version() {
            return Some(format!(
                "{} depends on the program's Vulkan version",
                rule.statement
            ));
        }
    }
    let unreadable = devices.iter().find(|device| device.unreadable)?;
    Some(format!("{} cannot list its extensions", unreadable.name()))
}

/// When a trial shows that the lists stay the same.
#[derive(Clone, Copy, PartialEq)]
enum Verify {
    Afterwards,
    EachStep,
}

struct Judge<'a> {
    inventory: &'a Inventory,
    trial: Trial<'a>,
    /// The file names of each driver's manifests.
    names: Vec<Vec<String>>,
    /// What stands for them in the loader's filter.
    patterns: Vec<Vec<String>>,
    /// How many patterns that filter has room for.
    room: usize,
}

impl Judge<'_> {
    /// Takes the drivers away one by one, for as long as each can go with those before it.
    fn take_away(&self, verify: Verify) -> Result<Vec<IcdDecision>, NoSkip> {
        let drivers = &self.inventory.drivers;
        let mut skipped = vec![false; drivers.len()];
        let mut decisions = Vec::new();
        for index in worst_first(drivers) {
            // Manifests that share a file name stand or fall together.
            let namesakes = self.namesakes(index);
            let mut with_these = skipped.clone();
            for &namesake in &namesakes {
                with_these[namesake] = true;
            }
            let mut reason_to_stay = self.reason_to_stay(&namesakes, &with_these);
            let has_device = namesakes
                .iter()
                .any(|namesake| !drivers[*namesake].devices().is_empty());
            if reason_to_stay.is_none()
                && has_device
                && verify == Verify::EachStep
                && !self.trial.is_the_same_without(&with_these)?
            {
                let why = "without it, a number such as DRI_PRIME=1 would mean another GPU";
                reason_to_stay = Some(why.to_owned());
            }
            if reason_to_stay.is_none() {
                skipped = with_these;
            }
            let decision = IcdDecision {
                names: self.names[index].clone(),
                patterns: self.patterns[index].clone(),
                is_skipped: reason_to_stay.is_none(),
                is_broken: drivers[index].is_broken(),
                reason: reason_to_stay.unwrap_or_else(|| reason_to_go(&drivers[index])),
            };
            decisions.push((index, decision));
        }
        decisions.sort_by_cached_key(|(index, _)| *index);
        Ok(decisions
            .into_iter()
            .map(|(_, decision)| decision)
            .collect())
    }

    /// The driver itself is among them.
    fn namesakes(&self, driver: usize) -> Vec<usize> {
        let shares_a_name = |other: &usize| {
            self.names[*other]
                .iter()
                .any(|name| self.names[driver].contains(name))
        };
        (0..self.names.len()).filter(shares_a_name).collect()
    }

    fn reason_to_stay(&self, namesakes: &[usize], skipped: &[bool]) -> Option<String> {
        for &driver in namesakes {
            if let Some(need) = self.need_for(driver) {
                return Some(need);
            }
        }
        if !self.fits_the_filter(skipped) {
            return Some("the loader's filter cannot hold its name".to_owned());
        }
        None
    }

    fn need_for(&self, driver: usize) -> Option<String> {
        match &self.inventory.drivers[driver].outcome {
            IcdStatus::Broken(_) => None,
            IcdStatus::Unknown(cause) => Some(format!("it could not be inspected: {cause}")),
            IcdStatus::FailsOnlyAlone(what) => {
                Some(format!("it {what} only when it was inspected alone"))
            }
            IcdStatus::Devices(_) if self.inventory.drivers.iter().any(Icd::fails_only_alone) => {
                Some("another driver's devices are unknown".to_owned())
            }
            IcdStatus::Devices(devices) if devices.is_empty() => self
                .inventory
                .has_idle_gpu
                .then(|| "it may yet find a GPU that has no device now".to_owned()),
            IcdStatus::Devices(devices) => {
                if let Some(visible) = self.trial.why_visible(driver) {
                    return Some(visible);
                }
                if devices.iter().any(may_serve_zink) {
                    return Some(
                        "its card drives a screen, and OpenGL may reach it through Zink".to_owned(),
                    );
                }
                None
            }
        }
    }

    fn fits_the_filter(&self, skipped: &[bool]) -> bool {
        let mut count = 0;
        for (driver, names) in self.names.iter().enumerate() {
            if !skipped[driver] {
                continue;
            }
            if names.iter().any(|name| name.contains([',', '*', '~'])) {
                return false;
            }
            count += self.patterns[driver].len();
        }
        count <= self.room
    }
}

/// Since Mesa 25.1, nouveau's OpenGL is Zink on NVK, and no variable announces that.
fn may_serve_zink(device: &DeviceInfo) -> bool {
    device.has_driver(NVK) && device.drives_display()
}

/// Fedora has a dozen drivers with a manifest for each bitness, which is too many names. So one glob,
/// such as `radeon_icd.*`, stands for both, unless it would also catch another driver.
fn patterns_for(driver: usize, names: &[Vec<String>]) -> Vec<String> {
    let own = &names[driver];
    let [first, second] = &own[..] else {
        return own.clone();
    };
    let pairs = first.chars().zip(second.chars());
    let prefix: String = pairs.take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    let caught = names
        .iter()
        .flatten()
        .filter(|name| name.starts_with(&prefix));
    if caught.count() > own.len() {
        return own.clone();
    }
    vec![format!("{prefix}*")]
}

/// The loader's filter has little room, so what matters most comes first: broken drivers, then those
/// with a device.
fn worst_first(drivers: &[Icd]) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..drivers.len()).collect();
    indices.sort_unstable_by_key(|&index| {
        let driver = &drivers[index];
        (!driver.is_broken(), driver.devices().is_empty(), index)
    });
    indices
}

fn reason_to_go(driver: &Icd) -> String {
    match &driver.outcome {
        IcdStatus::Broken(what) => format!("it {what} when it was inspected"),
        _ if driver.devices().is_empty() => "it has no device".to_owned(),
        _ => "none of its devices is visible".to_owned(),
    }
}

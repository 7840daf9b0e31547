//! Decides which drivers a program can do without.

#![forbid(unsafe_code)]

pub mod filter;
pub mod inventory;
mod possible;
pub mod store;

use crate::decide::decide;
use crate::device::{Device, Record};
use crate::policy::{Facts, Key, Sources};
use inventory::{Driver, Inventory, Outcome};
pub use possible::Reach;
use possible::{Possible, possible_policies};

/// The loader reads no more names than this.
const MAX_NAMES: usize = 16;

/// What becomes of one driver, and why.
pub struct Fate {
    pub names: Vec<String>,
    pub is_skipped: bool,
    pub reason: String,
}

/// A device's driver, and its index there.
type Label = (usize, usize);

struct Trial<'a> {
    drivers: &'a [Driver],
    possible: Vec<Possible>,
    /// The devices that the system might put first.
    leaders: Vec<Label>,
}

impl Trial<'_> {
    /// The visible devices under each policy and each order of the system's, without these drivers.
    fn lists(&self, skipped: &[bool]) -> Vec<(&Possible, Vec<Label>)> {
        let loaded = self
            .drivers
            .iter()
            .enumerate()
            .filter(|(index, _)| !skipped[*index]);
        let entries = loaded.flat_map(|(index, it)| {
            it.devices()
                .iter()
                .enumerate()
                .map(move |(nth, device)| ((index, nth), device))
        });
        let mut lists = Vec::new();
        for leader in &self.leaders {
            let (first, rest): (Vec<_>, Vec<_>) =
                entries.clone().partition(|(label, _)| label == leader);
            let (labels, devices): (Vec<Label>, Vec<Record>) = first
                .into_iter()
                .chain(rest)
                .map(|(label, it)| (label, it.clone()))
                .unzip();
            for possible in &self.possible {
                lists.push((
                    possible,
                    decide(&possible.policy, &devices)
                        .visible
                        .iter()
                        .map(|index| labels[*index])
                        .collect(),
                ));
            }
        }
        lists
    }

    fn why_needed(
        &self,
        driver: usize,
        expected: &[(&Possible, Vec<Label>)],
        skipped: &[bool],
    ) -> Option<String> {
        let showing = expected.iter().filter_map(|(possible, list)| {
            Some((*possible, list.iter().find(|label| label.0 == driver)?))
        });
        if let Some((possible, (_, nth))) =
            showing.min_by_key(|(possible, _)| possible.assumes.is_some())
        {
            let name = self.drivers[driver].devices()[*nth].name();
            return Some(match &possible.assumes {
                None => format!("the program sees {name}"),
                Some(origin) => {
                    format!("a section that cannot be judged yet ({origin}) could show {name}")
                }
            });
        }
        // A hidden device still counts for positions, DRI_PRIME and a scheduler's indices, so try it out.
        let is_the_same = self
            .lists(skipped)
            .iter()
            .map(|(_, list)| list)
            .eq(expected.iter().map(|(_, list)| list));
        (!is_the_same)
            .then(|| "without it, a number such as DRI_PRIME=1 would mean another GPU".to_owned())
    }
}

fn leaders(drivers: &[Driver]) -> Vec<Label> {
    let mut leaders = Vec::new();
    for (index, devices) in drivers.iter().map(Driver::devices).enumerate() {
        let is_first_of_its_type = |nth: &usize| {
            devices[..*nth]
                .iter()
                .all(|it| it.identity.device_type != devices[*nth].identity.device_type)
        };
        leaders.extend(
            (0..devices.len())
                .filter(is_first_of_its_type)
                .map(|nth| (index, nth)),
        );
    }
    leaders
}

fn find_doubt(possible: &[Possible], devices: &[Record]) -> Option<String> {
    let mut rules = possible
        .iter()
        .flat_map(|it| it.policy.rules())
        .flat_map(|(_, rules)| rules);
    if let Some(Possible { policy, .. }) = possible.iter().find(|it| !it.policy.skip_drivers) {
        Some(format!(
            "{} applies, or may",
            policy.statement(Key::SkipDrivers)
        ))
    } else if let Some(rule) = rules.find(|rule| rule.selector.depends_on_version()) {
        Some(format!(
            "{} depends on the program's Vulkan version",
            rule.statement
        ))
    } else {
        devices
            .iter()
            .find(|it| it.unreadable.is_some())
            .map(|it| format!("{} cannot list its extensions", it.name()))
    }
}

/// `theirs` is how many names the user has put in the loader's filter. The error is a doubt, in which
/// nothing is skipped.
pub fn fates(
    sources: &Sources,
    facts: &Facts,
    reach: Reach,
    inventory: &Inventory,
    theirs: usize,
) -> Result<Vec<Fate>, String> {
    let (drivers, devices) = (
        &inventory.drivers[..],
        inventory.devices().cloned().collect::<Vec<Record>>(),
    );
    let possible = possible_policies(sources, facts, reach, &devices)
        .ok_or("its sections could combine in too many ways")?;
    find_doubt(&possible, &devices).map_or(Ok(()), Err)?;
    let trial = Trial {
        drivers,
        possible,
        leaders: leaders(drivers),
    };
    let mut skipped = vec![false; drivers.len()];
    let expected = trial.lists(&skipped);
    // With no driver left, a program would fail in another call than it does without skipping.
    if expected.is_empty() || expected.iter().any(|(_, list)| list.is_empty()) {
        return Err("no device may be left".to_owned());
    }

    let mut fates: Vec<Fate> = drivers
        .iter()
        .map(|it| Fate {
            names: it.names().collect(),
            is_skipped: false,
            reason: String::new(),
        })
        .collect();
    let is_broken = |index: &usize| matches!(drivers[*index].outcome, Outcome::Broken(_));
    // The loader's filter has little room, so what matters most comes first.
    let mut turns: Vec<usize> = (0..drivers.len()).collect();
    turns.sort_unstable_by_key(|index| {
        (
            !is_broken(index),
            drivers[*index].devices().is_empty(),
            *index,
        )
    });
    for index in turns {
        // Manifests that share a file name stand or fall together.
        let namesakes: Vec<usize> = (0..drivers.len())
            .filter(|other| {
                fates[*other]
                    .names
                    .iter()
                    .any(|name| fates[index].names.contains(name))
            })
            .collect();
        let without: Vec<bool> = (0..drivers.len())
            .map(|other| skipped[other] || namesakes.contains(&other))
            .collect();
        let names = || {
            fates
                .iter()
                .zip(&without)
                .filter(|(_, is_skipped)| **is_skipped)
                .flat_map(|(fate, _)| &fate.names)
        };
        let need = |driver: &usize| match &drivers[*driver].outcome {
            Outcome::Broken(_) => None,
            Outcome::Unknown(cause) => Some(format!("it could not be inspected: {cause}")),
            Outcome::Devices(own) if own.is_empty() => inventory
                .has_idle_gpu
                .then(|| "it may yet find a GPU that has no device now".to_owned()),
            Outcome::Devices(_) => trial.why_needed(*driver, &expected, &without),
        };
        let fits = theirs + names().count() <= MAX_NAMES
            && !names().any(|name| name.contains([',', '*', '~']));
        let reason_to_stay = namesakes
            .iter()
            .find_map(need)
            .or_else(|| (!fits).then(|| "the loader's filter cannot hold its name".to_owned()));
        fates[index].is_skipped = reason_to_stay.is_none();
        if reason_to_stay.is_none() {
            skipped = without;
        }
        fates[index].reason = reason_to_stay.unwrap_or_else(|| match &drivers[index].outcome {
            Outcome::Broken(what) => format!("it {what} when it was inspected"),
            _ if drivers[index].devices().is_empty() => "it has no device".to_owned(),
            _ => "none of its devices is visible".to_owned(),
        });
    }
    Ok(fates)
}

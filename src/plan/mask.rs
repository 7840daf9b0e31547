//! Works out what a device must stop offering, so that it stays a device that could exist.

use std::fmt;
use std::sync::Arc;

use super::Request;
use crate::device::Device;
use crate::policy::keys::mask::Masked;
use crate::policy::{Policy, Statement};
use crate::registry::rules::{PREREQUISITES, TIES};
use crate::registry::{
    Api, Bit, DEMANDS, Demand, Extension, FEATURES, Feature, Level, Need, Needs, Structure,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Extension(String),
    Feature(&'static Feature),
}

impl Item {
    pub fn name(&self) -> &str {
        match self {
            Self::Extension(name) => name,
            Self::Feature(feature) => feature.name(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Removal {
    pub item: Item,
    pub rule: Arc<Statement>,
    /// What it had to go with, if the rule does not name it.
    pub follows: Option<String>,
    /// False for a bit that is cleared only in case the driver sets it.
    pub was_offered: bool,
    /// Whether the device's Vulkan version promises it, so that a program may use it without asking.
    pub is_mandatory: bool,
}

impl fmt::Display for Removal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.item.name())?;
        self.follows
            .iter()
            .try_for_each(|cause| write!(f, ", which goes with {cause}"))?;
        write!(f, ", by {}", self.rule)
    }
}

/// What is masked on one device, for one program.
#[derive(Clone, Debug, Default)]
pub struct Mask {
    removals: Vec<Removal>,
    /// The rules that name something which the device has.
    pub effective: Vec<Arc<Statement>>,
}

impl Mask {
    /// `api` is the program's Vulkan version: what is core for it needs no extension.
    pub fn new<D: Device>(policy: &Policy, api: Api, device: &D) -> Self {
        let among = std::slice::from_ref(device);
        let quirks = policy
            .quirk
            .iter()
            .filter(|it| !it.mask.is_empty() && it.device.matches(device, among));
        let rules: Vec<_> = policy
            .mask
            .iter()
            .chain(quirks.flat_map(|quirk| &quirk.mask))
            .collect();
        if rules.is_empty() || policy.passthrough {
            return Self::default();
        }
        let mut closure = Closure {
            device,
            api: api.min(device.api()),
            listed: device.extensions(),
            mask: Self::default(),
        };
        for rule in rules {
            let items: Vec<Item> = match &rule.what {
                Masked::Extensions(pattern) => closure
                    .listed
                    .iter()
                    .filter(|name| pattern.matches(name))
                    .cloned()
                    .map(Item::Extension)
                    .collect(),
                Masked::Features(names) => names
                    .iter()
                    .flat_map(|name| Feature::named(name))
                    .map(Item::Feature)
                    .collect(),
            };
            if items.iter().any(|item| closure.was_offered(item)) {
                closure.mask.effective.push(rule.statement.clone());
            }
            items
                .into_iter()
                .for_each(|item| closure.remove(item, &rule.statement, None));
        }
        // The list grows as it is walked.
        let mut done = 0;
        while let Some(removal) = closure.mask.removals.get(done).cloned() {
            for item in closure.followers(&removal) {
                closure.remove(item, &removal.rule, Some(removal.item.name()));
            }
            done += 1;
        }
        closure.mask
    }

    /// What the device has, and the program does not see.
    pub fn hidden(&self) -> impl Iterator<Item = &Removal> {
        self.removals.iter().filter(|removal| removal.was_offered)
    }

    pub fn extension(&self, name: &str) -> Option<&Removal> {
        self.removals
            .iter()
            .find(|it| matches!(&it.item, Item::Extension(masked) if masked == name))
    }

    pub fn feature(&self, feature: &'static Feature) -> Option<&Removal> {
        self.removals
            .iter()
            .find(|it| matches!(it.item, Item::Feature(masked) if std::ptr::eq(masked, feature)))
    }

    /// Every copy of every masked bit.
    pub fn bits(&self) -> impl Iterator<Item = (Bit, &Removal)> {
        let features = self
            .removals
            .iter()
            .filter_map(|removal| match removal.item {
                Item::Feature(feature) => Some((feature, removal)),
                Item::Extension(_) => None,
            });
        features.flat_map(|(feature, removal)| feature.bits().map(move |bit| (bit, removal)))
    }

    /// A masked feature that the request asks for, and may not have.
    pub fn forbids(&self, request: &Request) -> Option<&Removal> {
        self.bits()
            .find(|(bit, removal)| !removal.is_mandatory && request.has(*bit))
            .map(|(_, removal)| removal)
    }
}

struct Closure<'a, D> {
    device: &'a D,
    api: Api,
    listed: Vec<String>,
    mask: Mask,
}

fn mentions(needs: Needs, extension: &str) -> bool {
    needs
        .alternatives()
        .flatten()
        .any(|need| matches!(need, Need::Extension(name) if name == extension))
}

impl<D: Device> Closure<'_, D> {
    fn lists(&self, name: &str) -> bool {
        self.listed.iter().any(|listed| listed == name)
    }

    fn was_offered(&self, item: &Item) -> bool {
        match item {
            Item::Extension(name) => self.lists(name),
            Item::Feature(feature) => self.device.supports(feature),
        }
    }

    fn still_has(&self, feature: &'static Feature) -> bool {
        self.mask.feature(feature).is_none() && self.device.supports(feature)
    }

    fn remove(&mut self, item: Item, rule: &Arc<Statement>, follows: Option<&str>) {
        if self
            .mask
            .removals
            .iter()
            .all(|removal| removal.item != item)
        {
            let since = if let Item::Feature(feature) = item {
                feature.mandatory_since()
            } else {
                None
            };
            let is_mandatory = since.is_some_and(|since| self.device.api() >= since);
            let (was_offered, follows) = (self.was_offered(&item), follows.map(str::to_owned));
            self.mask.removals.push(Removal {
                item,
                rule: rule.clone(),
                follows,
                was_offered,
                is_mandatory,
            });
        }
    }

    fn can_meet(&self, needs: Needs) -> bool {
        let is_implied = |it: &Extension| it.level == Level::Instance || it.is_core_in(self.api);
        needs.are_met(self.api, |name| {
            self.mask.extension(name).is_none()
                && (self.lists(name) || Extension::named(name).is_some_and(is_implied))
        })
    }

    /// What must go now that this is gone.
    fn followers(&self, removal: &Removal) -> Vec<Item> {
        match &removal.item {
            _ if !removal.was_offered => Vec::new(),
            Item::Extension(name) => self.dependents(name),
            Item::Feature(feature) => self.demanders(feature),
        }
    }

    /// The extensions that cannot be enabled without this one, and the features that only it gives.
    fn dependents(&self, name: &str) -> Vec<Item> {
        let is_lost = |needs: Needs| mentions(needs, name) && !self.can_meet(needs);
        let extensions = self
            .listed
            .iter()
            .filter(|listed| Extension::named(listed).is_some_and(|it| is_lost(it.needs)));
        let has_lost_its_struct = |row: &&Feature| {
            row.own()
                .and_then(|bit| Structure::find(bit.stype))
                .is_some_and(|it| is_lost(it.needs))
        };
        extensions
            .cloned()
            .map(Item::Extension)
            .chain(
                FEATURES
                    .iter()
                    .filter(has_lost_its_struct)
                    .map(Item::Feature),
            )
            .collect()
    }

    /// The condition to take away from a demand that is no longer met; `None` if it is met, does not
    /// apply, or rests on the Vulkan version alone.
    fn breach(&self, demand: &Demand) -> Option<Item> {
        let holds = |need: Need| match need {
            Need::Version(version) => self.device.api() >= version,
            Need::Extension(name) => self.lists(name) && self.mask.extension(name).is_none(),
        };
        let applies =
            demand.needs().all(holds) && demand.given().all(|feature| self.still_has(feature));
        (applies && !demand.any_of().any(|feature| self.still_has(feature))).then_some(())?;
        let extension = || {
            demand.needs().find_map(|need| {
                if let Need::Extension(name) = need {
                    Some(name)
                } else {
                    None
                }
            })
        };
        demand
            .given()
            .next()
            .map(Item::Feature)
            .or_else(|| Some(Item::Extension(extension()?.to_owned())))
    }

    /// The extensions and features that promise this feature.
    fn demanders(&self, feature: &'static Feature) -> Vec<Item> {
        let demands = DEMANDS
            .iter()
            .filter(|demand| demand.any_of().any(|wanted| std::ptr::eq(wanted, feature)));
        // The rules in prose are about the standard row of a name.
        let is_it = |name: &str| Feature::named(name).first() == Some(feature);
        let features = PREREQUISITES
            .iter()
            .filter(|(_, needed)| is_it(needed))
            .flat_map(|(name, _)| Feature::named(name));
        let tied = TIES
            .iter()
            .filter(|(extension, tied)| is_it(tied) && self.lists(extension));
        let tied = tied.map(|(extension, _)| Item::Extension((*extension).to_owned()));
        demands
            .filter_map(|demand| self.breach(demand))
            .chain(features.map(Item::Feature))
            .chain(tied)
            .collect()
    }
}

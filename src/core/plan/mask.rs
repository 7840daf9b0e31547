//! Works out what a device must stop offering, so that it stays a device that could exist.
//!
//! A mask starts with what the rules name. Each removal then takes with it whatever depends on it or
//! promises it, until nothing more follows. An extension takes the extensions that need it and the
//! features that only it gives. A feature takes the features that need it and the extensions that
//! guarantee it.
//!
//! For example, `mask = "VK_KHR_acceleration_structure"` also removes the feature
//! `accelerationStructure`, whose struct comes from that extension, and `VK_KHR_ray_query`, which
//! needs it. That in turn removes the feature `rayQuery`. Each removal records the rule, and the
//! item that it followed.
//!
//! Under `max_api` all this reckons with the lowered version, and an extension that needs a newer one
//! is removed as if a rule had named it.

use std::fmt;
use std::sync::Arc;

use super::{DeviceCaps, Request};
use crate::core::device::Device;
use crate::core::policy::keys::mask::Masked;
use crate::core::policy::{Policy, Statement};
use crate::core::registry::rules::{NEEDS_ONE_OF, PREREQUISITES, TIES};
use crate::core::registry::{
    Api, Bit, DEMANDS, Demand, Extension, FEATURES, Feature, Level, Need, Needs,
};

#[derive(Clone, Debug, PartialEq)]
pub enum MaskedItem {
    Extension(String),
    Feature(&'static Feature),
}

impl MaskedItem {
    pub fn name(&self) -> &str {
        match self {
            Self::Extension(name) => name,
            Self::Feature(feature) => feature.name(),
        }
    }

    fn feature(&self) -> Option<&'static Feature> {
        match self {
            Self::Extension(_) => None,
            Self::Feature(feature) => Some(feature),
        }
    }

    fn is_extension(&self, name: &str) -> bool {
        matches!(self, Self::Extension(own) if own == name)
    }

    fn is_feature(&self, feature: &Feature) -> bool {
        self.feature() == Some(feature)
    }

    /// An extension has none.
    fn bits(&self) -> impl Iterator<Item = Bit> {
        self.feature().into_iter().flat_map(Feature::bits)
    }
}

#[derive(Clone, Debug)]
pub struct Removal {
    pub item: MaskedItem,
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
        if let Some(cause) = &self.follows {
            write!(f, ", which goes with {cause}")?;
        }
        write!(f, ", by {}", self.rule)
    }
}

/// What is masked or capped on one device, for one program.
#[derive(Clone, Debug, Default)]
pub struct Mask {
    removals: Vec<Removal>,
    /// The rules that name something which the device has.
    pub effective: Vec<Arc<Statement>>,
    pub caps: DeviceCaps,
}

impl Mask {
    /// `api` is the program's Vulkan version: what is core for it needs no extension.
    pub fn new<D: Device>(policy: &Policy, api: Api, device: &D) -> Self {
        if policy.passthrough {
            return Self::default();
        }
        let mut rules: Vec<_> = policy.mask.iter().collect();
        let among = std::slice::from_ref(device);
        for quirk in &policy.quirk {
            if !quirk.mask.is_empty() && quirk.device.matches(device, among) {
                rules.extend(&quirk.mask);
            }
        }
        let mask = Self {
            caps: DeviceCaps::new(policy, device),
            ..Self::default()
        };
        if rules.is_empty() && mask.caps.api_rule().is_none() {
            return mask;
        }
        let device_api = mask.caps.api(device.api());
        let mut builder = Builder {
            device,
            device_api,
            api: api.min(device_api),
            listed: device.extensions(),
            mask,
        };
        builder.remove_too_new();
        for rule in rules {
            builder.remove_named(&rule.what, &rule.statement);
        }
        builder.remove_followers();
        builder.mask
    }

    /// What the device has, and the program does not see.
    pub fn hidden(&self) -> impl Iterator<Item = &Removal> {
        self.removals.iter().filter(|removal| removal.was_offered)
    }

    pub fn extension(&self, name: &str) -> Option<&Removal> {
        self.removals
            .iter()
            .find(|removal| removal.item.is_extension(name))
    }

    pub fn feature(&self, feature: &'static Feature) -> Option<&Removal> {
        self.removals
            .iter()
            .find(|removal| removal.item.is_feature(feature))
    }

    /// Every copy of every masked bit.
    pub fn bits(&self) -> impl Iterator<Item = (Bit, &Removal)> {
        self.removals
            .iter()
            .flat_map(|removal| removal.item.bits().map(move |bit| (bit, removal)))
    }

    /// A masked feature that the request asks for, and may not have.
    pub fn forbids(&self, request: &Request) -> Option<&Removal> {
        for (bit, removal) in self.bits() {
            if !removal.is_mandatory && request.has(bit) {
                return Some(removal);
            }
        }
        None
    }
}

/// A mask in the making.
struct Builder<'a, D> {
    device: &'a D,
    /// The version that the device reports.
    device_api: Api,
    /// The lower of that and the program's.
    api: Api,
    /// The device's extensions, masked or not.
    listed: Vec<String>,
    mask: Mask,
}

impl<D: Device> Builder<'_, D> {
    /// Removes the extensions that no program could enable at the lowered version.
    fn remove_too_new(&mut self) {
        let Some(rule) = self.mask.caps.api_rule().cloned() else {
            return;
        };
        for name in self.listed.clone() {
            if let Some(extension) = Extension::named(&name)
                && self.can_meet_at(self.device.api(), extension.needs)
                && !self.can_meet_at(self.device_api, extension.needs)
            {
                self.remove(MaskedItem::Extension(name), &rule, None);
            }
        }
    }

    fn remove_named(&mut self, what: &Masked, rule: &Arc<Statement>) {
        let items = self.items_named_by(what);
        if items.iter().any(|item| self.was_offered(item)) {
            self.mask.effective.push(rule.clone());
        }
        for item in items {
            self.remove(item, rule, None);
        }
    }

    fn items_named_by(&self, what: &Masked) -> Vec<MaskedItem> {
        let mut items = Vec::new();
        match what {
            Masked::Extensions(pattern) => {
                for name in &self.listed {
                    if pattern.matches(name) {
                        items.push(MaskedItem::Extension(name.clone()));
                    }
                }
            }
            Masked::Features(names) => {
                for name in names {
                    items.extend(Feature::named(name).iter().map(MaskedItem::Feature));
                }
            }
        }
        items
    }

    fn remove_followers(&mut self) {
        // The list grows as it is walked.
        let mut next = 0;
        while let Some(removal) = self.mask.removals.get(next).cloned() {
            for item in self.followers(&removal) {
                self.remove(item, &removal.rule, Some(removal.item.name()));
            }
            next += 1;
        }
    }

    fn remove(&mut self, item: MaskedItem, rule: &Arc<Statement>, follows: Option<&str>) {
        let removals = &self.mask.removals;
        if removals.iter().any(|removal| removal.item == item) {
            return;
        }
        let removal = Removal {
            rule: rule.clone(),
            follows: follows.map(str::to_owned),
            was_offered: self.was_offered(&item),
            is_mandatory: self.is_mandatory(&item),
            item,
        };
        self.mask.removals.push(removal);
    }

    /// What must go now that this is gone.
    fn followers(&self, removal: &Removal) -> Vec<MaskedItem> {
        if !removal.was_offered {
            return Vec::new();
        }
        match &removal.item {
            MaskedItem::Extension(name) => self.followers_of_extension(name),
            MaskedItem::Feature(feature) => self.followers_of_feature(feature),
        }
    }

    /// The extensions that cannot be enabled without this one, and the features that only it gives.
    fn followers_of_extension(&self, gone: &str) -> Vec<MaskedItem> {
        let is_lost = |needs: Needs| {
            let needs_it = needs.extensions().any(|name| name == gone);
            needs_it && !self.can_meet(needs)
        };
        let mut followers = Vec::new();
        for name in &self.listed {
            if Extension::named(name).is_some_and(|extension| is_lost(extension.needs)) {
                followers.push(MaskedItem::Extension(name.clone()));
            }
        }
        for feature in &FEATURES {
            let structure = feature.own_structure();
            if structure.is_some_and(|structure| is_lost(structure.needs)) {
                followers.push(MaskedItem::Feature(feature));
            }
        }
        followers
    }

    /// The extensions and features that promise this feature, or need it.
    fn followers_of_feature(&self, gone: &'static Feature) -> Vec<MaskedItem> {
        let mut followers = Vec::new();
        for demand in &DEMANDS {
            if demand.any_of().any(|wanted| wanted == gone) && self.is_broken(demand) {
                followers.extend(condition_to_remove(demand));
            }
        }
        // The rules in prose are about the standard row of a name.
        if Feature::standard(gone.name()) != Some(gone) {
            return followers;
        }
        for &(dependent, needed) in PREREQUISITES {
            if needed == gone.name() {
                followers.extend(Feature::named(dependent).iter().map(MaskedItem::Feature));
            }
        }
        for &(dependent, choices) in NEEDS_ONE_OF {
            if choices.contains(&gone.name()) && !self.still_has_one_of(choices) {
                followers.extend(Feature::named(dependent).iter().map(MaskedItem::Feature));
            }
        }
        for &(extension, tied) in TIES {
            if tied == gone.name() && self.lists(extension) {
                followers.push(MaskedItem::Extension(extension.to_owned()));
            }
        }
        followers
    }

    /// Whether the masked device meets all of a demand's conditions, but has none of its features.
    fn is_broken(&self, demand: &Demand) -> bool {
        let holds = |need: Need| match need {
            Need::Version(version) => self.device_api >= version,
            Need::Extension(name) => self.lists(name) && self.mask.extension(name).is_none(),
        };
        demand.needs().all(holds)
            && demand.given().all(|feature| self.still_has(feature))
            && !demand.any_of().any(|feature| self.still_has(feature))
    }

    fn can_meet(&self, needs: Needs) -> bool {
        self.can_meet_at(self.api, needs)
    }

    fn can_meet_at(&self, api: Api, needs: Needs) -> bool {
        needs.are_met(api, |name| self.can_enable(api, name))
    }

    fn can_enable(&self, api: Api, name: &str) -> bool {
        if self.mask.extension(name).is_some() {
            return false;
        }
        if self.lists(name) {
            return true;
        }
        let Some(extension) = Extension::named(name) else {
            return false;
        };
        extension.level == Level::Instance || extension.is_core_in(api)
    }

    fn lists(&self, name: &str) -> bool {
        self.listed.iter().any(|listed| listed == name)
    }

    fn still_has(&self, feature: &'static Feature) -> bool {
        self.mask.feature(feature).is_none() && self.device.supports(feature)
    }

    fn still_has_one_of(&self, names: &[&str]) -> bool {
        let mut features = names.iter().filter_map(|name| Feature::standard(name));
        features.any(|feature| self.still_has(feature))
    }

    fn was_offered(&self, item: &MaskedItem) -> bool {
        match item {
            MaskedItem::Extension(name) => self.lists(name),
            MaskedItem::Feature(feature) => self.device.supports(feature),
        }
    }

    fn is_mandatory(&self, item: &MaskedItem) -> bool {
        let since = item.feature().and_then(Feature::mandatory_since);
        since.is_some_and(|since| self.device_api >= since)
    }
}

/// What to take away so that a demand no longer applies. `None` if it rests on the version alone.
fn condition_to_remove(demand: &Demand) -> Option<MaskedItem> {
    if let Some(feature) = demand.given().next() {
        return Some(MaskedItem::Feature(feature));
    }
    let extension = demand.needs().find_map(Need::extension)?;
    Some(MaskedItem::Extension(extension.to_owned()))
}

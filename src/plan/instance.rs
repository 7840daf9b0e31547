//! Plans what to add to an instance.

use super::{InstanceTerms, Obstacle};
use crate::policy::{Debug, Policy};
use crate::registry::rules::LOADER_EXTENSIONS;
use crate::registry::{Api, Extension, Feature, Level, Need, Needs, Structure};

pub const PROPERTIES2: &str = "VK_KHR_get_physical_device_properties2";
/// Defines the struct that holds a device's UUID.
pub const EXTERNAL_MEMORY: &str = "VK_KHR_external_memory_capabilities";

#[derive(Debug, Default)]
pub struct InstancePlan {
    pub extensions: Vec<&'static str>,
    pub skipped: Vec<(&'static str, Obstacle)>,
}

/// Availability is not checked: the loader hands each driver only the extensions that it has, and
/// a layer cannot safely ask for the list.
pub fn plan_instance(policy: &Policy, asked: &InstanceTerms) -> InstancePlan {
    let mut planner = Planner {
        asked,
        prepared: Vec::new(),
        extensions: Vec::new(),
    };
    let for_us = [
        Some(PROPERTIES2),
        Some(EXTERNAL_MEMORY),
        (policy.debug == Debug::Utils).then_some("VK_EXT_debug_utils"),
        (policy.debug == Debug::Report).then_some("VK_EXT_debug_report"),
    ];
    let mut skipped = Vec::new();
    for name in for_us
        .into_iter()
        .flatten()
        .chain(policy.instance_extensions.iter().copied())
    {
        skipped.extend(planner.add(name).err().map(|obstacle| (name, obstacle)));
    }
    // What the device will need of the instance. Its own plan reports whatever is still missing.
    let quirks = policy.quirk.iter();
    for name in policy
        .extensions
        .iter()
        .chain(quirks.clone().flat_map(|quirk| &quirk.extensions))
    {
        let _ = planner.add(name);
    }
    policy
        .features
        .iter()
        .chain(quirks.flat_map(|quirk| &quirk.features))
        .for_each(|name| planner.prepare(name));
    InstancePlan {
        extensions: planner.extensions,
        skipped,
    }
}

impl InstanceTerms {
    /// The terms of an instance whose program asked for these, and the plan that changed them.
    pub fn planned(policy: &Policy, api: Api, extensions: Vec<String>) -> (Self, InstancePlan) {
        let mut terms = Self { api, extensions };
        let plan = plan_instance(policy, &terms);
        terms
            .extensions
            .extend(plan.extensions.iter().map(|name| (*name).to_owned()));
        (terms, plan)
    }
}

struct Planner<'a> {
    asked: &'a InstanceTerms,
    /// The structs whose needs are met already, since several features share one.
    prepared: Vec<u32>,
    extensions: Vec<&'static str>,
}

impl Planner<'_> {
    /// Adds an instance extension, or the instance extensions under a device extension.
    fn add(&mut self, name: &str) -> Result<(), Obstacle> {
        let extension = Extension::named(name).ok_or(Obstacle::Unsupported)?;
        // A core extension is left out: naming properties2 reroutes the program's calls past some layers.
        if extension.is_core_in(self.asked.api)
            || self.asked.enables(name)
            || self.extensions.contains(&extension.name())
        {
            return Ok(());
        }
        if !extension.is_for_this_system() {
            return Err(Obstacle::OtherSystem);
        }
        if LOADER_EXTENSIONS.contains(&extension.name()) {
            return Err(Obstacle::ReadByLoader);
        }
        self.meet(extension.needs)?;
        self.extensions
            .extend((extension.level == Level::Instance).then_some(extension.name()));
        Ok(())
    }

    fn meet(&mut self, needs: Needs) -> Result<(), Obstacle> {
        let before = self.extensions.len();
        let mut outcome = Ok(());
        for mut alternative in needs.alternatives() {
            outcome = alternative.try_for_each(|need| match need {
                Need::Version(api) => require_version(self.asked.api, api),
                Need::Extension(name) => self.add(name),
            });
            if outcome.is_ok() {
                break;
            }
            self.extensions.truncate(before);
        }
        outcome
    }

    /// The device is not known yet, so this serves every extension that could provide the feature.
    fn prepare(&mut self, feature: &str) {
        let structures = Feature::named(feature)
            .iter()
            .filter_map(|row| Structure::find(row.own()?.stype));
        for structure in structures {
            if self.prepared.contains(&structure.stype) {
                continue;
            }
            self.prepared.push(structure.stype);
            for need in structure.needs.alternatives().flatten() {
                if let Need::Extension(name) = need {
                    let _ = self.add(name);
                }
            }
        }
    }
}

pub(super) fn require_version(actual: Api, needed: Api) -> Result<(), Obstacle> {
    if actual >= needed {
        Ok(())
    } else {
        Err(Obstacle::NeedsVersion(needed))
    }
}

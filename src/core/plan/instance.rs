//! Plans what to add to an instance.
//!
//! An instance gains extensions for three reasons: the layer's own queries and debug messages need
//! them, the policy names them, or something that a device may be given later depends on them. No
//! device is known yet, so the plan provides for every one that the policy could apply to.
//!
//! For example, a Vulkan 1.0 program runs under `extensions = "VK_KHR_swapchain"`. Its instance gains
//! the two extensions that let the layer tell devices apart, and `VK_KHR_surface`, which a swapchain
//! depends on. A Vulkan 1.1 program gains only `VK_KHR_surface`, since the other two are core there.

use super::{InstanceConfig, Obstacle};
use crate::core::policy::{Debug, Policy};
use crate::core::registry::rules::LOADER_EXTENSIONS;
use crate::core::registry::{Api, Extension, Feature, Level, Need, Needs};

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
fn plan_instance(policy: &Policy, asked: &InstanceConfig) -> InstancePlan {
    let mut planner = InstancePlanner {
        asked,
        prepared: Vec::new(),
        extensions: Vec::new(),
    };
    let mut skipped = Vec::new();
    for name in wanted_extensions(policy) {
        if let Err(obstacle) = planner.add(name) {
            skipped.push((name, obstacle));
        }
    }
    let quirk_extensions = policy.quirk.iter().flat_map(|quirk| &quirk.extensions);
    for name in policy.extensions.iter().chain(quirk_extensions) {
        planner.prepare_extension(name);
    }
    let quirk_features = policy.quirk.iter().flat_map(|quirk| &quirk.features);
    for name in policy.features.iter().chain(quirk_features) {
        planner.prepare_feature(name);
    }
    InstancePlan {
        extensions: planner.extensions,
        skipped,
    }
}

/// The instance extensions that the layer needs, then those that the policy names.
fn wanted_extensions(policy: &Policy) -> Vec<&'static str> {
    let mut wanted = vec![PROPERTIES2, EXTERNAL_MEMORY];
    wanted.extend(debug_extension(policy.debug));
    wanted.extend(&policy.instance_extensions);
    wanted
}

pub fn debug_extension(mode: Debug) -> Option<&'static str> {
    match mode {
        Debug::Off => None,
        Debug::Utils => Some("VK_EXT_debug_utils"),
        Debug::Report => Some("VK_EXT_debug_report"),
    }
}

impl InstanceConfig {
    /// These terms with what the policy adds, and the plan that changed them.
    pub fn planned(mut self, policy: &Policy) -> (Self, InstancePlan) {
        let plan = plan_instance(policy, &self);
        for &name in &plan.extensions {
            self.extensions.push(name.to_owned());
        }
        (self, plan)
    }
}

struct InstancePlanner<'a> {
    asked: &'a InstanceConfig,
    /// The structs whose needs are met already, since several features share one.
    prepared: Vec<u32>,
    extensions: Vec<&'static str>,
}

impl InstancePlanner<'_> {
    /// Adds an instance extension, or the instance extensions under a device extension.
    fn add(&mut self, name: &str) -> Result<(), Obstacle> {
        let extension = Extension::named(name).ok_or(Obstacle::Unsupported)?;
        // A core extension is left out: naming properties2 reroutes the program's calls past some
        // layers.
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
        if extension.level == Level::Device {
            return Ok(());
        }
        // The layers below would take it as enabled, and make the queries that such a loader crashes on.
        if self.asked.has_old_loader {
            return Err(Obstacle::OldLoader);
        }
        self.extensions.push(extension.name());
        Ok(())
    }

    /// Meets the first alternative that can be met. If none can, the obstacle is the last one's.
    fn meet(&mut self, needs: Needs) -> Result<(), Obstacle> {
        let before = self.extensions.len();
        let mut outcome = Ok(());
        for alternative in needs.alternatives() {
            outcome = self.meet_all(alternative);
            if outcome.is_ok() {
                break;
            }
            self.extensions.truncate(before);
        }
        outcome
    }

    fn meet_all(&mut self, needs: impl Iterator<Item = Need>) -> Result<(), Obstacle> {
        for need in needs {
            match need {
                Need::Version(api) => require_version(self.asked.api, api)?,
                Need::Extension(name) => self.add(name)?,
            }
        }
        Ok(())
    }

    /// Adds what a device extension needs of the instance.
    fn prepare_extension(&mut self, name: &str) {
        // The device's own plan reports whatever is still missing.
        let _ = self.add(name);
    }

    /// The device is not known yet, so this serves every extension that could provide the feature.
    fn prepare_feature(&mut self, name: &str) {
        let rows = Feature::named(name);
        for structure in rows.iter().filter_map(Feature::own_structure) {
            if self.prepared.contains(&structure.stype) {
                continue;
            }
            self.prepared.push(structure.stype);
            for extension in structure.needs.extensions() {
                self.prepare_extension(extension);
            }
        }
    }
}

pub(super) fn require_version(actual: Api, needed: Api) -> Result<(), Obstacle> {
    if actual < needed {
        return Err(Obstacle::NeedsVersion(needed));
    }
    Ok(())
}

//! Plans what to add to a device.
//!
//! Each feature and extension that the policy asks for is added whole or not at all, and never so
//! that the request becomes invalid. Adding one may add what it needs. Those steps run inside
//! `attempt`, which takes them back if a later one meets an obstacle.
//!
//! For example, the policy asks for `shaderInt8`, and the program uses Vulkan 1.1. The feature's
//! struct needs Vulkan 1.2 or `VK_KHR_shader_float16_int8`. The first alternative fails, so the plan
//! adds that extension and then the bit. If the extension is masked, it adds neither. Had the
//! program used Vulkan 1.2 and chained a `VkPhysicalDeviceVulkan12Features` (an "aggregate"), the
//! bit would go there, because the two structs may not be in one chain.

use super::instance::require_version;
use super::{InstanceConfig, Mask, Obstacle, Request};
use crate::core::device::Device;
use crate::core::policy::{Policy, Quirk};
use crate::core::registry::rules::{
    CONFLICTS, Conflict, NEGATIVE_VIEWPORT, PREREQUISITES, ROBUSTNESS_CONFLICT, TIES, conflicting,
    tied_extension,
};
use crate::core::registry::{
    Api, BASE_FEATURES, Bit, Extension, Feature, Level, Need, Needs, Structure,
};

#[derive(Clone, Debug, Default)]
pub struct Additions {
    /// Each goes into the program's struct of that type, or into a new one if it has none.
    pub bits: Vec<Bit>,
    pub features: Vec<&'static str>,
    pub extensions: Vec<&'static str>,
}

impl Additions {
    pub fn is_empty(&self) -> bool {
        self.bits.is_empty() && self.extensions.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.features.iter().chain(&self.extensions).copied()
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    pub additions: Additions,
    pub skipped: Vec<(&'static str, Obstacle)>,
}

/// `members` are the physical devices behind the logical one: one, or those of a device group.
pub fn plan<D: Device>(
    policy: &Policy,
    instance: &InstanceConfig,
    members: &[D],
    masks: &[&Mask],
    request: &Request,
) -> Plan {
    if policy.passthrough || members.is_empty() {
        return Plan::default();
    }
    let mut quirks = Vec::new();
    for quirk in &policy.quirk {
        if members
            .iter()
            .any(|member| quirk.device.matches(member, members))
        {
            quirks.push(quirk);
        }
    }
    let real_api = members.iter().map(D::api).fold(instance.api, Api::min);
    let mut planner = DevicePlanner {
        instance,
        members,
        masks,
        request,
        quirks: &quirks,
        api: masks.iter().fold(real_api, |api, mask| mask.caps.api(api)),
        added: Additions::default(),
    };

    let mut skipped = Vec::new();
    let quirk_features = quirks.iter().flat_map(|quirk| &quirk.features);
    for &name in policy.features.iter().chain(quirk_features) {
        if let Err(obstacle) = planner.attempt(&|planner| planner.add_feature(name)) {
            skipped.push((name, obstacle));
        }
    }
    let quirk_extensions = quirks.iter().flat_map(|quirk| &quirk.extensions);
    for &name in policy.extensions.iter().chain(quirk_extensions) {
        if let Err(obstacle) = planner.attempt(&|planner| planner.add_extension(name)) {
            skipped.push((name, obstacle));
        }
    }
    Plan {
        additions: planner.added,
        skipped,
    }
}

type Step = Result<(), Obstacle>;

/// Whose needs are being met. A core version stands in for a promoted extension that another
/// extension depends on, but not for one that a struct comes from: some structs were left out of
/// the promotion.
#[derive(Clone, Copy, PartialEq)]
enum Dependent {
    Extension,
    Structure,
}

struct DevicePlanner<'a, D> {
    instance: &'a InstanceConfig,
    members: &'a [D],
    masks: &'a [&'a Mask],
    request: &'a Request,
    quirks: &'a [&'a Quirk],
    /// The version that the logical device will have.
    api: Api,
    added: Additions,
}

/// The steps that add something.
impl<D: Device> DevicePlanner<'_, D> {
    /// Keeps a step's additions only if all of it works.
    fn attempt(&mut self, step: &dyn Fn(&mut Self) -> Step) -> Step {
        let bits_before = self.added.bits.len();
        let features_before = self.added.features.len();
        let extensions_before = self.added.extensions.len();
        let outcome = step(self);
        if outcome.is_err() {
            self.added.bits.truncate(bits_before);
            self.added.features.truncate(features_before);
            self.added.extensions.truncate(extensions_before);
        }
        outcome
    }

    /// A name has several rows if several extensions define it. Any one of them will do.
    fn add_feature(&mut self, name: &'static str) -> Step {
        let rows = Feature::named(name);
        if rows.iter().any(|row| self.has_bit(row)) {
            return Ok(());
        }
        self.check_quirks(name)?;
        let mut obstacle = Obstacle::Unsupported;
        for row in self.rows_to_try(rows) {
            match self.attempt(&|planner| planner.add_row(row)) {
                Ok(()) => return Ok(()),
                // Any other obstacle tells the user more.
                Err(Obstacle::Unsupported) => {}
                Err(other) => obstacle = other,
            }
        }
        Err(obstacle)
    }

    /// Only the row of an extension that is enabled already, if there is one.
    fn rows_to_try(&self, rows: &'static [Feature]) -> &'static [Feature] {
        for row in rows {
            let Some(structure) = row.own_structure() else {
                continue;
            };
            if structure
                .needs
                .are_met(Api(1, 0), |name| self.has_extension(name))
            {
                return std::slice::from_ref(row);
            }
        }
        rows
    }

    fn add_row(&mut self, feature: &'static Feature) -> Step {
        self.check_feature(feature)?;
        for &(dependent, needed) in PREREQUISITES {
            if dependent == feature.name() {
                self.add_prerequisite(needed)?;
            }
        }
        if let Err(obstacle) = self.attempt(&|planner| planner.set_bit(feature)) {
            let Some(extension) = self.extension_instead_of_bit(feature) else {
                return Err(obstacle);
            };
            self.add_extension(extension)?;
        }
        self.added.features.push(feature.name());
        Ok(())
    }

    fn add_prerequisite(&mut self, feature: &'static str) -> Step {
        self.add_feature(feature)
            .map_err(|obstacle| Obstacle::Prerequisite(feature, obstacle.into()))
    }

    fn set_bit(&mut self, feature: &Feature) -> Step {
        let Some(bit) = self.chained_aggregate(feature).or(feature.own()) else {
            return Err(Obstacle::NeedsAggregate);
        };
        self.check_chain(feature, bit)?;
        let structure = Structure::find(bit.stype).ok_or(Obstacle::Unsupported)?;
        self.meet(structure.needs, Dependent::Structure)?;
        self.added.bits.push(bit);
        Ok(())
    }

    fn add_extension(&mut self, name: &'static str) -> Step {
        if self.has_extension(name) {
            return Ok(());
        }
        let extension = self.check_extension(name)?;
        self.meet(extension.needs, Dependent::Extension)?;
        self.added.extensions.push(name);
        // Beside an aggregate, the extension demands its bit there.
        for &(tied_extension, feature) in TIES {
            if tied_extension == name && self.is_in_chained_aggregate(feature) {
                self.add_prerequisite(feature)?;
            }
        }
        Ok(())
    }

    /// Meets the first alternative that can be met. If none can, the obstacle is the last one's.
    fn meet(&mut self, needs: Needs, dependent: Dependent) -> Step {
        let is_enabled = |name: &str| self.has_extension(name) || self.instance.enables(name);
        if needs.are_met(self.api, is_enabled) {
            return Ok(());
        }
        let mut outcome = Ok(());
        for alternative in needs.alternatives() {
            outcome = self.attempt(&|planner| planner.meet_all(alternative.clone(), dependent));
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    fn meet_all(&mut self, needs: impl Iterator<Item = Need>, dependent: Dependent) -> Step {
        for need in needs {
            match need {
                Need::Version(api) => require_version(self.api, api)?,
                Need::Extension(name) => self.require_extension(name, dependent)?,
            }
        }
        Ok(())
    }

    fn require_extension(&mut self, name: &'static str, dependent: Dependent) -> Step {
        let extension = Extension::named(name).ok_or(Obstacle::Unsupported)?;
        if extension.level == Level::Instance {
            if extension.is_core_in(self.instance.api) || self.instance.enables(name) {
                return Ok(());
            }
            if self.instance.has_old_loader {
                return Err(Obstacle::OldLoader);
            }
            return Err(Obstacle::NeedsInstanceExtension(name));
        }
        let core_stands_in = dependent == Dependent::Extension && extension.is_core_in(self.api);
        match self.attempt(&|planner| planner.add_extension(name)) {
            Ok(()) => Ok(()),
            Err(Obstacle::Unsupported | Obstacle::Masked(_)) if core_stands_in => Ok(()),
            Err(obstacle) => Err(Obstacle::Prerequisite(name, obstacle.into())),
        }
    }
}

/// The checks for obstacles.
impl<D: Device> DevicePlanner<'_, D> {
    fn check_feature(&self, feature: &'static Feature) -> Step {
        let needs_query = feature.own().is_none_or(|bit| bit.stype != BASE_FEATURES);
        if needs_query && self.instance.has_only_basic_queries() {
            return Err(Obstacle::OldLoader);
        }
        if !self.members.iter().all(|member| member.supports(feature)) {
            return Err(Obstacle::Unsupported);
        }
        if let Some(removal) = self.masks.iter().find_map(|mask| mask.feature(feature)) {
            return Err(Obstacle::Masked(removal.rule.origin.clone()));
        }
        // Conflicts are between the standard rows of their names.
        if Feature::standard(feature.name()) == Some(feature) {
            self.check_conflicts(feature.name())?;
        }
        Ok(())
    }

    fn check_extension(&self, name: &str) -> Result<&'static Extension, Obstacle> {
        self.check_quirks(name)?;
        if let Some(removal) = self.masks.iter().find_map(|mask| mask.extension(name)) {
            return Err(Obstacle::Masked(removal.rule.origin.clone()));
        }
        let extension = Extension::named(name).ok_or(Obstacle::Unsupported)?;
        let members = self.members;
        if !members.iter().all(|member| member.lists_extension(name)) {
            return Err(Obstacle::Unsupported);
        }
        if name == NEGATIVE_VIEWPORT && members.iter().any(|member| member.api() >= Api(1, 1)) {
            return Err(Obstacle::Conflict("Vulkan 1.1"));
        }
        self.check_conflicts(name)?;
        Ok(extension)
    }

    fn check_quirks(&self, name: &str) -> Step {
        for quirk in self.quirks {
            if quirk.skip.contains(&name) {
                return Err(Obstacle::Quirk(quirk.origin.clone()));
            }
        }
        Ok(())
    }

    fn check_conflicts(&self, name: &str) -> Step {
        for conflict in CONFLICTS {
            if let Some(conflicting_name) = self.enabled_conflict(name, conflict) {
                return Err(Obstacle::Conflict(conflicting_name));
            }
        }
        let Some(conflicting_name) = self.enabled_conflict(name, &ROBUSTNESS_CONFLICT) else {
            return Ok(());
        };
        if self.members.iter().all(D::is_robust_after_bind) {
            return Ok(());
        }
        Err(Obstacle::Conflict(conflicting_name))
    }

    /// Whether a struct that is newer than our table keeps us from setting the bit.
    fn check_chain(&self, feature: &Feature, bit: Bit) -> Step {
        if let Some(unknown) = self.request.obstacle_before(bit.stype) {
            return Err(Obstacle::BehindUnknown(unknown));
        }
        // A future aggregate may hold the feature, and then its own struct must not be added.
        let adds_struct = bit.stype != BASE_FEATURES && self.request.find(bit.stype).is_none();
        if !adds_struct || feature.aggregate().is_some() {
            return Ok(());
        }
        if let Some(unknown) = self.request.unknown_core_struct() {
            return Err(Obstacle::MaybeAbsorbed(unknown));
        }
        Ok(())
    }
}

/// Questions about the request, with what has been added so far.
impl<D> DevicePlanner<'_, D> {
    fn has_bit(&self, feature: &Feature) -> bool {
        let is_set = |bit: Bit| self.request.has(bit) || self.added.bits.contains(&bit);
        feature.bits().any(is_set)
    }

    fn has_extension(&self, name: &str) -> bool {
        self.request.extensions.iter().any(|asked| asked == name)
            || self.added.extensions.contains(&name)
    }

    /// What is enabled on the other side of the conflict from `name`.
    fn enabled_conflict(&self, name: &str, conflict: &Conflict) -> Option<&'static str> {
        for &conflicting_name in conflicting(name, conflict) {
            let is_feature_set =
                Feature::standard(conflicting_name).is_some_and(|row| self.has_bit(row));
            if is_feature_set || self.has_extension(conflicting_name) {
                return Some(conflicting_name);
            }
        }
        None
    }

    /// The feature's bit in an aggregate that the program chains. We never add an aggregate.
    fn chained_aggregate(&self, feature: &Feature) -> Option<Bit> {
        let bit = feature.aggregate()?;
        self.request.find(bit.stype).is_some().then_some(bit)
    }

    fn is_in_chained_aggregate(&self, feature: &str) -> bool {
        let rows = Feature::named(feature);
        rows.iter().any(|row| self.chained_aggregate(row).is_some())
    }

    /// The extension that turns a feature on by itself, which it does only without an aggregate.
    fn extension_instead_of_bit(&self, feature: &Feature) -> Option<&'static str> {
        if self.chained_aggregate(feature).is_some() {
            return None;
        }
        tied_extension(feature.name())
    }
}

//! Plans what to add to a device.

use super::instance::require_version;
use super::mask::Removal;
use super::{InstanceTerms, Mask, Obstacle, Request};
use crate::device::Device;
use crate::policy::{Policy, Quirk};
use crate::registry::rules::{
    CONFLICTS, NEGATIVE_VIEWPORT, PREREQUISITES, ROBUSTNESS_CONFLICT, TIES, tied_extension,
};
use crate::registry::{Api, BASE_FEATURES, Bit, Extension, Feature, Level, Need, Needs, Structure};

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
    instance: &InstanceTerms,
    members: &[D],
    masks: &[&Mask],
    request: &Request,
) -> Plan {
    if policy.passthrough || members.is_empty() {
        return Plan::default();
    }
    let applies = |quirk: &&Quirk| {
        members
            .iter()
            .any(|member| quirk.device.matches(member, members))
    };
    let quirks: Vec<&Quirk> = policy.quirk.iter().filter(applies).collect();
    let api = members.iter().map(D::api).fold(instance.api, Api::min);
    let mut planner = Planner {
        instance,
        members,
        masks,
        request,
        quirks: &quirks,
        api,
        added: Additions::default(),
    };

    let mut skipped = Vec::new();
    for name in policy
        .features
        .iter()
        .chain(quirks.iter().flat_map(|quirk| &quirk.features))
    {
        skipped.extend(
            planner
                .attempt(&|planner| planner.add_feature(name))
                .err()
                .map(|why| (*name, why)),
        );
    }
    for name in policy
        .extensions
        .iter()
        .chain(quirks.iter().flat_map(|quirk| &quirk.extensions))
    {
        skipped.extend(
            planner
                .attempt(&|planner| planner.add_extension(name))
                .err()
                .map(|why| (*name, why)),
        );
    }
    Plan {
        additions: planner.added,
        skipped,
    }
}

type Outcome = Result<(), Obstacle>;

/// Whose needs are being met. A core version stands in for a promoted extension that another extension
/// depends on, but not for one that a struct comes from: some structs were left out of the promotion.
#[derive(Clone, Copy, PartialEq)]
enum Dependent {
    Extension,
    Structure,
}

struct Planner<'a, D> {
    instance: &'a InstanceTerms,
    members: &'a [D],
    masks: &'a [&'a Mask],
    request: &'a Request,
    quirks: &'a [&'a Quirk],
    /// The version that the logical device will have.
    api: Api,
    added: Additions,
}

impl<D: Device> Planner<'_, D> {
    /// Keeps a step's additions only if all of it works.
    fn attempt(&mut self, step: &dyn Fn(&mut Self) -> Outcome) -> Outcome {
        let Additions {
            bits,
            features,
            extensions,
        } = &self.added;
        let before = [bits.len(), features.len(), extensions.len()];
        step(self).inspect_err(|_| {
            self.added.bits.truncate(before[0]);
            self.added.features.truncate(before[1]);
            self.added.extensions.truncate(before[2]);
        })
    }

    fn has_bit(&self, feature: &Feature) -> bool {
        feature
            .bits()
            .any(|bit| self.request.has(bit) || self.added.bits.contains(&bit))
    }

    fn has_extension(&self, name: &str) -> bool {
        self.request.extensions.iter().any(|asked| asked == name)
            || self.added.extensions.contains(&name)
    }

    fn check_quirks(&self, name: &str) -> Outcome {
        let quirk = self.quirks.iter().find(|quirk| quirk.skip.contains(&name));
        quirk.map_or(Ok(()), |quirk| Err(Obstacle::Quirk(quirk.origin.clone())))
    }

    fn check_masks(&self, find: impl Fn(&Mask) -> Option<&Removal>) -> Outcome {
        let removal = self.masks.iter().find_map(|mask| find(mask));
        removal.map_or(Ok(()), |removal| {
            Err(Obstacle::Masked(removal.rule.origin.clone()))
        })
    }

    fn check_conflicts(&self, name: &str) -> Outcome {
        let is_on = |other: &&&str| {
            self.has_extension(other)
                || Feature::named(other)
                    .first()
                    .is_some_and(|row| self.has_bit(row))
        };
        let rival = |(left, right): &(&'static [&'static str], &'static [&'static str])| {
            let others = [(left, right), (right, left)]
                .into_iter()
                .find(|(side, _)| side.contains(&name))?
                .1;
            others.iter().find(is_on).copied()
        };
        let robustness = || {
            rival(&ROBUSTNESS_CONFLICT)
                .filter(|_| !self.members.iter().all(D::is_robust_after_bind))
        };
        CONFLICTS
            .iter()
            .find_map(rival)
            .or_else(robustness)
            .map_or(Ok(()), |other| Err(Obstacle::Conflict(other)))
    }

    /// The feature's bit in an aggregate that the program chains. We never add an aggregate.
    fn chained_aggregate(&self, feature: &Feature) -> Option<Bit> {
        feature
            .aggregate()
            .filter(|bit| self.request.find(bit.stype).is_some())
    }

    fn add_feature(&mut self, name: &'static str) -> Outcome {
        let rows = Feature::named(name);
        if rows.iter().any(|row| self.has_bit(row)) {
            return Ok(());
        }
        self.check_quirks(name)?;
        // Of a name that several extensions share, the one that the program already uses comes first.
        let in_use = |row: &&Feature| {
            let structure = row.own().and_then(|bit| Structure::find(bit.stype));
            rows.len() > 1
                && structure
                    .is_some_and(|it| it.needs.are_met(Api(1, 0), |name| self.has_extension(name)))
        };
        let mut obstacle = Obstacle::Unsupported;
        for row in rows.iter().find(in_use).map_or(rows, std::slice::from_ref) {
            match self.attempt(&|planner| planner.add_row(row, row == &rows[0])) {
                Err(Obstacle::Unsupported) => {}
                Err(other) => obstacle = other,
                Ok(()) => return Ok(()),
            }
        }
        Err(obstacle)
    }

    /// Conflicts are between the standard rows of their names.
    fn add_row(&mut self, feature: &'static Feature, is_standard: bool) -> Outcome {
        if !self.members.iter().all(|member| member.supports(feature)) {
            return Err(Obstacle::Unsupported);
        }
        self.check_masks(|mask| mask.feature(feature))?;
        if is_standard {
            self.check_conflicts(feature.name())?;
        }
        for (_, needed) in PREREQUISITES
            .iter()
            .filter(|(name, _)| *name == feature.name())
        {
            self.add_feature(needed)
                .map_err(|why| Obstacle::Prerequisite(needed, why.into()))?;
        }
        let by_struct = self.attempt(&|planner| planner.set_bit(feature));
        match (by_struct, tied_extension(feature.name())) {
            (Err(_), Some(extension)) if self.chained_aggregate(feature).is_none() => {
                self.add_extension(extension)?
            }
            (outcome, _) => outcome?,
        }
        self.added.features.push(feature.name());
        Ok(())
    }

    fn set_bit(&mut self, feature: &Feature) -> Outcome {
        let bit = self
            .chained_aggregate(feature)
            .or(feature.own())
            .ok_or(Obstacle::NeedsAggregate)?;
        if let Some(unknown) = self.request.obstacle_before(bit.stype) {
            return Err(Obstacle::BehindUnknown(unknown));
        }
        let absorbable = feature.aggregate().is_none()
            && bit.stype != BASE_FEATURES
            && self.request.find(bit.stype).is_none();
        if let Some(unknown) = self.request.unknown_core_struct().filter(|_| absorbable) {
            return Err(Obstacle::MaybeAbsorbed(unknown));
        }
        self.meet(
            Structure::find(bit.stype)
                .ok_or(Obstacle::Unsupported)?
                .needs,
            Dependent::Structure,
        )?;
        self.added.bits.push(bit);
        Ok(())
    }

    fn add_extension(&mut self, name: &'static str) -> Outcome {
        if self.has_extension(name) {
            return Ok(());
        }
        self.check_quirks(name)?;
        self.check_masks(|mask| mask.extension(name))?;
        let offered = |_: &&Extension| {
            self.members
                .iter()
                .all(|member| member.lists_extension(name))
        };
        let extension = Extension::named(name)
            .filter(offered)
            .ok_or(Obstacle::Unsupported)?;
        if name == NEGATIVE_VIEWPORT && self.members.iter().any(|member| member.api() >= Api(1, 1))
        {
            return Err(Obstacle::Conflict("Vulkan 1.1"));
        }
        self.check_conflicts(name)?;
        self.meet(extension.needs, Dependent::Extension)?;
        self.added.extensions.push(name);
        for (_, tied) in TIES.iter().filter(|(extension, _)| *extension == name) {
            if Feature::named(tied)
                .iter()
                .any(|row| self.chained_aggregate(row).is_some())
            {
                self.add_feature(tied)
                    .map_err(|why| Obstacle::Prerequisite(tied, why.into()))?;
            }
        }
        Ok(())
    }

    fn meet(&mut self, needs: Needs, dependent: Dependent) -> Outcome {
        if needs.are_met(self.api, |name| {
            self.has_extension(name) || self.instance.enables(name)
        }) {
            return Ok(());
        }
        let mut outcome = Ok(());
        for alternative in needs.alternatives() {
            outcome = self.attempt(&|planner| {
                alternative
                    .clone()
                    .try_for_each(|need| planner.meet_one(need, dependent))
            });
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    fn meet_one(&mut self, need: Need, dependent: Dependent) -> Outcome {
        let name = match need {
            Need::Version(api) => return require_version(self.api, api),
            Need::Extension(name) => name,
        };
        let extension = Extension::named(name).ok_or(Obstacle::Unsupported)?;
        if extension.level == Level::Instance {
            let present = extension.is_core_in(self.instance.api) || self.instance.enables(name);
            return if present {
                Ok(())
            } else {
                Err(Obstacle::NeedsInstanceExtension(name))
            };
        }
        let core_stands_in = dependent == Dependent::Extension && extension.is_core_in(self.api);
        match self.attempt(&|planner| planner.add_extension(name)) {
            Err(Obstacle::Unsupported | Obstacle::Masked(_)) if core_stands_in => Ok(()),
            outcome => outcome.map_err(|why| Obstacle::Prerequisite(name, why.into())),
        }
    }
}

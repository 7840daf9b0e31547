//! What other tools' variables ask for.

pub mod amd_layer;
mod overrides;
pub mod scheduler;

use std::sync::Arc;

use super::assignment::{Assignment, Effect, Entry, Rank};
use super::keys::{KEYS, Key};
use super::syntax::origin::{Origin, Source};
use super::syntax::statement::Statement;
use super::variables::{Lookups, Variables};
use crate::core::env_vars::{GL_DRIVER_OVERRIDES, LOADER_ID_FILTERS};
use amd_layer::AmdLayer;
pub use overrides::{DeviceOverride, GRAPHICS_SETTINGS, OVERRIDE_VARIABLES, OverrideTarget};
use scheduler::Allocation;

#[derive(Clone, Debug, Default)]
pub struct External {
    /// Strongest first.
    pub overrides: Vec<DeviceOverride>,
    /// Whether a launch's choice takes the place of `prefer`.
    pub beats_prefer: bool,
    pub force_default: Option<Arc<Statement>>,
    /// One for each of `follow_cuda` and `follow_visible` that is on.
    pub job_allocations: Vec<Arc<Allocation>>,
    /// The process's number in a parallel job.
    pub local_rank: Option<usize>,
    /// The variable for which Mesa's layer, reading it too, would pass on only one device.
    pub mesa_single_device_variable: Option<Arc<Statement>>,
    /// The variable for which the loader will filter our list again.
    pub id_filter: Option<Origin>,
    pub amd_layer: Option<AmdLayer>,
}

impl External {
    /// Reads the variables that concern every program.
    pub(super) fn read(variables: &Variables, lookups: Lookups) -> Self {
        let mut overrides = overrides::read_all(variables);
        let force_default = overrides::read_force_default(variables);
        if let Some(statement) = &force_default {
            overrides.push(DeviceOverride {
                target: OverrideTarget::MesaDefault,
                exclusive: false,
                statement: statement.clone(),
            });
        }
        let is_set = |name: &&str| {
            variables
                .get(name)
                .is_some_and(|ids| !ids.trim().is_empty())
        };
        let id_filter = LOADER_ID_FILTERS.into_iter().find(is_set);
        let exclusive = overrides
            .iter()
            .find(|device_override| device_override.exclusive);
        Self {
            mesa_single_device_variable: exclusive
                .map(|device_override| device_override.statement.clone())
                .or(force_default.clone()),
            overrides,
            force_default,
            id_filter: id_filter.map(|name| Source::Variable(name.into()).at(0)),
            amd_layer: AmdLayer::read(variables, lookups),
            ..Self::default()
        }
    }

    /// Reads the variables that only some keys need, for those that are in use.
    pub(super) fn read_for_keys(
        &mut self,
        is_in_use: &dyn Fn(Key) -> bool,
        variables: &Variables,
        lookups: Lookups,
    ) {
        for key in [Key::FollowCuda, Key::FollowVisible] {
            if is_in_use(key) {
                self.job_allocations
                    .push(Allocation::read(key, variables, lookups).into());
            }
        }
        if is_in_use(Key::Spread) {
            self.local_rank = scheduler::local_rank(variables);
        }
    }

    /// What the variables say of our keys.
    pub(super) fn entries(&self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();
        for device_override in &self.overrides {
            let effect = match device_override.target {
                OverrideTarget::MesaDefault => Effect::ImpliedOverride,
                _ => Effect::ExplicitOverride,
            };
            entries
                .push(Assignment::external(Key::Prefer, &device_override.statement, effect).into());
        }
        let exclusive = self
            .overrides
            .iter()
            .filter(|device_override| device_override.exclusive);
        for statement in exclusive
            .map(|device_override| &device_override.statement)
            .chain(&self.force_default)
        {
            entries
                .push(Assignment::external(Key::Limit, statement, Effect::ExplicitOverride).into());
        }
        if let Some(filter) = &self.id_filter {
            for key in KEYS
                .iter()
                .filter(|key| key.row().traits.yields_to_id_filters)
            {
                entries.push(Assignment::turning_off(*key, filter, Rank::LoaderFilter).into());
            }
        }
        entries
    }

    /// Lets no variable ask for a single device.
    pub fn lift_limits(&mut self) {
        self.force_default = None;
        for device_override in &mut self.overrides {
            device_override.exclusive = false;
        }
    }
}

/// Whether Mesa is told to run OpenGL on Vulkan.
pub fn asks_for_zink(variables: &Variables) -> bool {
    let says_zink = |name: &&str| variables.get(name).is_some_and(|driver| driver == "zink");
    GL_DRIVER_OVERRIDES.iter().any(says_zink)
}

//! The layer's decision for one program, as the commands show it.

use std::sync::Arc;

use vkpick::core::decide::{Decision, decide, loader_filters, number};
use vkpick::core::device::{Device, DeviceInfo, Watched};
use vkpick::core::env_vars::{DISABLE_MESA_LAYER, VKPICK_DISABLE};
use vkpick::core::loader::LoaderVersion;
use vkpick::core::plan::{Additions, InstanceTerms, Mask, Request, plan};
use vkpick::core::policy::external::read_force_default;
use vkpick::core::policy::{Facts, Key, Policy, PolicyError, Sources, Statement, Variables};
use vkpick::core::registry::Api;
use vkpick::system::manifests::IMPLICIT_LAYERS;
use vkpick::system::settings;

use crate::probe::{Enumeration, manifests};

pub struct View {
    pub policy: Policy,
    pub errors: Vec<PolicyError>,
    pub devices: Vec<DeviceInfo>,
    pub decision: Decision,
    /// The program's Vulkan version, if it is not the newest.
    pub api: Option<Api>,
    pub loader: LoaderVersion,
}

/// A disabled layer does what `passthrough` does. This says so, with the variable as the origin.
fn disabled_policy() -> Policy {
    let statement = Statement::of_variable(Key::Passthrough.name(), VKPICK_DISABLE, "true");
    Policy::disabled_by(statement.into())
}

/// The variable for which Mesa's layer, if it is on, shows only its default device.
fn mesas_cut(variables: &Variables) -> Option<Arc<Statement>> {
    let variable = read_force_default(variables)?;
    let is_installed = manifests::find(&IMPLICIT_LAYERS)
        .iter()
        .any(|layer| layer.name() == "VK_LAYER_MESA_device_select");
    (is_installed && variables.get(DISABLE_MESA_LAYER).is_none()).then_some(variable)
}

impl View {
    /// With the layer on, whatever VKPICK_DISABLE says.
    pub fn as_if_on(sources: &Sources, facts: &Facts, enumeration: Enumeration) -> Self {
        let (policy, errors) = sources.resolve(facts);
        Self::under(policy, errors, sources, enumeration)
    }

    /// As a program that starts from here would get it.
    pub fn new(sources: &Sources, facts: &Facts, enumeration: Enumeration) -> Self {
        let (mut policy, errors) = sources.resolve(facts);
        if settings::is_disabled() {
            policy = disabled_policy();
        }
        Self::under(policy, errors, sources, enumeration)
    }

    fn under(
        policy: Policy,
        errors: Vec<PolicyError>,
        sources: &Sources,
        enumeration: Enumeration,
    ) -> Self {
        let Enumeration {
            loader, devices, ..
        } = enumeration;
        let mut decision = decide(&policy, &devices);
        number(&mut decision, &policy, &devices);
        // With a policy in force, the layer fetches the whole list from past Mesa's.
        if policy.passthrough
            && let Some(variable) = mesas_cut(&sources.variables)
        {
            loader_filters::apply_mesas_cut(&mut decision, &variable);
        }
        if loader >= LoaderVersion::HAS_ID_FILTERS {
            loader_filters::apply(&mut decision, &devices, &sources.variables);
        }
        Self {
            policy,
            errors,
            devices,
            decision,
            api: None,
            loader,
        }
    }

    pub fn visible(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.decision
            .visible
            .iter()
            .map(|index| &self.devices[*index])
    }

    /// The number to show for a device. A hidden one has none.
    pub fn position(&self, index: usize) -> Option<usize> {
        let verdict = &self.decision.verdicts[index];
        if verdict.hidden.is_some() {
            return None;
        }
        verdict.position
    }

    pub fn mask(&self, device: &impl Device) -> Mask {
        Mask::new(&self.policy, self.api.unwrap_or(device.api()), device)
    }

    /// What is added for a program that asks for nothing.
    pub fn additions(&self, device: &DeviceInfo) -> Additions {
        let device = &Watched::new(device);
        let asked = InstanceTerms::bare(self.api.unwrap_or(device.api()), self.loader);
        let (terms, _) = asked.planned(&self.policy);
        let plan = plan(
            &self.policy,
            &terms,
            std::slice::from_ref(device),
            &[&self.mask(device)],
            &Request::default(),
        );
        // Only now, because planning is what reads the extensions.
        if device.has_failed() {
            Additions::default()
        } else {
            plan.additions
        }
    }
}

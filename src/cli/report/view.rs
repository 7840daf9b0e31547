//! The layer's decision for one program, as the commands show it.

use vkpick::core::decide::{Decision, decide, loader_filters, number};
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::env_vars::VKPICK_DISABLE;
use vkpick::core::loader::LoaderVersion;
use vkpick::core::plan::{InstanceConfig, Mask, Plan, Request, plan};
use vkpick::core::policy::external::read_force_default;
use vkpick::core::policy::{Key, Policy, PolicyError, Sources, Statement};

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::loader::MESA_LAYER;
use crate::probe::Enumeration;

pub struct View {
    pub policy: Policy,
    pub errors: Vec<Diagnostic>,
    pub devices: Vec<DeviceInfo>,
    pub decision: Decision,
    pub loader: LoaderVersion,
}

/// A disabled layer does what `passthrough` does. This says so, with the variable as the origin.
fn disabled_policy() -> Policy {
    let statement = Statement::of_variable(Key::Passthrough.name(), VKPICK_DISABLE, "true");
    Policy::disabled_by(statement.into())
}

impl View {
    /// With the layer on, whatever VKPICK_DISABLE says.
    pub fn as_if_on(context: &Context, enumeration: &Enumeration) -> Self {
        let (policy, errors) = context.sources().resolve(&context.facts);
        Self::under(policy, errors, context, enumeration)
    }

    /// As the program would get it.
    pub fn new(context: &Context, enumeration: &Enumeration) -> Self {
        let (mut policy, errors) = context.sources().resolve(&context.facts);
        if context.is_disabled() {
            policy = disabled_policy();
        }
        Self::under(policy, errors, context, enumeration)
    }

    fn under(
        mut policy: Policy,
        errors: Vec<PolicyError>,
        context: &Context,
        enumeration: &Enumeration,
    ) -> Self {
        let (loader, devices) = (enumeration.loader, enumeration.devices.clone());
        let mut errors = Vec::from_iter(errors.iter().map(|it| Kind::PolicyError.problem(it)));
        policy.api = context.prober.api;
        if let Some(api) = policy.api
            && let Some(obstacle) = InstanceConfig::bare(api, loader).obstacle_to(&policy)
        {
            errors.push(Kind::IneffectiveRule.problem(obstacle));
            policy.passthrough = true;
        }
        let mut decision = decide(&policy, &devices);
        number(&mut decision, &policy, &devices);
        // With a policy in force, the layer fetches the whole list from past Mesa's.
        if policy.passthrough
            && let Some(variable) = read_force_default(&context.sources().variables)
            && enumeration.log.place_of(MESA_LAYER).is_some()
        {
            loader_filters::apply_mesas_cut(&mut decision, &variable);
        }
        if loader >= LoaderVersion::HAS_ID_FILTERS {
            loader_filters::apply(&mut decision, &devices, &context.sources().variables);
        }
        Self {
            policy,
            errors,
            devices,
            decision,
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
        Mask::new(
            &self.policy,
            self.policy.api.unwrap_or(device.api()),
            device,
        )
    }

    /// What is added for a program that asks for nothing.
    pub fn plan(&self, device: &DeviceInfo) -> Plan {
        if device.unreadable {
            return Plan::default();
        }
        let asked = InstanceConfig::bare(self.policy.api.unwrap_or(device.api()), self.loader);
        let (config, _) = asked.planned(&self.policy);
        let members = std::slice::from_ref(device);
        plan(
            &self.policy,
            &config,
            members,
            &[&self.mask(device)],
            &Request::default(),
        )
    }
}

/// What keeps the `chosen` devices from coming first.
pub fn overridden_by(sources: &Sources, view: &View, chosen: &[usize]) -> Option<String> {
    if view.policy.passthrough {
        let rule = view.policy.statement(Key::Passthrough);
        return Some(format!(
            "{rule} turns the policy off; a section with passthrough = false turns it on"
        ));
    }
    if let Some(lock) = sources.locks.on(Key::Prefer) {
        return Some(format!("`prefer` is locked ({lock})"));
    }
    let decision = &view.decision;
    if let Some(first) = decision.visible.first() {
        if chosen.contains(first) {
            return None;
        }
        if chosen
            .iter()
            .any(|index| decision.verdicts[*index].position.is_some())
        {
            return Some(format!("{} beats it", decision.verdicts[*first].rule));
        }
    }
    let index = *chosen.first()?;
    Some(format!(
        "{} is hidden: {}",
        view.devices[index].name(),
        decision.reason(index, &view.devices)?
    ))
}

//! The layer's decision for one program, as the commands show it.

use vkpick::core::decide::{Decision, Reason, decide, number};
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::env_vars::{FORCE_DEFAULT, LOADER_ID_FILTERS, VKPICK_DISABLE};
use vkpick::core::loader::LoaderVersion;
use vkpick::core::plan::{InstanceConfig, Mask, Plan, Request, plan};
use vkpick::core::policy::{Key, Policy, PolicyError, Sources, Statement};

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::loader::status::is_same_device;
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
        let mut view = Self::under(policy, errors, context, enumeration);
        view.hide_what_is_filtered(context);
        view
    }

    /// Under the variables with which others cut our list, a trial shows what is left of it.
    fn hide_what_is_filtered(&mut self, context: &Context) {
        // With a policy in force, the layer fetches the whole list from past Mesa's.
        let mesas = self.policy.passthrough.then_some(FORCE_DEFAULT);
        let mut names = LOADER_ID_FILTERS.into_iter().chain(mesas);
        let Some((name, value)) =
            names.find_map(|it| Some((it, context.environment.non_empty(it)?)))
        else {
            return;
        };
        let Ok(trial) = context.trial() else { return };
        let is_gone = |index: &mut usize| {
            !trial
                .devices
                .iter()
                .any(|got| is_same_device(got, &self.devices[*index]))
        };
        for index in self.decision.visible.extract_if(.., is_gone) {
            let verdict = &mut self.decision.verdicts[index];
            verdict.hidden = Some(Reason::Filtered);
            verdict.rule = Statement::external(Key::Only.name(), name, &value);
        }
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

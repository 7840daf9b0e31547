//! The layer's decision for one program, as the commands show it.

use vkpick::decide::{Decision, decide, is_excepted, loader_filters, number, unmatched_rules};
use vkpick::device::{Device, Record};
use vkpick::loader::search::IMPLICIT_LAYERS;
use vkpick::plan::{Additions, InstanceTerms, Mask, Request, plan};
use vkpick::policy::{Facts, Fault, Key, Policy, Source, Sources, Statement, Value};
use vkpick::registry::Api;
use vkpick::{LAYER_NAME, settings};

use crate::report::masks;
use crate::survey::Survey;
use crate::survey::manifests::{self, Manifest};
use vkpick::loader::id_filters;

pub struct View {
    pub policy: Policy,
    pub faults: Vec<Fault>,
    pub devices: Vec<Record>,
    pub decision: Decision,
    /// The program's Vulkan version, if it is not the newest.
    pub api: Option<Api>,
}

impl View {
    /// With the layer on, whatever VKPICK_DISABLE says.
    pub fn as_if_on(sources: &Sources, facts: &Facts, survey: Survey) -> Self {
        let (policy, faults) = sources.resolve(facts);
        Self::under(policy, faults, sources, survey)
    }

    pub fn new(sources: &Sources, facts: &Facts, survey: Survey) -> Self {
        let (mut policy, faults) = sources.resolve(facts);
        if settings::is_disabled() {
            let (value, origin) = (
                Value::from_text("true", 0),
                Source::Variable(settings::DISABLE.into()).at(0),
            );
            let statements = vec![
                Statement {
                    key: Key::Passthrough,
                    value,
                    origin,
                }
                .into(),
            ];
            policy = Policy {
                passthrough: true,
                statements,
                ..Policy::default()
            };
        }
        Self::under(policy, faults, sources, survey)
    }

    pub fn under(
        policy: Policy,
        faults: Vec<Fault>,
        sources: &Sources,
        Survey {
            loader, devices, ..
        }: Survey,
    ) -> Self {
        let mut decision = decide(&policy, &devices);
        number(&mut decision, &policy, &devices);
        if loader >= id_filters::SINCE {
            loader_filters::apply(&mut decision, &devices, &sources.variables);
        }
        Self {
            policy,
            faults,
            devices,
            decision,
            api: None,
        }
    }

    pub fn visible(&self) -> impl Iterator<Item = &Record> {
        self.decision
            .visible
            .iter()
            .map(|index| &self.devices[*index])
    }

    /// The number to show for a device.
    pub fn position(&self, index: usize) -> Option<usize> {
        let verdict = &self.decision.verdicts[index];
        verdict.position.filter(|_| verdict.hidden.is_none())
    }

    pub fn mask(&self, device: &Record) -> Mask {
        Mask::new(&self.policy, self.api.unwrap_or(device.api()), device)
    }

    /// What is added for a program that asks for nothing.
    pub fn additions(&self, device: &Record) -> Additions {
        let (terms, _) =
            InstanceTerms::planned(&self.policy, self.api.unwrap_or(device.api()), Vec::new());
        let plan = plan(
            &self.policy,
            &terms,
            std::slice::from_ref(device),
            &[&self.mask(device)],
            &Request::default(),
        );
        if device.has_failed() {
            Additions::default()
        } else {
            plan.additions
        }
    }

    /// Sentences on rules that do not do what they seem to.
    pub fn idle_rules(&self) -> Vec<String> {
        let unmatched = unmatched_rules(&self.policy, &self.devices)
            .into_iter()
            .map(|rule| format!("{rule} matches nothing"));
        self.decision
            .notes
            .iter()
            .map(ToString::to_string)
            .chain(self.policy.ignored.clone())
            .chain(unmatched)
            .chain(masks::remarks(self))
            .collect()
    }

    /// Why programs that start from here would not get this list.
    pub fn obstacle(&self) -> Option<&'static str> {
        let ours: Vec<Manifest> = manifests::find(&IMPLICIT_LAYERS)
            .into_iter()
            .filter(|layer| layer.name() == LAYER_NAME)
            .collect();
        if self.devices.is_empty() {
            Some("Vulkan has no device here; `vkpick doctor` may say why.")
        } else if settings::is_disabled() {
            Some("VKPICK_DISABLE is set, so programs started from here see every device.")
        } else if self.decision.visible.is_empty() {
            Some("Every device is hidden, so Vulkan programs will fail to start.")
        } else if ours.is_empty() {
            Some(
                "The layer is not installed: programs get this list under `vkpick run`, or after `vkpick install`.",
            )
        } else if ours.iter().all(Manifest::awaits_opt_in) {
            Some(
                "The layer is opt-in: programs get this list under `vkpick run`, or with VKPICK_ENABLE=1.",
            )
        } else {
            None
        }
    }

    /// All that the reader of this list should know.
    pub fn remarks(&self) -> Vec<String> {
        let exception = is_excepted(&self.policy, &self.devices).then_some(
            "This is a desktop program, so it ignores the saved choice of a discrete card.",
        );
        self.idle_rules()
            .into_iter()
            .chain(
                exception
                    .into_iter()
                    .chain(self.obstacle())
                    .map(str::to_owned),
            )
            .collect()
    }
}

//! Reads the policy for one instance, and finds the layers around us.

use std::sync::Arc;

use ash::vk;

use super::abi::LayerLink;
use super::chain::read_names;
use super::facts;
use crate::log::Log;
use crate::plan::InstanceTerms;
use crate::policy::facts::{FACTS, Form};
use crate::policy::{Debug, Facts, Key, LogLevel, Policy};
use crate::registry::{Api, System};
use crate::text::{joined, quoted};
use crate::{platform, settings};

/// What is settled before an instance is created.
pub struct Setup {
    pub policy: Policy,
    pub has_masks: bool,
    pub log: Log,
    pub terms: InstanceTerms,
    pub added_extensions: Vec<&'static str>,
    pub mesa: Neighbour,
    pub validation: Neighbour,
}

/// Where another layer is in the chain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Neighbour {
    Absent,
    Above,
    /// With so many other layers between it and ours.
    Below(usize),
}

/// The links name only the layers below us, so one that is loaded and not among them is above.
fn locate(link: &LayerLink, library: &str) -> Neighbour {
    let Some(addresses) = platform::loaded_library(library) else {
        return Neighbour::Absent;
    };
    let depth = link
        .lower_layers()
        .position(|entry| addresses.contains(&(entry as usize)));
    depth.map_or(Neighbour::Above, Neighbour::Below)
}

fn describe(log: &Log, facts: &Facts, policy: &Policy) {
    // The environment is long, and may hold secrets.
    for fact in FACTS
        .iter()
        .filter(|fact| fact.field().form != Form::Variables)
    {
        let texts = facts
            .get(*fact)
            .unwrap_or_default()
            .iter()
            .map(|text| quoted(text));
        let texts = Some(joined(texts, ", ")).filter(|texts| !texts.is_empty());
        log.debug(format_args!(
            "this program's {}: {}",
            fact.field().name,
            texts.as_deref().unwrap_or("none")
        ));
    }
    policy
        .statements
        .iter()
        .for_each(|statement| log.debug(format_args!("{statement}")));
}

/// Reads the policy for this program; `None` if there is nothing to do.
///
/// # Safety
/// `info` is valid.
pub unsafe fn prepare(info: &vk::InstanceCreateInfo<'_>, link: &LayerLink) -> Option<Arc<Setup>> {
    if settings::is_disabled() {
        return None;
    }
    // SAFETY: the caller's promise.
    let application = unsafe { info.p_application_info.as_ref() };
    let application = application.copied().unwrap_or_default();
    // SAFETY: the caller's promise.
    let extensions = unsafe {
        read_names(
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
        )
    };
    // SAFETY: the caller's promise.
    let facts = unsafe { facts::of_instance(&application, &extensions) };
    let (mut policy, faults) = settings::load(&[]).resolve(&facts);
    let log = Log::new(&policy);
    log.faults(&faults);
    policy
        .ignored
        .iter()
        .for_each(|sentence| log.warn(format_args!("{sentence}")));
    if !platform::CAN_SKIP_DRIVERS
        && policy.skip_drivers
        && !policy.is_set_by_flag(Key::SkipDrivers)
    {
        log.warn(format_args!(
            "skip_drivers cannot work in the layer on this system; use `vkpick run --skip-drivers`"
        ));
    }
    let rules = policy.rules().into_iter().flat_map(|(_, rules)| rules);
    for rule in
        rules.filter(|rule| platform::SYSTEM != System::Linux && rule.selector.names_a_node())
    {
        log.warn(format_args!(
            "{} cannot work on this system, which has no DRM nodes",
            rule.statement
        ));
    }
    if log.shows(LogLevel::Debug) {
        describe(&log, &facts, &policy);
    }
    let api = Api::from_packed(application.api_version);
    if policy.passthrough {
        log.info(format_args!(
            "changing nothing: {}",
            policy.statement(Key::Passthrough)
        ));
        // All that is left to do is to record its devices.
        return log.shows(LogLevel::Info).then(|| {
            let (policy, terms) = (
                Policy {
                    passthrough: true,
                    ..Policy::default()
                },
                InstanceTerms { api, extensions },
            );
            Setup {
                policy,
                log,
                terms,
                has_masks: false,
                added_extensions: Vec::new(),
                mesa: Neighbour::Absent,
                validation: Neighbour::Absent,
            }
            .into()
        });
    }

    let validation = locate(link, "VkLayer_khronos_validation");
    if policy.debug == Debug::Report && validation != Neighbour::Absent {
        log.warn(format_args!(
            "debug = \"report\" is unreliable beside the validation layer; using \"utils\""
        ));
        policy.debug = Debug::Utils;
    }
    let (terms, plan) = InstanceTerms::planned(&policy, api, extensions);
    plan.extensions
        .iter()
        .for_each(|name| log.info(format_args!("asked for the instance extension {name}")));
    plan.skipped
        .iter()
        .for_each(|(name, why)| log.info(format_args!("skipped {name}: {why}")));
    let has_masks = policy.mask_rules().next().is_some();
    Some(Arc::new(Setup {
        has_masks,
        policy,
        log,
        terms,
        added_extensions: plan.extensions,
        mesa: locate(link, "VkLayer_MESA_device_select"),
        validation,
    }))
}

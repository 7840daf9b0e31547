//! Reads the policy for one instance.

use std::sync::Arc;

use ash::vk;

use super::abi::LayerLink;
use super::chain::read_names;
use super::guard::guarded;
use super::neighbours::{Loader, MESA, Neighbour, VALIDATION, is_above_a_capture, locate};
use super::recorder::Recorder;
use super::skip::choice;
use crate::core::loader::LoaderVersion;
use crate::core::plan::instance::debug_extension;
use crate::core::plan::{InstanceConfig, Obstacle};
use crate::core::policy::facts::{FACTS, Form, is_platform_surface};
use crate::core::policy::{Debug, Fact, Facts, Key, LogLevel, Policy, PolicyError, Values};
use crate::core::registry::Api;
use crate::core::text::{joined, quoted};
use crate::system::ffi::text_at;
use crate::system::log::Log;
use crate::system::platform::OWN;
use crate::system::{settings, trial};

/// What masks and caps can change in a device's answers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AffectedQuery {
    /// Its extensions and features.
    Capabilities,
    Properties,
    Memory,
}

impl AffectedQuery {
    fn by(policy: &Policy) -> Vec<Self> {
        let mut changed = Vec::new();
        if policy.mask_rules().next().is_some() {
            changed.push(Self::Capabilities);
        }
        for caps in policy
            .quirk
            .iter()
            .map(|quirk| &quirk.caps)
            .chain([&policy.caps()])
        {
            if caps.api.is_some() {
                changed.extend([Self::Capabilities, Self::Properties]);
            }
            if caps.allocation.is_some() || caps.device_type.is_some() {
                changed.push(Self::Properties);
            }
            if caps.memory.is_some() {
                changed.push(Self::Memory);
            }
        }
        changed
    }
}

/// What is settled before an instance is created.
pub struct Setup {
    pub policy: Policy,
    /// Only the queries about these are hooked.
    pub changed: Vec<AffectedQuery>,
    pub log: Arc<Log>,
    pub recorder: Option<Recorder>,
    pub config: InstanceConfig,
    pub added_extensions: Vec<&'static str>,
    pub mesa: Neighbour,
    pub validation: Neighbour,
}

/// Reads the policy for this program; `None` if there is nothing to do.
///
/// # Safety
/// `info` is valid.
pub unsafe fn prepare(info: &vk::InstanceCreateInfo<'_>, link: &LayerLink) -> Option<Setup> {
    if settings::is_disabled(&OWN) {
        return None;
    }
    // SAFETY: the caller's promise.
    let application = unsafe { info.p_application_info.as_ref() };
    let application = application.copied().unwrap_or_default();
    let api = Api::from_packed(application.api_version);
    // SAFETY: the caller's promise.
    let extensions = unsafe {
        read_names(
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
        )
    };
    let facts = if trial::is_running() {
        Facts::lazy(settings::ask_process)
    } else {
        // SAFETY: the caller's promise.
        unsafe { of_instance(&application, &extensions) }
    };

    let (mut policy, errors, log) = read_policy(&facts);
    policy.api = Some(api);
    let recorder = guarded(&log, "record", || {
        Recorder::start(&policy, &facts, &errors, &log)
    })
    .flatten();
    let asked = InstanceConfig {
        api,
        extensions,
        has_old_loader: false,
    };
    if !policy.passthrough {
        return Some(Setup::applying(policy, log, recorder, asked, link));
    }
    log.info(format_args!(
        "changing nothing: {}",
        policy.statement(Key::Passthrough)
    ));
    if recorder.is_none() && !log.shows(LogLevel::Info) {
        return None;
    }
    Some(Setup::only_watching(log, recorder, asked))
}

impl Setup {
    /// Whether any device may be masked or capped.
    pub fn changes_answers(&self) -> bool {
        !self.changed.is_empty()
    }

    fn applying(
        mut policy: Policy,
        log: Log,
        recorder: Option<Recorder>,
        asked: InstanceConfig,
        link: &LayerLink,
    ) -> Self {
        let validation = locate(link, VALIDATION);
        if policy.debug == Debug::Report && validation != Neighbour::Absent {
            log.warn(format_args!(
                "debug = \"report\" is unreliable beside the validation layer; using \"utils\""
            ));
            policy.debug = Debug::Utils;
        }
        let loader = Loader::from_link(link);
        // A capture with our additions might not replay on another GPU.
        let is_captured = is_above_a_capture(link);
        if is_captured && !policy.is_written(Key::Features) {
            policy.features.clear();
        }
        // A user's rule may take the queries that a Vulkan 1.0 instance lacks.
        let (config, added_extensions) = if is_captured && !policy.follows_any_rule() {
            (asked, Vec::new())
        } else {
            plan_extensions(&policy, asked, &loader, &log)
        };
        if let Some(obstacle) = config.obstacle_to(&policy) {
            log.prompted_if(policy.follows_any_rule())
                .warn(format_args!("{obstacle}"));
            return Self::only_watching(log, recorder, config);
        }
        if debug_extension(policy.debug).is_some_and(|name| !config.enables(name)) {
            policy.debug = Debug::Off;
        }
        let changed = AffectedQuery::by(&policy);
        Self {
            policy,
            changed,
            log: Arc::new(log),
            recorder,
            config,
            added_extensions,
            mesa: locate(link, MESA),
            validation,
        }
    }

    /// For a program that is left alone, except that the log or the record names each device that it makes.
    fn only_watching(log: Log, recorder: Option<Recorder>, asked: InstanceConfig) -> Self {
        Self {
            policy: Policy::from(Values {
                passthrough: true,
                ..Values::default()
            }),
            changed: Vec::new(),
            log: Arc::new(log),
            recorder,
            config: asked,
            added_extensions: Vec::new(),
            mesa: Neighbour::Absent,
            validation: Neighbour::Absent,
        }
    }
}

/// The terms on which the instance is made, and the extensions that it gains for them.
fn plan_extensions(
    policy: &Policy,
    mut asked: InstanceConfig,
    loader: &Loader,
    log: &Log,
) -> (InstanceConfig, Vec<&'static str>) {
    let (mut config, mut plan) = asked.clone().planned(policy);
    // Most instances gain nothing, and are spared the look at the loader.
    if !plan.extensions.is_empty() && loader.is_before(LoaderVersion::HEEDS_ADDED_EXTENSIONS) {
        asked.has_old_loader = true;
        (config, plan) = asked.planned(policy);
    }
    for name in &plan.extensions {
        log.info(format_args!("asked for the instance extension {name}"));
    }
    for (name, why) in &plan.skipped {
        let asking_key = if policy.instance_extensions.contains(name) {
            Some(Key::InstanceExtensions)
        } else {
            (debug_extension(policy.debug) == Some(name)).then_some(Key::Debug)
        };
        match asking_key {
            Some(key) if *why == Obstacle::OldLoader => log.warn(format_args!(
                "skipped {name}, which {} asks for: {why}",
                policy.statement(key)
            )),
            _ => log.info(format_args!("skipped {name}: {why}")),
        }
    }
    (config, plan.extensions)
}

/// The policy and its log, in which any error has been reported.
fn read_policy(facts: &Facts) -> (Policy, Vec<PolicyError>, Log) {
    let (policy, errors) = settings::load().resolve(facts);
    let log = Log::new(&policy);
    log.errors(&errors);
    for refusal in &policy.refusals {
        log.warn(format_args!("{refusal}"));
    }
    if log.shows(LogLevel::Debug) {
        log_facts(&log, facts);
        for statement in policy.statements() {
            log.debug(format_args!("{statement}"));
        }
    }
    (policy, errors, log)
}

fn log_facts(log: &Log, facts: &Facts) {
    for fact in FACTS {
        let field = fact.field();
        // The environment is long, and may hold secrets.
        if field.form == Form::Variables {
            continue;
        }
        let value = match facts.get(*fact) {
            None | Some([]) => "none".to_owned(),
            Some(texts) => joined(texts.iter().map(|text| quoted(text)), ", "),
        };
        log.debug(format_args!("this program's {}: {value}", field.name));
    }
}

/// # Safety
/// The names in `application` are null or C strings.
pub unsafe fn of_instance(application: &vk::ApplicationInfo<'_>, extensions: &[String]) -> Facts {
    // SAFETY: the caller's promise.
    let name = unsafe { text_at(application.p_application_name) };
    // SAFETY: the caller's promise.
    let engine = unsafe { text_at(application.p_engine_name) };
    let is_windowed = extensions.iter().any(|name| is_platform_surface(name));
    let mut facts = Facts::lazy(settings::ask_process)
        .with(Fact::Name, name)
        .with(Fact::Engine, engine)
        .with(Fact::Windowed, [is_windowed]);
    // The charger may have been plugged in since, but a skipped driver cannot come back.
    if let Some(battery) = choice::battery() {
        facts = facts.with(Fact::Battery, battery);
    }
    facts
}

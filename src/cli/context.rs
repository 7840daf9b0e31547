//! What a command knows of one program and its surroundings.
//!
//! A command starts from `Context::new`, which is a plain program started from here, and derives
//! others from it: for `--exe game`, for more variables, for a running process. They share the parsed
//! policy files and what is known of the drivers. Each has a trial of its own, which runs at most once.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Result;
use vkpick::core::env_vars::{
    CONTAINER, DISABLE_LAYERS, FLATPAK_ID, IMPLICIT_LAYER_PATH, STEAMS_CONTAINER, XDG_CONFIG_HOME,
};
use vkpick::core::policy::external::GRAPHICS_SETTINGS;
use vkpick::core::policy::facts::Subject;
use vkpick::core::policy::section::Section;
use vkpick::core::policy::{Fact, Facts, Policy, Sources, Variables};
use vkpick::core::registry::Api;
use vkpick::core::skip::inventory::Icd;
use vkpick::core::text::file_name;
use vkpick::system::platform::{self, Environment, Running};
use vkpick::system::settings::{self, SourceOf};

use crate::marks;
use crate::probe::{Enumeration, ProbeError, Prober, bus};
use crate::program;
use crate::program_match::ProgramMatch;
use crate::sandbox::Sandbox;
use crate::steam::Catalogue;

fn is_steams_container(environment: &Environment) -> bool {
    environment.get(CONTAINER).as_deref() == Some(STEAMS_CONTAINER)
}

/// Each starts the drivers, so it runs at most once.
#[derive(Default)]
struct Trials {
    own: OnceCell<Result<Enumeration, ProbeError>>,
    as_vulkan_1_0: OnceCell<Result<Enumeration, ProbeError>>,
}

#[derive(Clone)]
pub struct Context {
    pub environment: Environment,
    pub facts: Facts,
    pub sandbox: Sandbox,
    pub bitness: u32,
    pub prober: Rc<Prober>,
    source_of: SourceOf,
    /// The policy files, without any variables.
    files: Rc<OnceCell<Sources>>,
    sources: OnceCell<Sources>,
    trials: Rc<Trials>,
    steam: Rc<OnceCell<Catalogue>>,
}

impl Context {
    /// `api` is the program's Vulkan version, if it is not the newest.
    pub fn new(api: Option<Api>) -> Self {
        Self {
            environment: Environment::default(),
            facts: Facts::lazy(settings::ask_process).plain(),
            sandbox: Sandbox::None,
            bitness: usize::BITS,
            prober: Rc::new(Prober::new(api)),
            source_of: settings::source_of,
            files: Rc::default(),
            sources: OnceCell::new(),
            trials: Rc::default(),
            steam: Rc::default(),
        }
    }

    /// A brief one names only the rules that someone wrote by hand.
    pub fn brief_if(mut self, is_brief: bool) -> Self {
        if is_brief {
            self.source_of = settings::brief_source_of;
        }
        self.reading_anew()
    }

    pub fn with_facts(&self, facts: Facts) -> Self {
        Self {
            facts,
            sources: OnceCell::new(),
            trials: Rc::default(),
            ..self.clone()
        }
    }

    /// What is known of the drivers stays; see `probing_anew`.
    pub fn in_environment(&self, environment: Environment) -> Self {
        let facts = self.facts.clone();
        let mut derived = self.with_facts(facts.with(Fact::Env, settings::env_fact(&environment)));
        if settings::user_policy(&environment) != settings::user_policy(&self.environment) {
            derived.files = Rc::default();
        }
        derived.environment = environment;
        derived
    }

    /// As `run` and `env` have it.
    pub fn following_a_job(&self) -> Self {
        self.in_environment(marks::following_a_job(&self.environment))
    }

    pub fn with_variables(&self, variables: &[(String, String)]) -> Self {
        self.in_environment(self.environment.with(variables))
    }

    pub fn for_programs(&self, programs: &ProgramMatch) -> Self {
        let facts = programs.describe(Subject::Program, self.facts.clone());
        let mut packaging = programs.games().map(|id| self.steam().packaging(id)).max();
        if programs.has_all_games() {
            packaging = self.steam().steams.first().copied();
        }
        let sandbox = match programs.flatpaks().next() {
            Some(app) => Sandbox::Flatpak(app.to_owned()),
            None => packaging.map_or(Sandbox::None, Sandbox::of_steam),
        };
        Self {
            sandbox,
            bitness: program::bitness(facts.get(Fact::Exe).unwrap_or_default()),
            ..self.with_facts(programs.describe(Subject::Surroundings, facts))
        }
        .with_variables(&programs.environment())
    }

    /// It must have no trial, which would run whatever the process's variables preload, outside its sandbox
    /// and with our rights.
    pub fn for_process(&self, process: &Running) -> Self {
        let names = [&process.exe]
            .into_iter()
            .chain(process.command_line.first());
        let facts = self
            .facts
            .clone()
            .with(Fact::Exe, names)
            .with(Fact::Args, process.command_line.iter().skip(1));
        let mut environment = process.environment.clone();
        let mut sandbox = Sandbox::None;
        if process.root.join(".flatpak-info").exists() {
            sandbox = Sandbox::Flatpak(environment.get(FLATPAK_ID).unwrap_or("APP".to_owned()));
            // `install --flatpak` shows the user's own policy in that directory.
            environment.unset(XDG_CONFIG_HOME);
        } else if environment
            .get("HOME")
            .is_some_and(|home| home.contains("/snap/"))
        {
            sandbox = Sandbox::Snap;
        } else if is_steams_container(&environment) {
            // It brings the host's layers in, so those are what counts.
            environment.unset(IMPLICIT_LAYER_PATH);
        }
        Self {
            sandbox,
            bitness: process.bitness.unwrap_or(self.bitness),
            ..self.with_facts(facts).in_environment(environment)
        }
    }

    pub fn is_in_steams_container(&self) -> bool {
        is_steams_container(&self.environment)
    }

    pub fn steam(&self) -> &Catalogue {
        self.steam.get_or_init(Catalogue::read)
    }

    /// For an environment that may change which devices there are.
    pub fn probing_anew(self) -> Self {
        Self {
            prober: Rc::new(self.prober.in_environment(self.environment.clone())),
            ..self
        }
    }

    /// For use after a policy file has been written.
    pub fn reading_anew(&self) -> Self {
        Self {
            files: Rc::default(),
            ..self.with_facts(self.facts.clone())
        }
    }

    /// With only these of the policy's sections.
    pub fn with_sections(&self, sections: Vec<Section>) -> Self {
        let mut sources = self.sources().clone();
        sources.sections = sections.into();
        Self {
            sources: sources.into(),
            ..self.clone()
        }
    }

    /// What the layer would read in the program.
    pub fn sources(&self) -> &Sources {
        self.sources.get_or_init(|| {
            let files = self.files.get_or_init(|| {
                let paths = settings::policy_files(&self.environment);
                let none = Variables::default();
                settings::load_from(&self.environment, &paths, none, self.source_of)
            });
            // Windows' settings may have an entry for the program.
            let entry = platform::graphics_setting(|| self.executables().to_vec())
                .map(|text| (GRAPHICS_SETTINGS.to_owned(), text));
            let mut sources = files.clone();
            sources.set_variables(settings::variables(&self.environment).with(entry));
            sources
        })
    }

    pub fn executables(&self) -> &[String] {
        self.facts.get(Fact::Exe).unwrap_or_default()
    }

    pub fn policy(&self) -> Policy {
        let (policy, _) = self.sources().resolve(&self.facts);
        policy
    }

    pub fn is_disabled(&self) -> bool {
        settings::is_disabled(&self.environment)
    }

    /// Blender does so as it starts, which a trial for it imitates.
    pub fn turns_layers_off(&self) -> bool {
        let is_blender = |name: &String| file_name(name).to_lowercase().contains("blender");
        let names = [Fact::Exe, Fact::Name].map(|fact| self.facts.get(fact).unwrap_or_default());
        names.concat().iter().any(is_blender)
    }

    /// What the program gets from the real loader, in a child that stands for it.
    pub fn trial(&self) -> Result<&Enumeration, &ProbeError> {
        self.trials.own.get_or_init(|| self.run_trial()).as_ref()
    }

    /// The same for the oldest Vulkan that the program may use.
    pub fn oldest_trial(&self) -> Result<&Enumeration, &ProbeError> {
        if self.prober.api.is_some() {
            return self.trial();
        }
        let run = || Prober::new(Some(Api(1, 0))).trial(&self.environment, &self.facts, &[]);
        self.trials.as_vulkan_1_0.get_or_init(run).as_ref()
    }

    /// Lets one trial speak for both programs.
    pub fn share_trial(&mut self, other: &Self) {
        self.trials = other.trials.clone();
    }

    fn run_trial(&self) -> Result<Enumeration, ProbeError> {
        let mut environment = self.environment.clone();
        if self.turns_layers_off() {
            environment.set(DISABLE_LAYERS, "~implicit~");
        }
        let answer = self.prober.trial(&environment, &self.facts, &[]);
        // The layer skips no driver in a trial, not even a broken one.
        if matches!(answer, Err(ProbeError::Died(_))) && self.policy().skips_drivers() {
            return self
                .prober
                .trial(&environment, &self.facts, &self.prober.broken_drivers());
        }
        answer
    }

    /// Every device, as the layer receives them. It warns of the layers that had to be left out.
    pub fn all_devices(&self) -> Result<Enumeration, ProbeError> {
        let answer = self.prober.all_devices(self.trial().ok());
        self.prober.warn_of_faulty_layers();
        answer
    }

    /// The same from the inventory, which loads no driver while it is fresh. `None` if it may lack a GPU.
    pub fn known_devices(&self) -> Option<Enumeration> {
        let inventory = self.prober.inventory(None).ok()?;
        self.prober.warn_of_faulty_layers();
        let known = Enumeration::from(&inventory);
        // As under a list of EGL's vendors that leaves NVIDIA out.
        let lacks_nvidia = inventory.has_idle_gpu && bus::lacks_all_of_nvidias(&known.devices);
        if lacks_nvidia || inventory.drivers.iter().any(Icd::fails_only_alone) {
            return None;
        }
        Some(known)
    }

    /// For a message, which is not worth loading a driver for.
    pub fn likely_devices(&self) -> Option<Enumeration> {
        self.known_devices().or_else(|| self.enumeration().ok())
    }

    /// As `all_devices`, but without a broken driver that the layer skips.
    pub fn enumeration(&self) -> Result<Enumeration> {
        if self.policy().skips_drivers() {
            let (enumeration, _) = self.prober.with_inventory(self.all_devices(), true)?;
            return Ok(enumeration);
        }
        Ok(self.all_devices()?)
    }
}

//! Asks a child process for the machine's devices.
//!
//! The command never loads a driver itself, since one may crash or hang. It runs `vkpick inspect`,
//! with variables that pick the drivers and layers, and reads a `Result<Enumeration, ProbeError>` as JSON
//! from its stdout. If the output is no such JSON, the child died, and its exit status says how.

pub mod bus;
pub mod families;
#[allow(unsafe_code)]
pub mod inspect;
mod inventory;
mod isolate;
pub mod loader_log;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::{env, fmt, mem};

use serde::{Deserialize, Serialize};
use vkpick::LAYER_NAME;
use vkpick::core::device::DeviceInfo;
use vkpick::core::env_vars::{
    DISABLE_DRIVERS, DRI_PRIME, DRIVER_FILES, FORCE_DEFAULT, LOADER_ID_FILTERS, MESA_DEVICE_SELECT,
    VKPICK_DISABLE,
};
use vkpick::core::loader::LoaderVersion;
use vkpick::core::policy::{Fact, Facts, Key};
use vkpick::core::registry::Api;
use vkpick::core::skip::inventory::Inventory;
use vkpick::system::platform::{Environment, tooling};
use vkpick::system::skip::filter::with_users_names;
use vkpick::system::trial;

use crate::diagnostic::Diagnostic;
use crate::manifests::Manifest;
use crate::output;
use isolate::Isolation;
use loader_log::LoaderLog;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Enumeration {
    pub loader: LoaderVersion,
    pub devices: Vec<DeviceInfo>,
    /// Where the one driver's library was found, if one was asked for.
    pub library: Option<PathBuf>,
    pub log: LoaderLog,
    /// Whether our layer has answered, as that of this release.
    pub is_this_release: bool,
    /// The devices that it got from below.
    received: Option<Vec<DeviceInfo>>,
    lacks_broken_drivers: bool,
}

impl From<&Inventory> for Enumeration {
    fn from(inventory: &Inventory) -> Self {
        Self {
            loader: inventory.loader,
            devices: inventory.devices().cloned().collect(),
            ..Self::default()
        }
    }
}

impl Enumeration {
    pub fn has_our_layer(&self) -> bool {
        self.is_this_release || self.log.place_of(LAYER_NAME).is_some()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub enum ProbeError {
    NoLoader(String),
    BadLibrary(String),
    /// The library loads, but has no driver's entry point.
    NotADriver,
    /// What Vulkan did, as a verb phrase.
    Broken(String),
    /// The same, for a crash or a hang.
    Died(String),
    /// The loader would ignore the variables that pick one driver.
    Elevated,
}

impl fmt::Display for ProbeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoLoader(cause) => write!(f, "the Vulkan loader cannot be loaded: {cause}"),
            Self::BadLibrary(cause) => write!(f, "its library cannot be loaded: {cause}"),
            Self::NotADriver => write!(f, "its library has no vk_icdGetInstanceProcAddr"),
            Self::Broken(what) | Self::Died(what) => write!(f, "listing the devices {what}"),
            Self::Elevated => write!(
                f,
                "drivers cannot be tried one by one in an elevated terminal"
            ),
        }
    }
}

impl From<ProbeError> for anyhow::Error {
    fn from(failure: ProbeError) -> Self {
        anyhow::anyhow!("{failure}; `vkpick doctor` may say why")
    }
}

fn cannot_start(error: std::io::Error) -> ProbeError {
    ProbeError::Broken(format!("could not start: {error}"))
}

/// The variables with which the loader or Mesa's layer may cut a list that is not the policy's.
const CUTTERS: [&str; 6] = [
    LOADER_ID_FILTERS[0],
    LOADER_ID_FILTERS[1],
    LOADER_ID_FILTERS[2],
    FORCE_DEFAULT,
    MESA_DEVICE_SELECT,
    DRI_PRIME,
];

/// The arguments and the environment of one child.
#[derive(Clone)]
struct Probe {
    arguments: Vec<OsString>,
    environment: Environment,
}

impl Probe {
    /// One that sees what any program would.
    fn plain(environment: &Environment) -> Self {
        let mut environment = environment.clone();
        environment.set(&Key::Log.variable(), "off");
        // GFXReconstruct would leave a capture of the probe, unless it is to wait for a later frame.
        environment.set("GFXRECON_CAPTURE_FRAMES", "2");
        Self {
            arguments: Vec::new(),
            environment,
        }
    }

    /// One that sees the list which our layer receives. The layer is off, and so are the filters that
    /// come after it.
    fn unfiltered(environment: &Environment) -> Self {
        let mut probe = Self::plain(environment);
        let environment = &mut probe.environment;
        environment.set(VKPICK_DISABLE, "1");
        for name in LOADER_ID_FILTERS {
            environment.unset(name);
        }
        // Mesa's layer may still reorder. It must not cut the list, as it does for `!` and for
        // FORCE_DEFAULT, or exit, as it does for `list`.
        environment.unset(FORCE_DEFAULT);
        for name in [MESA_DEVICE_SELECT, DRI_PRIME] {
            match environment.get(name) {
                Some(value) if value != "list" => {
                    environment.set(name, value.trim_end_matches('!'))
                }
                _ => environment.unset(name),
            }
        }
        probe
    }

    /// One that first loads a driver's library, and reports where it was found.
    fn of_library(environment: &Environment, library: PathBuf) -> Self {
        let mut flag = OsString::from("--library=");
        flag.push(library);
        Self {
            arguments: vec![flag],
            ..Self::unfiltered(environment)
        }
    }

    fn run(&self) -> Result<Enumeration, ProbeError> {
        let mut child = Command::new(env::current_exe().map_err(cannot_start)?);
        child.arg("inspect").args(&self.arguments);
        self.environment.apply_to(&mut child);
        let output = child
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .output()
            .map_err(cannot_start)?;
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| Err(ProbeError::Died(tooling::describe_death(output.status))))
    }

    fn asking_for(mut self, api: Option<Api>) -> Self {
        self.arguments
            .extend(api.map(|api| format!("--api={api}").into()));
        self
    }

    /// Leaves out the drivers whose manifests have these file names.
    fn without_drivers(mut self, names: &[String]) -> Self {
        if let Some(filter) = with_users_names(&self.environment, names) {
            self.environment.set(DISABLE_DRIVERS, filter);
        }
        self
    }
}

/// Probes the devices of one environment, and keeps what it has found.
#[derive(Default)]
pub struct Prober {
    /// The Vulkan version that it asks for, if not the newest.
    pub api: Option<Api>,
    environment: Environment,
    devices: OnceCell<Result<Enumeration, ProbeError>>,
    /// By the path of the manifest.
    drivers: RefCell<HashMap<PathBuf, Result<Enumeration, ProbeError>>>,
    loader: OnceCell<Option<LoaderVersion>>,
    /// Shared between environments, because each hang takes long to find.
    isolation: Rc<RefCell<Isolation>>,
}

impl Prober {
    pub fn new(api: Option<Api>) -> Self {
        Self {
            api,
            ..Self::default()
        }
    }

    pub fn in_environment(&self, environment: Environment) -> Self {
        Self {
            environment,
            isolation: self.isolation.clone(),
            ..Self::new(self.api)
        }
    }

    pub fn loader_version(&self) -> Option<LoaderVersion> {
        *self.loader.get_or_init(inspect::installed_loader)
    }

    /// Goes through the loader as the program with these facts would, less the `broken` drivers.
    pub fn trial(
        &self,
        environment: &Environment,
        facts: &Facts,
        broken: &[String],
    ) -> Result<Enumeration, ProbeError> {
        let mut probe = Probe::plain(environment)
            .asking_for(self.api)
            .without_drivers(broken);
        trial::pose_as(facts, &mut probe.environment);
        let arguments = facts.get(Fact::Args).unwrap_or_default();
        probe.arguments.push("--".into());
        probe.arguments.extend(arguments.iter().map(OsString::from));
        let answer = probe.run();
        self.isolation.borrow_mut().suspects_a_driver |= answer.is_err();
        Ok(Enumeration {
            lacks_broken_drivers: !broken.is_empty(),
            ..answer?
        })
    }

    /// Every device, as the layer receives them, with no faulty layer in the way. It takes a probe of its own
    /// only if the `trial` does not show them.
    pub fn all_devices(&self, trial: Option<&Enumeration>) -> Result<Enumeration, ProbeError> {
        if let Some(trial) = trial.filter(|trial| !trial.lacks_broken_drivers) {
            if let Some(devices) = trial.received.clone() {
                return Ok(Enumeration {
                    devices,
                    ..trial.clone()
                });
            }
            if !trial.has_our_layer() && !CUTTERS.iter().any(|name| self.environment.has(name)) {
                return Ok(trial.clone());
            }
        }
        self.devices
            .get_or_init(|| self.without_drivers(self.api, &[]))
            .clone()
    }

    /// Those that have been found since the last call.
    pub fn take_faulty_layers(&self) -> Vec<Diagnostic> {
        mem::take(&mut self.isolation.borrow_mut().unreported)
    }

    pub fn warn_of_faulty_layers(&self) {
        for layer in self.take_faulty_layers() {
            output::warn(&layer);
        }
    }

    fn without_drivers(
        &self,
        api: Option<Api>,
        names: &[String],
    ) -> Result<Enumeration, ProbeError> {
        let probe = Probe::unfiltered(&self.environment).asking_for(api);
        self.isolation
            .borrow_mut()
            .run(&probe.without_drivers(names))
    }

    /// Where the dynamic linker finds a driver that cannot be asked for its devices.
    fn locate_library(&self, manifest: &Manifest) -> Option<PathBuf> {
        let mut probe = Probe::of_library(&self.environment, manifest.library()?);
        probe.environment.set(DISABLE_DRIVERS, "*");
        isolate::run_without_layers(&probe).ok()?.library
    }

    /// The devices of one driver, with no other loaded.
    pub fn one_driver(&self, manifest: &Manifest) -> Result<Enumeration, ProbeError> {
        if tooling::loader_ignores_user() {
            return Err(ProbeError::Elevated);
        }
        let Some(library) = manifest.library() else {
            let cause = "the manifest is unreadable, or names none";
            return Err(ProbeError::BadLibrary(cause.to_owned()));
        };
        let mut probe = Probe::of_library(&self.environment, library);
        for variable in DRIVER_FILES {
            probe.environment.set(variable, &manifest.path);
        }
        let mut drivers = self.drivers.borrow_mut();
        let answer = drivers.entry(manifest.path.clone());
        answer
            .or_insert_with(|| self.isolation.borrow_mut().run(&probe))
            .clone()
    }

    /// The dynamic linker's message, if it cannot load this library.
    pub fn load_error(&self, library: &str) -> Option<String> {
        match Probe::of_library(&self.environment, library.into()).run() {
            Err(ProbeError::BadLibrary(message)) => Some(message),
            _ => None,
        }
    }
}

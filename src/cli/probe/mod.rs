//! Asks a child process for the machine's devices.
//!
//! The command never loads a driver itself, since one may crash or hang. It runs `vkpick inspect`,
//! with variables that pick the drivers and layers, and reads a `Result<Enumeration, ProbeError>` as JSON
//! from its stdout. If the output is no such JSON, the child died, and its exit status says how.

pub mod bus;
#[allow(unsafe_code)]
pub mod inspect;
mod inventory;
mod isolate;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::{env, fmt, mem};

use serde::{Deserialize, Serialize};
use vkpick::core::device::DeviceInfo;
use vkpick::core::env_vars::{
    DISABLE_DRIVERS, DRI_PRIME, DRIVER_FILES, FORCE_DEFAULT, LOADER_ID_FILTERS, MESA_DEVICE_SELECT,
    VKPICK_DISABLE,
};
use vkpick::core::loader::LoaderVersion;
use vkpick::core::policy::Key;
use vkpick::core::registry::Api;
use vkpick::system::platform::{Environment, tooling};

use crate::diagnostic::Diagnostic;
use crate::manifests::Manifest;
use crate::output;
use isolate::Isolation;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Enumeration {
    pub loader: LoaderVersion,
    pub devices: Vec<DeviceInfo>,
    /// Carries that field of each device from the child, since a `DeviceInfo` does not save it.
    only_basic_queries: Vec<bool>,
    /// Where the one driver's library was found, if one was asked for.
    pub library: Option<PathBuf>,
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
        Self {
            arguments: vec!["--".into(), library.into()],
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
        let Ok(answer) = serde_json::from_slice::<Result<Enumeration, ProbeError>>(&output.stdout)
        else {
            return Err(ProbeError::Died(tooling::describe_death(output.status)));
        };
        let mut enumeration = answer?;
        for (device, is_basic) in enumeration
            .devices
            .iter_mut()
            .zip(&enumeration.only_basic_queries)
        {
            device.only_basic_queries = *is_basic;
        }
        Ok(enumeration)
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
        match self.devices.get() {
            Some(Ok(enumeration)) => Some(enumeration.loader),
            _ => *self.loader.get_or_init(inspect::installed_loader),
        }
    }

    /// Every device, as the layer receives them. It warns of the layers that had to be left out.
    pub fn all_devices(&self) -> Result<Enumeration, ProbeError> {
        let answer = self.all_devices_quietly();
        self.warn_of_faulty_layers();
        answer
    }

    /// The same, but leaves it to the caller to report `take_faulty_layers`.
    pub fn all_devices_quietly(&self) -> Result<Enumeration, ProbeError> {
        self.devices
            .get_or_init(|| self.without_drivers(self.api, &[]))
            .clone()
    }

    /// Those that have been found since the last call.
    pub fn take_faulty_layers(&self) -> Vec<Diagnostic> {
        mem::take(&mut self.isolation.borrow_mut().unreported)
    }

    fn warn_of_faulty_layers(&self) {
        for layer in self.take_faulty_layers() {
            output::warn(&layer);
        }
    }

    /// Leaves out the drivers whose manifests have these file names.
    fn without_drivers(
        &self,
        api: Option<Api>,
        names: &[String],
    ) -> Result<Enumeration, ProbeError> {
        let mut probe = Probe::unfiltered(&self.environment);
        if !names.is_empty() {
            let mut disabled = names.to_vec();
            disabled.extend(self.environment.get(DISABLE_DRIVERS));
            probe.environment.set(DISABLE_DRIVERS, disabled.join(","));
        }
        if let Some(api) = api {
            probe.arguments.push(format!("--api={api}").into());
        }
        self.isolation.borrow_mut().run(&probe)
    }

    /// Where the dynamic linker finds a driver that cannot be asked for its devices.
    fn locate_library(&self, manifest: &Manifest) -> Option<PathBuf> {
        let mut probe = Probe::of_library(&self.environment, manifest.library()?);
        probe.environment.set(DISABLE_DRIVERS, "*");
        isolate::run_without_layers(&probe).ok()?.library
    }

    /// What a program really gets.
    pub fn as_a_program(&self) -> Result<Vec<DeviceInfo>, ProbeError> {
        Ok(Probe::plain(&self.environment).run()?.devices)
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

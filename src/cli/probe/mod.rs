//! Asks a child process for the machine's devices.
//!
//! The command never loads a driver itself, since one may crash or hang. It runs `vkpick inspect`,
//! with variables that pick the drivers and layers, and reads a `Result<Enumeration, ProbeError>` as JSON
//! from its stdout. If the output is no such JSON, the child died, and its exit status says how.

pub mod bus;
#[allow(unsafe_code)]
pub mod inspect;
pub mod inventory;
pub mod isolate;
pub mod manifests;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fmt};

use serde::{Deserialize, Serialize};
use vkpick::core::device::DeviceInfo;
use vkpick::core::env_vars::{
    DISABLE_DRIVERS, DRI_PRIME, DRIVER_FILES, FORCE_DEFAULT, LOADER_ID_FILTERS, MESA_DEVICE_SELECT,
    VKPICK_DISABLE,
};
use vkpick::core::loader::LoaderVersion;
use vkpick::core::registry::Api;
use vkpick::system::platform::tooling;

use crate::output;
use manifests::Manifest;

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

/// A child that sees what any program started from here would.
fn plain_child() -> Result<Command, ProbeError> {
    let mut child = Command::new(env::current_exe().map_err(cannot_start)?);
    child
        .arg("inspect")
        .stdin(Stdio::null())
        .stderr(Stdio::null())
        .env("VKPICK_LOG", "off");
    Ok(child)
}

/// A child that sees the list which our layer receives. The layer is off, and so are the filters
/// that come after it.
fn unfiltered_child() -> Result<Command, ProbeError> {
    let mut child = plain_child()?;
    child.env(VKPICK_DISABLE, "1");
    for name in LOADER_ID_FILTERS {
        child.env_remove(name);
    }
    // Mesa's layer may still reorder. It must not cut the list, as it does for `!` and for
    // FORCE_DEFAULT, or exit, as it does for `list`.
    child.env_remove(FORCE_DEFAULT);
    for name in [MESA_DEVICE_SELECT, DRI_PRIME] {
        match env::var(name) {
            Ok(value) if value != "list" => child.env(name, value.trim_end_matches('!')),
            _ => child.env_remove(name),
        };
    }
    Ok(child)
}

/// A child that first loads one driver's library, and reports where it was found.
fn child_for_library(library: &Path) -> Result<Command, ProbeError> {
    let mut child = unfiltered_child()?;
    child.arg("--").arg(library);
    Ok(child)
}

fn ask(mut child: Command) -> Result<Enumeration, ProbeError> {
    let output = child.output().map_err(cannot_start)?;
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

/// Every device, as the layer receives them in a program of this Vulkan version, or of the newest.
pub fn all_devices(api: Option<Api>) -> Result<Enumeration, ProbeError> {
    without_drivers(api, &[])
}

/// Like `all_devices`, but leaves it to the caller to report `isolate::new_faults`.
pub fn all_devices_quietly() -> Result<Enumeration, ProbeError> {
    isolate::ask_despite_layers(&unfiltered_child)
}

/// Like `all_devices`, but leaves out the drivers whose manifests have these file names.
pub fn without_drivers(api: Option<Api>, names: &[String]) -> Result<Enumeration, ProbeError> {
    let answer = isolate::ask_despite_layers(&|| child_without_drivers(api, names));
    for fault in isolate::new_faults() {
        output::warn(&format_args!("{}; {}", fault.problem(), fault.fix()));
    }
    answer
}

fn child_without_drivers(api: Option<Api>, names: &[String]) -> Result<Command, ProbeError> {
    let mut child = unfiltered_child()?;
    if !names.is_empty() {
        let mut disabled = names.to_vec();
        if let Ok(by_the_user) = env::var(DISABLE_DRIVERS) {
            disabled.push(by_the_user);
        }
        child.env(DISABLE_DRIVERS, disabled.join(","));
    }
    if let Some(api) = api {
        child.arg(format!("--api={api}"));
    }
    Ok(child)
}

/// Where the dynamic linker finds a driver that cannot be asked for its devices.
pub fn locate_library(manifest: &Manifest) -> Option<PathBuf> {
    let library = manifest.library()?;
    let make_child = || {
        let mut child = child_for_library(&library)?;
        child.env(DISABLE_DRIVERS, "*");
        Ok(child)
    };
    isolate::ask_without_layers(&make_child).ok()?.library
}

/// What a program started from here really gets.
pub fn as_a_program() -> Result<Vec<DeviceInfo>, ProbeError> {
    Ok(ask(plain_child()?)?.devices)
}

/// The devices of one driver, with no other loaded.
pub fn one_driver(manifest: &Manifest) -> Result<Enumeration, ProbeError> {
    if tooling::loader_ignores_user() {
        return Err(ProbeError::Elevated);
    }
    let Some(library) = manifest.library() else {
        let cause = "the manifest is unreadable, or names none";
        return Err(ProbeError::BadLibrary(cause.to_owned()));
    };
    isolate::ask_despite_layers(&|| {
        let mut child = child_for_library(&library)?;
        for variable in DRIVER_FILES {
            child.env(variable, &manifest.path);
        }
        Ok(child)
    })
}

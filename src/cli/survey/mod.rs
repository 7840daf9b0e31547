//! Asks a child process for the machine's devices.

pub mod bus;
#[allow(unsafe_code)]
pub mod inspect;
pub mod inventory;
pub mod manifests;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fmt};

use serde::{Deserialize, Serialize};
use vkpick::device::Record;
use vkpick::loader::variables::DISABLE_DRIVERS;
use vkpick::platform::tooling;
use vkpick::policy::foreign::FORCE_DEFAULT;
use vkpick::registry::Api;
use vkpick::settings;

use manifests::Manifest;
use vkpick::loader::id_filters::LOADER_ID_FILTERS;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Survey {
    /// The loader's version.
    pub loader: [u32; 3],
    pub devices: Vec<Record>,
    /// Where the one driver's library was found, if one was asked for.
    pub library: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Failure {
    NoLoader(String),
    BadLibrary(String),
    /// What Vulkan did, as a verb phrase.
    Broken(String),
    /// The same, for a crash or a hang.
    Died(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoLoader(cause) => write!(f, "the Vulkan loader cannot be loaded: {cause}"),
            Self::BadLibrary(cause) => write!(f, "its library cannot be loaded: {cause}"),
            Self::Broken(what) | Self::Died(what) => write!(f, "listing the devices {what}"),
        }
    }
}

impl From<Failure> for anyhow::Error {
    fn from(failure: Failure) -> Self {
        anyhow::anyhow!("{failure}; `vkpick doctor` may say why")
    }
}

fn ask(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<Survey, Failure> {
    let cannot_start = |error: std::io::Error| Failure::Broken(format!("could not start: {error}"));
    let mut child = Command::new(env::current_exe().map_err(cannot_start)?);
    child
        .arg("inspect")
        .stdin(Stdio::null())
        .stderr(Stdio::null())
        .env("VKPICK_LOG", "off");
    prepare(&mut child);
    let output = child.output().map_err(cannot_start)?;
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| Err(Failure::Died(tooling::describe_death(output.status))))
}

/// Turns off our layer, the filters that come after it, and whatever makes Mesa's cut the list or exit.
fn unfiltered(child: &mut Command) -> &mut Command {
    for name in ["MESA_VK_DEVICE_SELECT", "DRI_PRIME"] {
        match env::var(name) {
            Ok(value) if value != "list" => child.env(name, value.trim_end_matches('!')),
            _ => child.env_remove(name),
        };
    }
    LOADER_ID_FILTERS
        .iter()
        .for_each(|name| _ = child.env_remove(name));
    child.env_remove(FORCE_DEFAULT).env(settings::DISABLE, "1")
}

/// Every device, as the layer receives them in a program of this Vulkan version, or of the newest.
pub fn all_devices(api: Option<Api>) -> Result<Survey, Failure> {
    without_drivers(api, &[])
}

/// `names` are the file names of manifests.
pub fn without_drivers(api: Option<Api>, names: &[String]) -> Result<Survey, Failure> {
    ask(|child| {
        if !names.is_empty() {
            child.env(
                DISABLE_DRIVERS,
                names
                    .iter()
                    .cloned()
                    .chain(env::var(DISABLE_DRIVERS))
                    .collect::<Vec<_>>()
                    .join(","),
            );
        }
        unfiltered(child).args(api.map(|api| format!("--api={api}")))
    })
}

/// Where the dynamic linker finds a driver that cannot be asked for its devices.
pub fn locate_library(manifest: &Manifest) -> Option<PathBuf> {
    let library = manifest.library()?;
    ask(|child| {
        unfiltered(child)
            .arg("--")
            .arg(library)
            .env(DISABLE_DRIVERS, "*")
    })
    .ok()?
    .library
}

/// What a program started from here really gets.
pub fn as_a_program() -> Result<Vec<Record>, Failure> {
    ask(|child| child).map(|survey| survey.devices)
}

pub fn one_driver(manifest: &Manifest) -> Result<Survey, Failure> {
    let library = manifest.library().ok_or(Failure::BadLibrary(
        "the manifest is unreadable, or names none".into(),
    ))?;
    ask(|child| {
        unfiltered(child)
            .arg("--")
            .arg(library)
            .env("VK_DRIVER_FILES", &manifest.path)
            .env("VK_ICD_FILENAMES", &manifest.path)
    })
}

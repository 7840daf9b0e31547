//! Remembers which driver gives which devices.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use vkpick::device::Record;
use vkpick::platform::{self, host};

use crate::manifests::{DRIVERS, Manifest};
use crate::survey::{self, Failure, Survey};
use crate::{files, payload};

/// Variables that start like this can change what a driver offers.
const DRIVER_VARIABLES: [&str; 22] = [
    "VK_",
    "LD_",
    "MESA_",
    "GALLIUM_",
    "LIBGL_",
    "DRI_",
    "RADV_",
    "AMD_",
    "AMDVLK_",
    "ANV_",
    "INTEL_",
    "NVK_",
    "LP_",
    "LVP_",
    "PAN_",
    "TU_",
    "DZN_",
    "VN_",
    "NVIDIA_",
    "__",
    "DISPLAY",
    "WAYLAND_DISPLAY",
];

#[derive(Serialize, Deserialize)]
pub struct Driver {
    pub manifest: PathBuf,
    /// Its library, and that file's stamp.
    library: Option<(PathBuf, String)>,
    /// `None` if we could not load it, as when it is for 32-bit programs.
    pub devices: Option<Vec<Record>>,
}

fn checksum(conditions: &str, body: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    (conditions, body).hash(&mut hasher);
    format!("{:016x}\n", hasher.finish())
}

/// Everything but the libraries that the answer depends on.
fn conditions(manifests: &[PathBuf]) -> String {
    let steers_drivers = |name: &str| DRIVER_VARIABLES.iter().any(|prefix| name.starts_with(prefix));
    let mut variables: Vec<_> =
        env::vars_os().filter(|(name, _)| name.to_str().is_some_and(steers_drivers)).collect();
    variables.sort();
    let stamps: Vec<_> = manifests.iter().map(|path| (path, host::stamp(path))).collect();
    format!("{} {} {variables:?} {stamps:?}", payload::VERSION, host::machine_stamp())
}

/// The file is a checksum of the conditions and the body, then the body. So a stale file and a
/// damaged one fail the same test.
fn read(file: &Path, conditions: &str) -> Option<Vec<Driver>> {
    let bytes = platform::read_small_file(file, 16).ok()?;
    let (sum, body) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')? + 1);
    let mut drivers: Vec<Driver> =
        serde_json::from_slice(body).ok().filter(|_| sum == checksum(conditions, body).as_bytes())?;
    if drivers
        .iter()
        .filter_map(|driver| driver.library.as_ref())
        .any(|(path, stamp)| host::stamp(path) != *stamp)
    {
        return None;
    }
    // A screen can be plugged in at any time.
    for device in drivers.iter_mut().flat_map(|driver| driver.devices.iter_mut().flatten()) {
        device.display = platform::drives_display(device);
    }
    Some(drivers)
}

fn survey_driver(manifest: &Manifest) -> Result<Driver> {
    let (library, devices) = match survey::one_driver(manifest) {
        Ok(survey) => (survey.library, Some(survey.devices)),
        Err(Failure::BadLibrary(_)) => (manifest.library(), None),
        Err(failure) => bail!("{}: {failure}", manifest.path.display()),
    };
    let library = library.map(|path| (path.clone(), host::stamp(&path)));
    Ok(Driver { manifest: manifest.path.clone(), library, devices })
}

fn survey_drivers(manifests: &[PathBuf]) -> Result<Vec<Driver>> {
    let drivers =
        manifests.iter().flat_map(|path| Manifest::read(path)).map(|manifest| survey_driver(&manifest));
    let drivers: Vec<Driver> = drivers.collect::<Result<_>>()?;
    let apart: Vec<&Record> = drivers.iter().flat_map(|driver| driver.devices.iter().flatten()).collect();
    let Survey { loader, devices: together, .. } = survey::all_devices(None)?;
    if loader < [1, 3, 234] {
        bail!("it takes Vulkan loader 1.3.234 or newer");
    }
    // Otherwise the loader has a driver that we did not find, or the drivers affect each other.
    let agree = together.iter().all(|device| apart.contains(&device))
        && apart.iter().all(|device| together.contains(device));
    if agree { Ok(drivers) } else { bail!("the drivers give other devices one by one than together") }
}

pub fn drivers() -> Result<Vec<Driver>> {
    let manifests = DRIVERS.paths();
    let conditions = conditions(&manifests);
    // By host, since cluster nodes share a home.
    let file =
        host::cache_folder().context("HOME is not set")?.join(format!("drivers-{}", host::host_name()));
    if let Some(drivers) = read(&file, &conditions) {
        return Ok(drivers);
    }
    // Before the survey, which is worth its time only if the result can be kept.
    files::replace(&file, b"")?;
    let drivers = survey_drivers(&manifests)?;
    let body = serde_json::to_vec(&drivers)?;
    files::replace(&file, &[checksum(&conditions, &body).into_bytes(), body].concat())?;
    Ok(drivers)
}

//! Findings about the loader, the drivers and the device files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use vkpick::core::device::{Device, DeviceInfo};
use vkpick::system::manifests::DRIVERS;
use vkpick::system::platform::tooling;

use super::causes::{driver_problem, failing_driver, forbidden_node};
use super::missing_gpus::{self, MissingGpus};
use super::packages;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::loader::status::names;
use crate::manifests;
use crate::probe::{Enumeration, ProbeError, bus};

const USE_ORDINARY_TERMINAL: &str = "to have each driver checked, use an ordinary terminal";

fn duplicate_manifests(first: &Path, second: &Path) -> Diagnostic {
    let cause = format!(
        "{} and {} are duplicate manifests of one driver",
        first.display(),
        second.display()
    );
    Kind::DuplicateManifest
        .problem(cause)
        .cure("remove the one that no package owns; without vkpick, programs list its GPUs twice")
}

/// Loads each driver on its own. Also says whether one of them broke the enumeration, of which `is_empty`
/// says that it has no device.
fn each_driver(context: &Context, is_empty: bool) -> (Vec<Diagnostic>, bool) {
    let manifests = manifests::find(&DRIVERS, &context.environment);
    let mut findings = Vec::new();
    let mut has_broken_one = false;
    let mut first_manifest_of: HashMap<PathBuf, &Path> = HashMap::new();
    for manifest in manifests.iter().filter(|manifest| manifest.is_native()) {
        match context.prober.one_driver(manifest) {
            Ok(alone) if alone.log.has_failing_driver() => {
                has_broken_one |= is_empty;
                findings.push(failing_driver(manifest).problem_if(is_empty));
            }
            Ok(enumeration) => {
                let library = enumeration
                    .library
                    .and_then(|library| library.canonicalize().ok());
                let first = *first_manifest_of
                    .entry(library.unwrap_or_default())
                    .or_insert(&manifest.path);
                if first != manifest.path {
                    findings.push(duplicate_manifests(first, &manifest.path));
                }
            }
            Err(failure @ ProbeError::Elevated) => {
                findings.push(Kind::Elevated.note(failure).cure(USE_ORDINARY_TERMINAL));
                break;
            }
            Err(failure) => {
                has_broken_one |= matches!(failure, ProbeError::Broken(_) | ProbeError::Died(_));
                findings.push(driver_problem(context, manifest, &failure));
            }
        }
    }
    (findings, has_broken_one)
}

/// For a machine on which no GPU is missing that a known driver could serve.
fn only_software(devices: &[DeviceInfo]) -> Option<Diagnostic> {
    let mut cause = match devices {
        [] => "Vulkan has no device".to_owned(),
        _ if devices.iter().all(Device::is_software) => {
            format!("there are only software devices: {}", names(devices))
        }
        _ => return None,
    };
    if cfg!(windows) {
        return Some(
            Kind::NoDevice
                .problem(cause)
                .cure(packages::cure_for(tooling::LOADER)),
        );
    }
    let others = bus::other_gpus();
    if others.is_empty() {
        cause += "; no GPU is on any bus";
    } else {
        cause += &format!("; {} no known Vulkan driver", bus::describe(&others));
    }
    let mut cure = "if there is a GPU outside this container or virtual machine, pass it in";
    if others.iter().any(|gpu| gpu.family().is_none()) {
        cure = "install its vendor's Vulkan driver, if there is one";
    }
    let finding = Kind::NoDevice.problem(cause).cure(cure);
    if devices.is_empty() {
        return Some(packages::offering_lavapipe(finding));
    }
    Some(finding)
}

/// Also gives the variables that the findings name as the cause of a missing GPU.
pub(super) fn findings(
    context: &Context,
    enumeration: &Result<Enumeration, ProbeError>,
) -> (Vec<Diagnostic>, Vec<&'static str>) {
    if let Err(failure @ ProbeError::NoLoader(_)) = enumeration {
        let cure = packages::cure_for(tooling::LOADER);
        return (vec![Kind::NoLoader.problem(failure).cure(cure)], Vec::new());
    }
    let is_empty = enumeration.as_ref().is_ok_and(|all| all.devices.is_empty());
    let (mut findings, has_broken_one) = each_driver(context, is_empty);
    let mut missing = MissingGpus::default();
    match enumeration {
        Ok(enumeration) => missing = missing_gpus::explain(context, enumeration),
        Err(_) if has_broken_one => {}
        Err(failure) if tooling::loader_ignores_user() => {
            findings.push(Kind::Elevated.problem(failure).cure(USE_ORDINARY_TERMINAL));
        }
        Err(failure) => findings.push(Kind::BrokenDriver.problem(failure).cure(
            "each driver works alone; `VK_LOADER_DEBUG=all vulkaninfo` shows where it stops",
        )),
    }
    if !missing.has_cause(Kind::NotPassedIn) {
        findings.extend(
            tooling::render_nodes()
                .iter()
                .filter_map(|node| forbidden_node(node)),
        );
    }
    if has_broken_one {
        // That driver is why the others give their GPUs only alone.
        missing
            .causes
            .retain(|(cause, _)| cause.kind != Kind::DriverLeftOut);
    }
    findings.retain(|finding| {
        missing
            .causes
            .iter()
            .all(|(cause, _)| cause.cause != finding.cause)
    });
    if let Ok(enumeration) = enumeration
        && missing.causes.is_empty()
        && !has_broken_one
    {
        findings.extend(only_software(&enumeration.devices));
    }
    findings.extend(missing.findings());
    (findings, missing.variables)
}

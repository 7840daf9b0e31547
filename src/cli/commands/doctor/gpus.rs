//! Findings about GPUs and their drivers.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use vkpick::core::device::names::vendor;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::env_vars::{
    CONTAINER_CAPABILITIES, CONTAINER_DEVICES, CUDA_VARIABLE, EGL_VENDOR_FILES,
};
use vkpick::core::text::word_for;
use vkpick::system::platform::{PciGpu, tooling};

use super::finding::{Finding, finding, names, note};
use super::{overrides, packages};
use crate::probe::bus::gpus_without_device;
use crate::probe::manifests::Manifest;
use crate::probe::{self, Enumeration, ProbeError};

const USE_ORDINARY_TERMINAL: &str = "to have each driver checked, use an ordinary terminal";

fn duplicate_manifests(first: &Path, second: &Path) -> Finding {
    finding(
        format!(
            "{} and {} are duplicate manifests of one driver",
            first.display(),
            second.display()
        ),
        "remove the one that no package owns; without vkpick, programs list its GPUs twice",
    )
}

fn broken_driver(manifest: &Path, what_it_does: &str) -> Finding {
    let name = manifest.file_name().unwrap_or_default().display();
    finding(
        format!("the driver of {} {what_it_does}", manifest.display()),
        format!(
            "update or remove the driver, or keep it out with skip_drivers = true or VK_LOADER_DRIVERS_DISABLE={name}"
        ),
    )
}

/// Loads each driver on its own. Also says whether one of them broke the enumeration.
fn each_driver(manifests: &[Manifest]) -> (Vec<Finding>, bool) {
    let mut findings = Vec::new();
    let mut found_culprit = false;
    let mut first_manifest_of: HashMap<PathBuf, &Path> = HashMap::new();
    for manifest in manifests.iter().filter(|manifest| manifest.is_native()) {
        let path = &manifest.path;
        match probe::one_driver(manifest) {
            Ok(enumeration) => {
                let library = enumeration
                    .library
                    .and_then(|library| library.canonicalize().ok())
                    .unwrap_or_default();
                if let Some(first) = first_manifest_of.get(&library) {
                    findings.push(duplicate_manifests(first, path));
                } else {
                    first_manifest_of.insert(library, path);
                }
            }
            Err(ProbeError::Broken(what) | ProbeError::Died(what)) => {
                found_culprit = true;
                findings.push(broken_driver(path, &what));
            }
            Err(failure @ ProbeError::Elevated) => {
                findings.push(note(failure.to_string(), USE_ORDINARY_TERMINAL));
                break;
            }
            Err(failure) => findings.push(finding(
                format!("driver manifest {}: {failure}", path.display()),
                "reinstall the driver, or remove the manifest",
            )),
        }
    }
    (findings, found_culprit)
}

fn forbidden_node(node: &Path) -> Option<Finding> {
    if tooling::may_use(node) {
        return None;
    }
    Some(finding(
        format!("you have no permission to use {}", node.display()),
        "join the group that owns it, usually with `sudo usermod -aG render $USER`, and log in again",
    ))
}

fn has_nvidia(devices: &[DeviceInfo]) -> bool {
    devices
        .iter()
        .any(|device| device.vendor() == vendor::NVIDIA)
}

fn container_lacks_graphics(devices: &[DeviceInfo]) -> Option<Finding> {
    let brings_graphics = |capability: &str| matches!(capability.trim(), "graphics" | "all");
    let lacks_graphics = match env::var(CONTAINER_CAPABILITIES) {
        Ok(list) => !list.split(',').any(brings_graphics),
        // The runtime's default leaves it out.
        Err(_) => tooling::is_container() && !tooling::nvidia_nodes().is_empty(),
    };
    if !lacks_graphics || has_nvidia(devices) {
        return None;
    }
    Some(finding(
        "this NVIDIA container lacks the graphics capability, which brings the Vulkan driver",
        "start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics",
    ))
}

/// NVIDIA's Vulkan driver starts through its EGL library, so it has no device if that is left out.
fn egl_lacks_nvidia(devices: &[DeviceInfo]) -> Option<Finding> {
    let files = env::var(EGL_VENDOR_FILES).ok()?;
    let has_card = !tooling::nvidia_nodes().is_empty()
        || gpus_without_device(devices).any(|gpu| gpu.vendor_id == vendor::NVIDIA);
    if !has_card || has_nvidia(devices) || files.to_ascii_lowercase().contains("nvidia") {
        return None;
    }
    Some(finding(
        format!(
            "{EGL_VENDOR_FILES}={files} leaves out NVIDIA's EGL library, without which its Vulkan driver may have no device"
        ),
        format!("unset {EGL_VENDOR_FILES}, or add NVIDIA's file, usually 10_nvidia.json, to it"),
    ))
}

fn mig_mode(devices: &[DeviceInfo]) -> Option<Finding> {
    let names_an_instance = |name: &str| env::var(name).is_ok_and(|list| list.contains("MIG-"));
    let is_on = tooling::has_mig_instances()
        || names_an_instance(CUDA_VARIABLE)
        || names_an_instance(CONTAINER_DEVICES);
    if !is_on {
        return None;
    }
    let found = finding(
        "an NVIDIA GPU is in MIG mode, in which nearly all profiles have no Vulkan",
        "ask for a whole GPU, or turn MIG off for it",
    );
    Some(found.problem_if(!has_nvidia(devices)))
}

fn gpu_without_driver(gpu: PciGpu) -> Option<Finding> {
    let package = packages::driver(gpu.vendor_id)?;
    let vendor = word_for(vendor::WORDS, &gpu.vendor_id)?;
    let problem = format!(
        "the {vendor} GPU at {} ({:04x}:{:04x}) has no Vulkan driver",
        gpu.address, gpu.vendor_id, gpu.device_id
    );
    let fix = if gpu.kernel_driver.is_some() {
        format!("install {package}; in a container, also pass the GPU in")
    } else {
        format!("install {package}, and the kernel driver: none is bound to the card")
    };
    Some(finding(problem, fix))
}

fn only_software(devices: &[DeviceInfo]) -> Option<Finding> {
    const FIX: &str =
        "install the GPU's Vulkan driver, or pass the GPU into this container or virtual machine";
    if devices.is_empty() {
        return Some(finding("Vulkan has no device", FIX));
    }
    if devices.iter().all(DeviceInfo::is_software) {
        let problem = format!("there are only software devices: {}", names(devices));
        return Some(finding(problem, FIX));
    }
    None
}

/// Why Vulkan lacks a GPU that the machine has, or may have.
fn missing_gpus(devices: &[DeviceInfo]) -> Vec<Finding> {
    let nvidia_cause = mig_mode(devices)
        .or_else(|| container_lacks_graphics(devices))
        .or_else(|| egl_lacks_nvidia(devices));
    let mut findings = Vec::new();
    for gpu in gpus_without_device(devices) {
        let is_explained = gpu.vendor_id == vendor::NVIDIA && nvidia_cause.is_some();
        if !is_explained {
            findings.extend(gpu_without_driver(gpu));
        }
    }
    findings.extend(only_software(devices));
    if !devices.is_empty() && overrides::drivers_are_picked() {
        for finding in &mut findings {
            finding.is_problem = false;
        }
    }
    findings.extend(nvidia_cause);
    findings
}

pub(super) fn findings(
    manifests: &[Manifest],
    enumeration: &Result<Enumeration, ProbeError>,
) -> Vec<Finding> {
    if let Err(failure @ ProbeError::NoLoader(_)) = enumeration {
        let fix = format!("install {}", packages::loader());
        return vec![finding(failure.to_string(), fix)];
    }
    let (mut findings, found_culprit) = each_driver(manifests);
    for node in tooling::render_nodes() {
        findings.extend(forbidden_node(&node));
    }
    match enumeration {
        Ok(enumeration) => findings.extend(missing_gpus(&enumeration.devices)),
        Err(_) if found_culprit => {}
        Err(failure) if tooling::loader_ignores_user() => {
            findings.push(finding(failure.to_string(), USE_ORDINARY_TERMINAL));
        }
        Err(failure) => findings.push(finding(
            failure.to_string(),
            "each driver works alone; `VK_LOADER_DEBUG=all vulkaninfo` shows where it stops",
        )),
    }
    findings
}

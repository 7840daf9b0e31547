//! Findings about GPUs and their drivers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use vkpick::core::device::names::vendor;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::env_vars::{
    CONTAINER_CAPABILITIES, CONTAINER_DEVICES, CUDA_VARIABLE, EGL_VENDOR_FILES,
};
use vkpick::core::text::word_for;
use vkpick::system::platform::{PciGpu, tooling};

use super::{names, overrides, packages};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind, Severity};
use crate::loader::manifests::Manifest;
use crate::probe::bus::gpus_without_device;
use crate::probe::{Enumeration, ProbeError};

const USE_ORDINARY_TERMINAL: &str = "to have each driver checked, use an ordinary terminal";

fn duplicate_manifests(first: &Path, second: &Path) -> Diagnostic {
    Kind::DuplicateManifest
        .problem(format!(
            "{} and {} are duplicate manifests of one driver",
            first.display(),
            second.display()
        ))
        .cure("remove the one that no package owns; without vkpick, programs list its GPUs twice")
}

fn broken_driver(manifest: &Path, what_it_does: &str) -> Diagnostic {
    let name = manifest.file_name().unwrap_or_default().display();
    Kind::BrokenDriver.problem(format!("the driver of {} {what_it_does}", manifest.display())).cure(format!(
            "update or remove the driver, or keep it out with skip_drivers = true or VK_LOADER_DRIVERS_DISABLE={name}"
        ))
}

/// Loads each driver on its own. Also says whether one of them broke the enumeration.
fn each_driver(context: &Context, manifests: &[Manifest]) -> (Vec<Diagnostic>, bool) {
    let mut findings = Vec::new();
    let mut found_culprit = false;
    let mut first_manifest_of: HashMap<PathBuf, &Path> = HashMap::new();
    for manifest in manifests.iter().filter(|manifest| manifest.is_native()) {
        let path = &manifest.path;
        match context.prober.one_driver(manifest) {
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
                findings.push(Kind::Elevated.note(failure).cure(USE_ORDINARY_TERMINAL));
                break;
            }
            Err(failure) => findings.push(
                Kind::BrokenDriver
                    .problem(format!("driver manifest {}: {failure}", path.display()))
                    .cure("reinstall the driver, or remove the manifest"),
            ),
        }
    }
    (findings, found_culprit)
}

fn forbidden_node(node: &Path) -> Option<Diagnostic> {
    if tooling::may_use(node) {
        return None;
    }
    Some(Kind::NoPermission.problem(format!("you have no permission to use {}", node.display())).cure("join the group that owns it, usually with `sudo usermod -aG render $USER`, and log in again"))
}

fn has_nvidia(devices: &[DeviceInfo]) -> bool {
    devices
        .iter()
        .any(|device| device.vendor() == vendor::NVIDIA)
}

fn container_lacks_graphics(context: &Context, devices: &[DeviceInfo]) -> Option<Diagnostic> {
    let brings_graphics = |capability: &str| matches!(capability.trim(), "graphics" | "all");
    let lacks_graphics = match context.environment.get(CONTAINER_CAPABILITIES) {
        Some(list) => !list.split(',').any(brings_graphics),
        // The runtime's default leaves it out.
        None => tooling::is_container() && !tooling::nvidia_nodes().is_empty(),
    };
    if !lacks_graphics || has_nvidia(devices) {
        return None;
    }
    Some(Kind::NoGraphicsCapability.problem("this NVIDIA container lacks the graphics capability, which brings the Vulkan driver").cure("start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics"))
}

/// NVIDIA's Vulkan driver starts through its EGL library, so it has no device if that is left out.
fn egl_lacks_nvidia(context: &Context, devices: &[DeviceInfo]) -> Option<Diagnostic> {
    let files = context.environment.get(EGL_VENDOR_FILES)?;
    let has_card = !tooling::nvidia_nodes().is_empty()
        || gpus_without_device(devices).any(|gpu| gpu.vendor_id == vendor::NVIDIA);
    if !has_card || has_nvidia(devices) || files.to_ascii_lowercase().contains("nvidia") {
        return None;
    }
    Some(Kind::DriverLeftOut.problem(format!(
            "{EGL_VENDOR_FILES}={files} leaves out NVIDIA's EGL library, without which its Vulkan driver may have no device"
        )).cure(format!("unset {EGL_VENDOR_FILES}, or add NVIDIA's file, usually 10_nvidia.json, to it")))
}

fn mig_mode(context: &Context, devices: &[DeviceInfo]) -> Option<Diagnostic> {
    let names_an_instance = |name: &str| {
        context
            .environment
            .get(name)
            .is_some_and(|list| list.contains("MIG-"))
    };
    let is_on = tooling::has_mig_instances()
        || names_an_instance(CUDA_VARIABLE)
        || names_an_instance(CONTAINER_DEVICES);
    if !is_on {
        return None;
    }
    let found = Kind::Mig
        .problem("an NVIDIA GPU is in MIG mode, in which nearly all profiles have no Vulkan")
        .cure("ask for a whole GPU, or turn MIG off for it");
    Some(found.problem_if(!has_nvidia(devices)))
}

fn gpu_without_driver(gpu: PciGpu) -> Option<Diagnostic> {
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
    Some(Kind::NoDriver.problem(problem).cure(fix))
}

fn only_software(devices: &[DeviceInfo]) -> Option<Diagnostic> {
    const FIX: &str =
        "install the GPU's Vulkan driver, or pass the GPU into this container or virtual machine";
    if devices.is_empty() {
        return Some(Kind::NoDevice.problem("Vulkan has no device").cure(FIX));
    }
    if devices.iter().all(DeviceInfo::is_software) {
        let problem = format!("there are only software devices: {}", names(devices));
        return Some(Kind::NoDevice.problem(problem).cure(FIX));
    }
    None
}

/// Why Vulkan lacks a GPU that the machine has, or may have.
fn missing_gpus(context: &Context, devices: &[DeviceInfo]) -> Vec<Diagnostic> {
    let nvidia_cause = mig_mode(context, devices)
        .or_else(|| container_lacks_graphics(context, devices))
        .or_else(|| egl_lacks_nvidia(context, devices));
    let mut findings = Vec::new();
    for gpu in gpus_without_device(devices) {
        let is_explained = gpu.vendor_id == vendor::NVIDIA && nvidia_cause.is_some();
        if !is_explained {
            findings.extend(gpu_without_driver(gpu));
        }
    }
    findings.extend(only_software(devices));
    if !devices.is_empty() && overrides::drivers_are_picked(context) {
        for finding in &mut findings {
            finding.severity = Severity::Note;
        }
    }
    findings.extend(nvidia_cause);
    findings
}

pub(super) fn findings(
    context: &Context,
    manifests: &[Manifest],
    enumeration: &Result<Enumeration, ProbeError>,
) -> Vec<Diagnostic> {
    if let Err(failure @ ProbeError::NoLoader(_)) = enumeration {
        let fix = format!("install {}", packages::loader());
        return vec![Kind::NoLoader.problem(failure).cure(fix)];
    }
    let (mut findings, found_culprit) = each_driver(context, manifests);
    for node in tooling::render_nodes() {
        findings.extend(forbidden_node(&node));
    }
    match enumeration {
        Ok(enumeration) => findings.extend(missing_gpus(context, &enumeration.devices)),
        Err(_) if found_culprit => {}
        Err(failure) if tooling::loader_ignores_user() => {
            findings.push(Kind::Elevated.problem(failure).cure(USE_ORDINARY_TERMINAL));
        }
        Err(failure) => findings.push(Kind::BrokenDriver.problem(failure).cure(
            "each driver works alone; `VK_LOADER_DEBUG=all vulkaninfo` shows where it stops",
        )),
    }
    findings
}

//! Findings about GPUs and their drivers.

use std::env;
use std::path::{Path, PathBuf};

use vkpick::device::names::vendor;
use vkpick::device::{Device, Record};
use vkpick::platform::{PciGpu, tooling};
use vkpick::text::word_for;

use super::finding::{Finding, finding, names};
use super::{overrides, packages};
use crate::survey::bus::gpus_without_device;
use crate::survey::manifests::Manifest;
use crate::survey::{self, Failure};

/// Loads each driver on its own. Also says whether one of them broke the enumeration.
fn each_driver(manifests: &[Manifest]) -> (Vec<Finding>, bool) {
    let mut findings = Vec::new();
    let mut found_culprit = false;
    let mut libraries: Vec<(PathBuf, &Path)> = Vec::new();
    for manifest in manifests.iter().filter(|manifest| manifest.is_native()) {
        let path = manifest.path.display();
        match survey::one_driver(manifest) {
            Ok(survey) => {
                let library = survey
                    .library
                    .and_then(|library| library.canonicalize().ok())
                    .unwrap_or_default();
                if let Some((_, first)) = libraries.iter().find(|(known, _)| *known == library) {
                    let problem = format!(
                        "{} and {path} are duplicate manifests of one driver",
                        first.display()
                    );
                    findings.push(finding(
                        problem,
                        "remove the one that no package owns; without vkpick, programs list its GPUs twice",
                    ));
                }
                libraries.push((library, &manifest.path));
            }
            Err(Failure::Broken(what) | Failure::Died(what)) => {
                found_culprit = true;
                let name = manifest.path.file_name().unwrap_or_default().display();
                let fix = format!(
                    "update or remove the driver, or keep it out with skip_drivers = true or VK_LOADER_DRIVERS_DISABLE={name}"
                );
                findings.push(finding(format!("the driver of {path} {what}"), fix));
            }
            Err(failure) => findings.push(finding(
                format!("driver manifest {path}: {failure}"),
                "reinstall the driver, or remove the manifest",
            )),
        }
    }
    (findings, found_culprit)
}

fn container_lacks_graphics(devices: &[Record]) -> Option<Finding> {
    let lacks_graphics = match env::var("NVIDIA_DRIVER_CAPABILITIES") {
        Ok(list) => !list
            .split(',')
            .any(|capability| matches!(capability.trim(), "graphics" | "all")),
        // The runtime's default leaves it out.
        Err(_) => tooling::is_container() && !tooling::nvidia_nodes().is_empty(),
    };
    (lacks_graphics
        && devices
            .iter()
            .all(|device| device.vendor() != vendor::NVIDIA))
    .then(|| {
        finding(
            "this NVIDIA container lacks the graphics capability, which brings the Vulkan driver",
            "start the container with NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics",
        )
    })
}

fn mig_mode(devices: &[Record]) -> Option<Finding> {
    let names_an_instance = |name: &&str| env::var(name).is_ok_and(|list| list.contains("MIG-"));
    let is_on = tooling::has_mig_instances()
        || ["CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"]
            .iter()
            .any(names_an_instance);
    is_on.then(|| Finding {
        is_fault: devices
            .iter()
            .all(|device| device.vendor() != vendor::NVIDIA),
        ..finding(
            "an NVIDIA GPU is in MIG mode, in which nearly all profiles have no Vulkan",
            "ask for a whole GPU, or turn MIG off for it",
        )
    })
}

fn gpu_without_driver(gpu: PciGpu) -> Option<Finding> {
    let package = packages::driver(gpu.vendor_id)?;
    let maker = word_for(vendor::WORDS, &gpu.vendor_id)?;
    let problem = format!(
        "the {maker} GPU at {} ({:04x}:{:04x}) has no Vulkan driver",
        gpu.address, gpu.vendor_id, gpu.device_id
    );
    Some(match &gpu.kernel_driver {
        Some(_) => finding(
            problem,
            format!("install {package}; in a container, also pass the GPU in"),
        ),
        None => finding(
            problem,
            format!("install {package}, and the kernel driver: none is bound to the card"),
        ),
    })
}

fn only_software(devices: &[Record]) -> Option<Finding> {
    const FIX: &str =
        "install the GPU's Vulkan driver, or pass the GPU into this container or virtual machine";
    match devices {
        [] => Some(finding("Vulkan has no device", FIX)),
        _ => devices.iter().all(Record::is_software).then(|| {
            finding(
                format!("there are only software devices: {}", names(devices)),
                FIX,
            )
        }),
    }
}

pub(super) fn findings(
    manifests: &[Manifest],
    devices: &Result<Vec<Record>, Failure>,
) -> Vec<Finding> {
    let (mut findings, found_culprit) = each_driver(manifests);
    for node in tooling::render_nodes()
        .iter()
        .filter(|node| !tooling::may_use(node))
    {
        let fix = "join the group that owns it, usually with `sudo usermod -aG render $USER`, and log in again";
        findings.push(finding(
            format!("you have no permission to use {}", node.display()),
            fix,
        ));
    }
    match devices {
        Ok(devices) => {
            let nvidia = mig_mode(devices).or_else(|| container_lacks_graphics(devices));
            let is_unexplained = |gpu: &PciGpu| nvidia.is_none() || gpu.vendor_id != vendor::NVIDIA;
            let missing = gpus_without_device(devices)
                .filter(is_unexplained)
                .filter_map(gpu_without_driver);
            let is_fault = devices.is_empty() || !overrides::drivers_are_picked();
            findings.extend(
                missing
                    .chain(only_software(devices))
                    .map(|finding| Finding {
                        is_fault,
                        ..finding
                    }),
            );
            findings.extend(nvidia);
        }
        Err(failure) if !found_culprit => {
            findings.push(finding(
                failure.to_string(),
                "each driver works alone; `VK_LOADER_DEBUG=all vulkaninfo` shows where it stops",
            ));
        }
        Err(_) => {}
    }
    findings
}

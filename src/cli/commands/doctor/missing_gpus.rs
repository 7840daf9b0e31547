//! Finds out why a GPU on the bus has no Vulkan device.
//!
//! A GPU needs a chain: a manifest, nothing that leaves it out, the driver's libraries, permission to
//! use its device file, and a driver that knows the card. The first link that is broken is the cause.
//! A variable or a layer is named only if the GPU appears without it.

use std::path::{Path, PathBuf};

use vkpick::core::device::names::vendor;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::env_vars::{
    CONTAINER_CAPABILITIES, CONTAINER_DEVICES, CUDA_VARIABLE, DISABLE_DRIVERS,
};
use vkpick::core::text::file_name;
use vkpick::system::manifests::{DRIVERS, loader_settings};
use vkpick::system::platform::{self, PciGpu, tooling};

use super::left_out::{DRIVER_PICKERS, trials, without};
use super::packages;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::manifests::{self, Manifest};
use crate::probe::bus::{describe, gpus_without_device, has_device};
use crate::probe::{Enumeration, ProbeError};

/// The usual driver for a kind of GPU.
struct UsualDriver {
    library: &'static str,
    /// One of them is in the name of the manifest or library of any driver for such a GPU.
    words: &'static [&'static str],
    /// What it opens only once it runs, so that the dynamic linker does not miss it.
    opens_later: Option<&'static str>,
}

fn usual_driver(gpu: &PciGpu) -> UsualDriver {
    let (library, words, opens_later): (_, &[_], _) =
        match (gpu.vendor_id, gpu.kernel_driver.as_deref()) {
            (vendor::AMD, _) => ("libvulkan_radeon.so", &["radeon", "radv", "amd"], None),
            (vendor::INTEL, _) => ("libvulkan_intel.so", &["intel"], None),
            (_, Some("nouveau")) => ("libvulkan_nouveau.so", &["nouveau"], None),
            _ => (NVIDIAS_LIBRARY, &["nvidia"], Some("libEGL.so.1")),
        };
    UsualDriver {
        library,
        words,
        opens_later,
    }
}

const NVIDIAS_LIBRARY: &str = "libGLX_nvidia.so.0";

fn lacks_graphics_capability(context: &Context) -> Option<Diagnostic> {
    let brings_graphics = |capability: &str| matches!(capability.trim(), "graphics" | "all");
    let lacks_it = match context.environment.get(CONTAINER_CAPABILITIES) {
        Some(list) => !list.split(',').any(brings_graphics),
        // The runtime's default leaves it out.
        None => tooling::is_container() && !tooling::nvidia_nodes().is_empty(),
    };
    lacks_it.then(|| {
        Kind::NoGraphicsCapability
            .problem("this NVIDIA container lacks the graphics capability, which brings the Vulkan driver")
            .cure(format!("start the container with {CONTAINER_CAPABILITIES}=compute,utility,graphics"))
    })
}

fn mig_mode(context: &Context) -> Option<Diagnostic> {
    let names_an_instance = |name: &&str| {
        context
            .environment
            .get(name)
            .is_some_and(|list| list.contains("MIG-"))
    };
    let is_on = tooling::has_mig_instances()
        || [CUDA_VARIABLE, CONTAINER_DEVICES]
            .iter()
            .any(names_an_instance);
    is_on.then(|| {
        Kind::Mig
            .problem("an NVIDIA GPU is in MIG mode, in which nearly all profiles have no Vulkan")
            .cure("ask for a whole GPU, or turn MIG off for it")
    })
}

fn no_manifest(context: &Context, gpu: &PciGpu, library: &str) -> Diagnostic {
    let found = Kind::NoDriver.problem("the loader finds no manifest of one");
    if library == NVIDIAS_LIBRARY {
        if let Some(capability) = lacks_graphics_capability(context) {
            return capability;
        }
        if tooling::is_container() {
            return found.cure("start the container with NVIDIA's runtime, which brings the host's Vulkan driver if the host has one");
        }
    }
    let cure = packages::cure_for(library);
    match gpu.kernel_driver {
        None => found.cure(format!(
            "{cure}; it also needs a kernel driver, and none is bound to the card"
        )),
        Some(_) if tooling::is_container() => {
            found.cure(format!("{cure}; also pass the GPU into the container"))
        }
        Some(_) => found.cure(cure),
    }
}

/// The library that the dynamic linker's message says it could not find.
fn not_found_in(message: &str) -> Option<&str> {
    let (name, _) = message.split_once(": cannot open shared object file")?;
    Some(file_name(name))
}

/// What is wrong with a driver that cannot be asked for its devices.
pub fn driver_problem(context: &Context, manifest: &Manifest, failure: &ProbeError) -> Diagnostic {
    let path = manifest.path.display();
    let message = match failure {
        ProbeError::Broken(what) | ProbeError::Died(what) => {
            let name = manifest.path.file_name().unwrap_or_default().display();
            return Kind::BrokenDriver
                .problem(format!("the driver of {path} {what}"))
                .cure(format!("update or remove the driver, or keep it out with skip_drivers = true or {DISABLE_DRIVERS}={name}"));
        }
        ProbeError::BadLibrary(message) => message.as_str(),
        _ => "",
    };
    let cause = format!("driver manifest {path}: {failure}");
    let own = file_name(manifest.library_path.as_deref().unwrap_or_default());
    let broken = Kind::BrokenDriver
        .problem(&cause)
        .cure("reinstall the driver, or remove the manifest");
    match not_found_in(message) {
        Some(library) if library != own => Kind::MissingLibrary
            .problem(cause)
            .cure(packages::cure_for(library)),
        Some(NVIDIAS_LIBRARY) => lacks_graphics_capability(context).unwrap_or(broken),
        _ => broken,
    }
}

/// NVIDIA's Vulkan driver starts through EGL, even in a program without a window.
fn missing_later(context: &Context, library: &str) -> Option<Diagnostic> {
    let message = context.prober.load_error(library)?;
    let cure = packages::cure_for(not_found_in(&message).unwrap_or(library));
    let cause =
        format!("its driver is installed, but needs {library}, which cannot be loaded: {message}");
    Some(Kind::MissingLibrary.problem(cause).cure(cure))
}

pub fn forbidden_node(node: &Path) -> Option<Diagnostic> {
    (!tooling::may_use(node)).then(|| {
        Kind::NoPermission
            .problem(format!("you have no permission to use {}", node.display()))
            .cure("join the group that owns it, usually with `sudo usermod -aG render $USER`, and log in again")
    })
}

/// The device files here that may be this GPU's.
fn nodes_of(gpu: &PciGpu, library: &str) -> Vec<PathBuf> {
    if library == NVIDIAS_LIBRARY {
        let is_needed = |node: &PathBuf| {
            node.ends_with("nvidiactl") || node.to_string_lossy().ends_with(char::is_numeric)
        };
        return tooling::nvidia_nodes()
            .into_iter()
            .filter(is_needed)
            .collect();
    }
    let own = tooling::drm_entries(gpu.address);
    let mut nodes = tooling::render_nodes();
    nodes.retain(|node| {
        own.is_empty()
            || own
                .iter()
                .any(|entry| entry.file_name() == node.file_name())
    });
    nodes
}

fn out_of_reach(gpu: &PciGpu, library: &str, devices: &[DeviceInfo]) -> Option<Diagnostic> {
    let nodes = nodes_of(gpu, library);
    let forbidden = nodes.iter().find_map(|node| forbidden_node(node));
    let is_alike = |device: &DeviceInfo| {
        (device.identity.vendor_id, device.identity.device_id) == (gpu.vendor_id, gpu.device_id)
    };
    if devices.iter().any(is_alike) && (tooling::is_container() || forbidden.is_some()) {
        let cause =
            "a card of the same model works, so this job or container was probably not given it";
        return Some(
            Kind::NotPassedIn
                .note(cause)
                .cure("if you need it, ask for it when you start the job or container"),
        );
    }
    if nodes.is_empty() && tooling::is_container() {
        let cause = "this container has no device file for it";
        return Some(
            Kind::NotPassedIn
                .problem(cause)
                .cure("pass it in, with `--device /dev/dri` or NVIDIA's `--gpus all`"),
        );
    }
    forbidden
}

fn picks_devices(settings: &Path) -> bool {
    let bytes = platform::read_small_file(settings, 16).unwrap_or_default();
    let text: String = String::from_utf8_lossy(&bytes).split_whitespace().collect();
    text.contains("device_configurations") || text.contains("use_exclusively\":true")
}

/// `context` has no variable that picks drivers.
fn first_broken_link(
    context: &Context,
    gpu: &PciGpu,
    mut drivers: Vec<&Manifest>,
    devices: &[DeviceInfo],
) -> Diagnostic {
    let usual = usual_driver(gpu);
    if usual.library == NVIDIAS_LIBRARY
        && let Some(mig) = mig_mode(context)
    {
        return mig.problem_if(
            devices
                .iter()
                .all(|device| device.vendor() != vendor::NVIDIA),
        );
    }
    drivers.retain(|manifest| is_driver_for(context, manifest, gpu, usual.words));
    let Some(first) = drivers.first() else {
        return no_manifest(context, gpu, usual.library);
    };
    if let Some(file) = loader_settings(&context.environment).find(|file| picks_devices(file)) {
        let cause = format!(
            "the loader settings file {} says which drivers or devices to use, which probably leaves it out",
            file.display()
        );
        return Kind::LoaderSettings
            .problem(cause)
            .cure("quit vkconfig, or remove the file");
    }
    for manifest in &drivers {
        match context.prober.one_driver(manifest) {
            Ok(alone) if has_device(gpu, &alone.devices) => {
                let cause = format!(
                    "the driver of {} gives it only when no other is loaded",
                    manifest.path.display()
                );
                return Kind::DriverLeftOut
                    .problem(cause)
                    .cure("`VK_LOADER_DEBUG=driver vulkaninfo` shows what becomes of it");
            }
            Ok(_) => {}
            Err(failure) => return driver_problem(context, manifest, &failure),
        }
    }
    if let Some(cause) = usual
        .opens_later
        .and_then(|library| missing_later(context, library))
    {
        return cause;
    }
    if let Some(cause) = out_of_reach(gpu, usual.library, devices) {
        return cause;
    }
    let cause = format!(
        "the driver of {} is installed and loads, but gives no device for it",
        first.path.display()
    );
    Kind::DriverGivesNoDevice.problem(cause).cure(match &gpu.kernel_driver {
        None => "load the card's kernel driver: none is bound to it".to_owned(),
        Some(name) => format!("update the driver, which may be too old for this card, or may not work with the kernel driver {name}"),
    })
}

/// By its name, or else by the vendor of a device that it does give.
fn is_driver_for(context: &Context, manifest: &Manifest, gpu: &PciGpu, words: &[&str]) -> bool {
    let path = manifest.path.to_string_lossy();
    let library = manifest.library_path.as_deref().unwrap_or_default();
    let names = [file_name(&path), file_name(library)]
        .join(" ")
        .to_lowercase();
    if words.iter().any(|word| names.contains(word)) {
        return true;
    }
    let alone = context.prober.one_driver(manifest).unwrap_or_default();
    alone
        .devices
        .iter()
        .any(|device| device.vendor() == gpu.vendor_id)
}

#[derive(Default)]
pub struct MissingGpus {
    /// Each cause once, with the GPUs that it is about. It has none where the bus cannot be seen.
    pub causes: Vec<(Diagnostic, Vec<PciGpu>)>,
    /// The variables among those causes.
    pub variables: Vec<&'static str>,
}

impl MissingGpus {
    fn add(&mut self, cause: Diagnostic, gpu: PciGpu) {
        match self.causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, gpus)) => gpus.push(gpu),
            None => self.causes.push((cause, vec![gpu])),
        }
    }

    pub fn has_cause(&self, kind: Kind) -> bool {
        self.causes.iter().any(|(cause, _)| cause.kind == kind)
    }

    pub fn findings(&self) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        for (cause, gpus) in &self.causes {
            let mut finding = cause.clone();
            if !gpus.is_empty() {
                let lack = if cause.kind == Kind::NoDriver {
                    "driver"
                } else {
                    "device"
                };
                finding.cause = format!("{} no Vulkan {lack}: {}", describe(gpus), cause.cause);
            }
            findings.push(finding);
        }
        findings
    }
}

pub fn explain(context: &Context, found: &Enumeration) -> MissingGpus {
    let devices = &found.devices;
    let mut missing = MissingGpus::default();
    let gpus = gpus_without_device(devices);
    let has_nvidia = devices
        .iter()
        .any(|device| device.vendor() == vendor::NVIDIA);
    if !has_nvidia && gpus.iter().all(|gpu| gpu.vendor_id != vendor::NVIDIA) {
        let cause = mig_mode(context).or_else(|| lacks_graphics_capability(context));
        missing
            .causes
            .extend(cause.map(|cause| (cause, Vec::new())));
    }
    if gpus.is_empty() {
        return missing;
    }
    let trials = trials(context, found);
    let mut unpicked = context.clone();
    if DRIVER_PICKERS
        .iter()
        .any(|name| context.environment.has(name))
    {
        unpicked = context
            .in_environment(without(context, &DRIVER_PICKERS))
            .probing_anew();
    }
    let mut drivers = manifests::find(&DRIVERS, &context.environment);
    drivers.extend(manifests::find(&DRIVERS, &unpicked.environment));
    drivers.retain(Manifest::is_native);
    for gpu in gpus {
        if let Some(trial) = trials.iter().find(|trial| has_device(&gpu, &trial.devices)) {
            missing.variables.extend(&trial.variables);
            missing.add(trial.cause.clone(), gpu);
        } else {
            missing.add(
                first_broken_link(&unpicked, &gpu, drivers.iter().collect(), devices),
                gpu,
            );
        }
    }
    missing
}

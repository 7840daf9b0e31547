//! Finds out why a GPU on the bus has no Vulkan device.
//!
//! A GPU needs a chain: a manifest, nothing that leaves it out, the driver's libraries, permission to
//! use its device file, and a driver that knows the card. The first link that is broken is the cause.

use std::path::{Path, PathBuf};

use vkpick::core::device::names::vendor;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::env_vars::{
    CONTAINER_CAPABILITIES, CONTAINER_DEVICES, CUDA_VARIABLE, DISABLE_DRIVERS,
};
use vkpick::core::text::file_name;
use vkpick::system::manifests::loader_settings;
use vkpick::system::platform::{self, tooling};

use super::packages;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::loader::QUIT_VKCONFIG;
use crate::manifests::Manifest;
use crate::probe::ProbeError;
use crate::probe::bus::{Gpu, ids_of};
use crate::probe::families::{Family, NVIDIAS_LIBRARY};

/// NVIDIA's Vulkan driver starts through it, even in a program without a window. It is opened only then, so
/// the dynamic linker does not miss it.
const EGL: &str = "libEGL.so.1";

/// Without a device file, the container was given no GPU at all.
fn lacks_graphics_capability(context: &Context) -> Option<Diagnostic> {
    let brings_graphics =
        |capability: &str| matches!(capability.trim(), "graphics" | "display" | "all");
    let lacks_it = match context.environment.get(CONTAINER_CAPABILITIES) {
        Some(list) => !list.split(',').any(brings_graphics),
        // The runtime's default leaves it out.
        None => tooling::is_container(),
    };
    (lacks_it && !tooling::nvidia_nodes().is_empty()).then(|| {
        Kind::NoGraphicsCapability
            .problem("this NVIDIA container probably lacks the graphics capability, which brings the Vulkan driver")
            .cure(format!(
                "start the container with {CONTAINER_CAPABILITIES}=compute,utility,graphics; if that does not help, then on the host {}",
                packages::cure_for(NVIDIAS_LIBRARY)
            ))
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

fn no_manifest(context: &Context, gpu: &Gpu, family: &Family) -> Diagnostic {
    let found = Kind::NoDriver.problem(format!(
        "it needs {}, and the loader finds no manifest of that",
        family.driver
    ));
    let cure = packages::cure_for(family.library);
    let is_shut_in = tooling::is_container() && nodes_of(gpu, family).is_empty();
    if family.library == NVIDIAS_LIBRARY {
        return match lacks_graphics_capability(context) {
            Some(capability) => capability,
            None if !tooling::is_container() => found.cure(cure),
            None if is_shut_in => found.cure("start the container with NVIDIA's runtime, which brings the host's Vulkan driver if the host has one"),
            None => found.cure(format!("on the host, {cure}; then start the container again")),
        };
    }
    match gpu.kernel_driver {
        None => found.cure(format!(
            "{cure}; it also needs a kernel driver, and none is bound to it"
        )),
        Some(_) if is_shut_in && gpu.is_a_pcs() => {
            found.cure(format!("{cure}; also pass the GPU into the container"))
        }
        Some(_) => found.cure(cure),
    }
}

/// For a GPU that `wanted` cannot drive, because of the kernel driver that is bound to it.
fn wrong_kernel_driver(gpu: &Gpu, wanted: &Family) -> Option<Diagnostic> {
    let bound = gpu
        .kernel_driver
        .as_deref()
        .filter(|bound| !wanted.works_with(bound))?;
    let needed = wanted.kernel_drivers.replace(' ', " or ");
    let cause = format!(
        "the kernel driver {bound} holds it, and {} works only with {needed}",
        wanted.driver
    );
    let mut cure = format!(
        "have {needed} take it in place of {bound}, if that supports this GPU, and restart"
    );
    if let Some(other) = gpu.family().filter(|family| family.works_with(bound)) {
        cure += &format!(
            "; or keep {bound}, and use {} ({})",
            other.driver, other.library
        );
    }
    Some(Kind::WrongKernelDriver.problem(cause).cure(cure))
}

pub fn failing_driver(manifest: &Manifest) -> Diagnostic {
    Kind::BrokenDriver
        .problem(format!("the driver of {} fails when it is asked for its devices", manifest.path.display()))
        .cure("update the driver, or remove its manifest; with some loaders it takes every other driver's devices away too")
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

fn missing_egl(context: &Context) -> Option<Diagnostic> {
    let message = context.prober.load_error(EGL)?;
    let cure = packages::cure_for(not_found_in(&message).unwrap_or(EGL));
    let cause =
        format!("its driver is installed, but needs {EGL}, which cannot be loaded: {message}");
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
fn nodes_of(gpu: &Gpu, family: &Family) -> Vec<PathBuf> {
    if family.library == NVIDIAS_LIBRARY {
        let is_needed = |node: &PathBuf| {
            node.ends_with("nvidiactl") || node.to_string_lossy().ends_with(char::is_numeric)
        };
        return tooling::nvidia_nodes()
            .into_iter()
            .filter(is_needed)
            .collect();
    }
    let own = gpu.address.map(tooling::drm_entries).unwrap_or_default();
    let mut nodes = tooling::render_nodes();
    nodes.retain(|node| {
        own.is_empty()
            || own
                .iter()
                .any(|entry| entry.file_name() == node.file_name())
    });
    nodes
}

fn out_of_reach(gpu: &Gpu, family: &Family, devices: &[DeviceInfo]) -> Option<Diagnostic> {
    let nodes = nodes_of(gpu, family);
    let forbidden = nodes.iter().find_map(|node| forbidden_node(node));
    let is_alike = |device: &DeviceInfo| ids_of(device) == gpu.ids;
    if devices.iter().any(is_alike) && (tooling::is_container() || forbidden.is_some()) {
        let cause =
            "a card of the same model works, so this job or container was probably not given it";
        return Some(
            Kind::NotPassedIn
                .note(cause)
                .cure("if you need it, ask for it when you start the job or container"),
        );
    }
    if nodes.is_empty() && tooling::is_container() && gpu.is_a_pcs() {
        let cause = "this container has no device file for it";
        return Some(
            Kind::NotPassedIn
                .problem(cause)
                .cure("pass it in, with `--device /dev/dri` or NVIDIA's `--gpus all`"),
        );
    }
    forbidden
}

fn picking_settings(context: &Context) -> Option<Diagnostic> {
    let file = loader_settings(&context.environment).find(|file| {
        let bytes = platform::read_small_file(file, 16).unwrap_or_default();
        let text: String = String::from_utf8_lossy(&bytes).split_whitespace().collect();
        text.contains("device_configurations") || text.contains("use_exclusively\":true")
    })?;
    let cause = format!(
        "the settings in {} pick drivers or devices, and probably leave it out",
        file.display()
    );
    Some(Kind::LoaderSettings.problem(cause).cure(QUIT_VKCONFIG))
}

/// By its name, or else by the vendor of a device that it does give.
fn is_driver_for(context: &Context, manifest: &Manifest, gpu: &Gpu, family: &Family) -> bool {
    let is_its_like =
        |device: &DeviceInfo| gpu.ids.starts_with(&format!("{:04x}:", device.vendor()));
    let alone = || context.prober.one_driver(manifest).unwrap_or_default();
    is_named_for(manifest, family) || alone().devices.iter().any(is_its_like)
}

/// What goes wrong when one of the GPU's drivers is loaded alone.
fn fault_of(context: &Context, manifest: &Manifest, gpu: &Gpu) -> Option<Diagnostic> {
    match context.prober.one_driver(manifest) {
        Ok(alone) if gpu.is_among(&alone.devices) => {
            let cause = format!(
                "the driver of {} gives it only when no other is loaded",
                manifest.path.display()
            );
            let cure = "`VK_LOADER_DEBUG=driver vulkaninfo` shows what becomes of it";
            Some(Kind::DriverLeftOut.problem(cause).cure(cure))
        }
        Ok(alone) => alone
            .log
            .has_failing_driver()
            .then(|| failing_driver(manifest)),
        Err(failure) => Some(driver_problem(context, manifest, &failure)),
    }
}

/// `context` has no variable that picks drivers.
pub fn first_broken_link(
    context: &Context,
    gpu: &Gpu,
    family: &Family,
    installed: &[Manifest],
    devices: &[DeviceInfo],
) -> Diagnostic {
    if let Some(wrong) = wrong_kernel_driver(gpu, family) {
        return wrong;
    }
    let is_nvidias = family.library == NVIDIAS_LIBRARY;
    if is_nvidias && let Some(mig) = mig_mode(context) {
        let has_another = devices.iter().any(|it| it.vendor() == vendor::NVIDIA);
        return mig.problem_if(!has_another);
    }
    // Whoever has installed the usual driver probably means to use it.
    let usual = Family::all_for(&gpu.ids).next().unwrap_or(family);
    let mut shut_out = None;
    if installed.iter().any(|it| is_named_for(it, usual)) {
        shut_out = wrong_kernel_driver(gpu, usual);
    }
    let is_its_own = |manifest: &&Manifest| is_driver_for(context, manifest, gpu, family);
    let drivers: Vec<&Manifest> = installed.iter().filter(is_its_own).collect();
    let Some(first) = drivers.first() else {
        return shut_out.unwrap_or_else(|| no_manifest(context, gpu, family));
    };
    if let Some(cause) = picking_settings(context) {
        return cause;
    }
    if let Some(fault) = drivers.iter().find_map(|it| fault_of(context, it, gpu)) {
        return fault;
    }
    if is_nvidias && let Some(cause) = missing_egl(context) {
        return cause;
    }
    let cause = shut_out.or_else(|| out_of_reach(gpu, family, devices));
    cause.unwrap_or_else(|| gives_no_device(gpu, first))
}

fn gives_no_device(gpu: &Gpu, driver: &Manifest) -> Diagnostic {
    let cause = format!(
        "the driver of {} is installed and loads, but gives no device for it",
        driver.path.display()
    );
    Kind::DriverGivesNoDevice
        .problem(cause)
        .cure(match &gpu.kernel_driver {
            None => "load the GPU's kernel driver: none is bound to it",
            Some(name) if name.starts_with("virtio") => {
                "have the host offer Venus to this virtual machine"
            }
            Some(_) => "update the driver, which may be too old for this GPU",
        })
}

fn is_named_for(manifest: &Manifest, family: &Family) -> bool {
    let path = manifest.path.to_string_lossy();
    let library = manifest.library_path.as_deref().unwrap_or_default();
    let names = [file_name(&path), file_name(library)]
        .join(" ")
        .to_lowercase();
    family.words.split(' ').any(|word| names.contains(word))
}

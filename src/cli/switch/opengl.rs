//! Steers GLX and EGL to the first of the chosen GPUs.

use std::env;
use std::path::{Path, PathBuf};

use vkpick::core::decide::default_gpu;
use vkpick::core::device::names::driver;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::env_vars::{
    DRI_PRIME, EGL_VENDOR_DIRECTORIES, EGL_VENDOR_FILES, GL_SOFTWARE, GLX_VENDOR, OFFLOAD,
};
use vkpick::system::platform::Environment;

use super::{ChosenGpus, Switch};

const EGL_DIRECTORIES: &str = "/etc/glvnd/egl_vendor.d:/usr/share/glvnd/egl_vendor.d";

pub(super) fn steer(gpus_to_use: &ChosenGpus<'_>, switch: &mut Switch) {
    let gpu = &gpus_to_use.devices[gpus_to_use.chosen[0]];
    let is_nvidias = gpu.has_driver(driver::NVIDIA);
    // A container may need this variable, so it stays if it names the vendor that is wanted.
    let vendor = if is_nvidias { "nvidia" } else { "mesa" };
    if !switch
        .environment
        .get(EGL_VENDOR_FILES)
        .is_some_and(|files| files.contains(vendor))
    {
        switch.environment.unset(EGL_VENDOR_FILES);
    }
    if gpu.is_software() {
        to_software(switch);
    } else if is_nvidias {
        to_nvidia(gpu, gpus_to_use.devices, switch);
    } else {
        to_mesa(gpu, gpus_to_use.devices, switch);
    }
}

/// NVIDIA's Vulkan driver may start through EGL, and then has no device if the list of EGL's vendors
/// leaves NVIDIA out. So such a list is set aside for the search, and `steer` decides whether it stays.
pub(super) fn with_nvidias_egl(environment: &Environment) -> Environment {
    let mut environment = environment.clone();
    if environment
        .get(EGL_VENDOR_FILES)
        .is_some_and(|files| !files.contains("nvidia"))
    {
        environment.unset(EGL_VENDOR_FILES);
    }
    environment
}

/// Without a display no program opens a window, so nobody need be told.
fn warn_of_windows(switch: &mut Switch, cause: String) {
    let is_set = |name: &&str| switch.environment.non_empty(name).is_some();
    if ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(is_set) {
        switch.warn(cause);
    }
}

/// The card that has the screen, if NVIDIA's driver runs it.
fn nvidia_with_the_screen(devices: &[DeviceInfo]) -> Option<&DeviceInfo> {
    let mut entries = default_gpu(devices)
        .into_iter()
        .map(|index| &devices[index]);
    entries.find(|entry| entry.has_driver(driver::NVIDIA))
}

fn to_mesa(gpu: &DeviceInfo, devices: &[DeviceInfo], switch: &mut Switch) {
    let Some(address) = gpu.pci() else {
        if devices
            .iter()
            .filter(|device| !device.is_software())
            .count()
            > 1
        {
            let cause = format!(
                "OpenGL cannot be moved to {}, which has no PCI address",
                gpu.name()
            );
            warn_of_windows(switch, cause);
        }
        return;
    };
    // With a trailing `!`, OpenGL would not understand it.
    switch.environment.set(
        DRI_PRIME,
        format!("pci-{}", address.to_string().replace([':', '.'], "_")),
    );
    if let Some(card) = nvidia_with_the_screen(devices) {
        let cause = format!(
            "OpenGL cannot be moved off {}, which drives the screen: neither GLX nor EGL follows in a window",
            card.name()
        );
        warn_of_windows(switch, cause);
    }
}

/// Offload goes to NVIDIA's first card, and no one variable names another for both GLX and EGL.
fn to_nvidia(gpu: &DeviceInfo, devices: &[DeviceInfo], switch: &mut Switch) {
    let with_the_screen = nvidia_with_the_screen(devices);
    let first_card = devices
        .iter()
        .filter(|device| device.has_driver(driver::NVIDIA))
        .min_by_key(|card| card.pci());
    if with_the_screen
        .or(first_card)
        .is_some_and(|card| card.pci() != gpu.pci())
    {
        let address = gpu
            .pci()
            .map(|address| format!(" at {address}"))
            .unwrap_or_default();
        let cause = format!(
            "OpenGL cannot be moved to a second NVIDIA card, such as {}{address}",
            gpu.name()
        );
        warn_of_windows(switch, cause);
        return;
    }
    // The screen's own card needs no offload, and Xorg has crashed on it.
    if with_the_screen.is_none() {
        switch.environment.set(OFFLOAD, "1");
        switch.environment.set(GLX_VENDOR, "nvidia");
    }
}

/// Only Mesa obeys the variable for software, so it must be the vendor too.
fn to_software(switch: &mut Switch) {
    switch.environment.set(GL_SOFTWARE, "1");
    switch.environment.set(GLX_VENDOR, "mesa");
    let files = egl_vendor_files(&switch.environment);
    match files.iter().find(is_mesas) {
        Some(file) => switch.environment.set(EGL_VENDOR_FILES, file),
        None if files.is_empty() => {}
        None => switch.warn(
            "OpenGL through EGL cannot be moved to software, because Mesa's EGL is not installed"
                .to_owned(),
        ),
    }
}

/// EGL loads every vendor's library, and NVIDIA's then opens the card. It stays where OpenGL is to use it.
pub fn keep_egl_from_nvidia(environment: &mut Environment, devices: &[DeviceInfo]) {
    let is_decided = [EGL_VENDOR_FILES, OFFLOAD]
        .iter()
        .any(|name| environment.has(name));
    if !is_decided
        && nvidia_with_the_screen(devices).is_none()
        && let Some(file) = egl_vendor_files(environment).iter().find(is_mesas)
    {
        environment.set(EGL_VENDOR_FILES, file);
    }
}

fn is_mesas(file: &&PathBuf) -> bool {
    file.file_name()
        .is_some_and(|name| name.to_string_lossy().contains("mesa"))
}

/// Where libglvnd finds them.
fn egl_vendor_files(environment: &Environment) -> Vec<PathBuf> {
    if let Some(files) = environment.get_os(EGL_VENDOR_FILES) {
        return env::split_paths(&files).collect();
    }
    let directories = environment
        .get_os(EGL_VENDOR_DIRECTORIES)
        .unwrap_or(EGL_DIRECTORIES.into());
    let mut files = Vec::new();
    for directory in env::split_paths(&directories) {
        files.extend(
            Path::read_dir(&directory)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path()),
        );
    }
    files
}

//! Windows. It compiles, so that nothing of Linux leaks out of `platform`, but it is not supported yet.

#[cfg(feature = "cli")]
pub mod host;

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::device::Device;
use crate::device::ids::{Node, Pci};
use crate::registry::System;

pub const SYSTEM: System = System::Windows;
pub const HOME: &str = "USERPROFILE";

pub fn drives_display(_: &impl Device) -> bool {
    false
}

pub fn find_node(_: &str) -> Option<Node> {
    None
}

pub fn is_boot_device(_: Option<Pci>) -> bool {
    false
}

pub fn site_folder() -> Option<PathBuf> {
    None
}

pub fn user_folder() -> Option<PathBuf> {
    Some(PathBuf::from(std::env::var_os("APPDATA")?).join("vkpick")).filter(|path| path.is_absolute())
}

pub fn is_absent(path: &Path) -> bool {
    path.try_exists().is_ok_and(|exists| !exists)
}

pub fn real_path(path: &Path) -> Option<PathBuf> {
    std::path::absolute(path).ok()
}

pub fn open_regular_file(path: &Path) -> io::Result<Option<File>> {
    path.metadata()?.is_file().then(|| File::open(path)).transpose()
}

pub fn append_to_file(path: &str, text: &[u8]) -> io::Result<()> {
    File::options().append(true).create(true).open(path)?.write_all(text)
}

pub fn write_to_stderr(text: &[u8]) {
    let _ = io::stderr().write_all(text);
}

pub fn executables() -> Vec<String> {
    std::env::current_exe().iter().map(|path| path.to_string_lossy().into_owned()).collect()
}

pub fn is_privileged() -> bool {
    false
}

pub fn loaded_library(_: &str) -> Option<Range<usize>> {
    None
}

/// Names have no case here.
pub fn variables_starting_with(prefix: &str) -> Vec<(String, String)> {
    let all = std::env::vars_os().map(|(name, value)| (name.to_string_lossy().to_uppercase(), value));
    all.filter(|(name, _)| name.starts_with(prefix))
        .map(|(name, value)| (name, value.to_string_lossy().into_owned()))
        .collect()
}

pub fn arguments() -> Vec<String> {
    std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect()
}

pub fn manifest_places(_: &str) -> Vec<PathBuf> {
    Vec::new()
}

pub fn cache_folder() -> Option<PathBuf> {
    None
}

pub fn stamp(_: &Path) -> String {
    String::new()
}

pub fn machine_stamp() -> String {
    String::new()
}

pub fn host_name() -> String {
    String::new()
}

pub const CAN_SKIP_DRIVERS: bool = false;

/// # Safety
/// It has no conditions here.
pub unsafe fn give_loader_filter(_: usize, _: &str, _: &[&'static str]) -> Result<(), &'static str> {
    Err("the layer cannot do it on Windows")
}

pub fn is_on_battery() -> Option<bool> {
    None
}

pub fn loaded_libraries() -> Vec<String> {
    Vec::new()
}

pub fn replace_small_file(_: &Path, _: &[u8]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn rocm_gpus() -> Option<Vec<crate::policy::runtimes::RocmGpu>> {
    None
}

//! What only the command needs. None of it is supported yet.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use crate::platform::PciGpu;

pub const LOADER: &str = "vulkan-1.dll";
pub const LIBRARY_NAME: &str = "vkpick.dll";
pub const LIST_SEPARATOR: &str = ";";
pub const NEEDS_RIGHTS: &str = "--system needs an administrator's terminal";

pub fn install_folders(_: bool) -> Option<(PathBuf, PathBuf)> {
    None
}

pub fn foremost_root() -> Option<PathBuf> {
    None
}

pub fn obstacle_to_searching(_: &Path) -> Option<&'static str> {
    Some("is on Windows, which is unsupported")
}

pub fn obstacle_to_loading(_: &Path) -> Option<&'static str> {
    None
}

pub fn add_layer(_: &mut Command, _: &Path, _: Option<&Path>) {}

pub fn temporary_folder() -> PathBuf {
    std::env::temp_dir().join("vkpick")
}

pub fn is_private(_: &Path) -> bool {
    false
}

pub fn make_private_folder(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn let_everyone_read(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn is_read_only(_: &Path) -> bool {
    true
}

pub fn inherit(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn lock_folder(_: &Path) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn remove_file(_: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn belongs_to_packages(_: &Path) -> bool {
    false
}

pub fn pci_gpus() -> Vec<PciGpu> {
    Vec::new()
}

pub fn render_nodes() -> Vec<PathBuf> {
    Vec::new()
}

pub fn nvidia_nodes() -> Vec<PathBuf> {
    Vec::new()
}

pub fn may_use(_: &Path) -> bool {
    true
}

pub fn is_container() -> bool {
    false
}

pub fn distribution_ids() -> Vec<String> {
    Vec::new()
}

pub fn word_size(_: &Path) -> Option<u32> {
    None
}

pub fn library_at(_: usize) -> Option<PathBuf> {
    None
}

pub fn note_inheritance() {}

pub fn become_program(_: &mut Command) -> io::Result<ExitCode> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn take_stdout() -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn die_after(_: u32) {}

pub fn exit_at_once() -> ! {
    std::process::exit(0)
}

pub fn describe_death(status: ExitStatus) -> String {
    format!("ended the process ({status})")
}

pub fn has_mig_instances() -> bool {
    false
}

pub fn narrow_build_of(_: &str) -> Option<PathBuf> {
    None
}

pub fn flatpak_folders(_: &str) -> Option<[PathBuf; 3]> {
    None
}

//! A view of the machine, for finding faults.

use std::ffi::{OsStr, c_void};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::super::files::{entries, name_of};
pub use super::super::machine::{may_use, pci_gpus, render_nodes};
use super::super::process::library_path;

pub fn nvidia_nodes() -> Vec<PathBuf> {
    entries("/dev")
        .into_iter()
        .filter(|path| name_of(path).starts_with("nvidia"))
        .collect()
}

pub fn is_container() -> bool {
    ["/.dockerenv", "/run/.containerenv", "/.singularity.d"]
        .iter()
        .any(|mark| Path::new(mark).exists())
}

/// The distribution's ID, then those that it is like.
pub fn distribution_ids() -> Vec<String> {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let value = |key| {
        release
            .lines()
            .find_map(|line| line.strip_prefix(key))
            .unwrap_or_default()
    };
    ["ID=", "ID_LIKE="]
        .into_iter()
        .flat_map(|key| value(key).trim_matches('"').split_whitespace())
        .map(str::to_owned)
        .collect()
}

/// 32 or 64 for an ELF file; `None` for a script or anything else.
pub fn word_size(path: &Path) -> Option<u32> {
    let mut start = [0; 5];
    path.is_file().then_some(())?;
    File::open(path).ok()?.read_exact(&mut start).ok()?;
    start
        .starts_with(b"\x7fELF")
        .then_some(u32::from(start[4]) * 32)
}

/// The path of the library that holds an address.
pub fn library_at(address: usize) -> Option<PathBuf> {
    library_path(address as *const c_void).map(|path| OsStr::from_bytes(path.to_bytes()).into())
}

/// Whether NVIDIA's driver has split a GPU into instances.
pub fn has_mig_instances() -> bool {
    let gpus = entries("/proc/driver/nvidia/capabilities");
    gpus.iter()
        .flat_map(|gpu| entries(gpu.join("mig")))
        .any(|instance| name_of(&instance).starts_with("gi"))
}

/// Where a library that a manifest names without a folder, or with `$LIB`, has its 32-bit build.
pub fn narrow_build_of(library: &str) -> Option<PathBuf> {
    const FOLDERS: [&str; 3] = ["lib/i386-linux-gnu", "lib32", "lib"];
    let searched = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let candidates: Vec<PathBuf> = match library.contains('/') {
        true => FOLDERS
            .iter()
            .map(|folder| library.replace("$LIB", folder).into())
            .collect(),
        false => std::env::split_paths(&searched)
            .chain(FOLDERS.map(|it| Path::new("/usr").join(it)))
            .map(|it| it.join(library))
            .collect(),
    };
    candidates
        .into_iter()
        .find(|path| word_size(path) == Some(32))
}

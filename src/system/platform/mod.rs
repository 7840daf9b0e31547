//! Everything that is particular to an operating system. Each system has all that is named here.

mod environment;
#[cfg_attr(unix, path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;
mod running;

use std::io::{self, Read};
use std::path::Path;

/// What only the command needs.
#[cfg(feature = "cli")]
pub use os::tooling;
// Facts about GPUs.
pub use os::{Screens, find_node, nodes_at, pci_address_of, rocm_gpus};
// The machine.
pub use os::{host_name, is_in_app_sandbox, is_in_flatpak, is_on_battery, machine_stamp};
// Keeping the loader from loading drivers, and drivers from opening cards.
pub use os::{CAN_SKIP_DRIVERS, LoadedDriver, give_loader_filter, with_cards_closed};
// Files and directories.
pub use os::{
    cache_directory, is_absent, is_fit_for_site, manifest_places, real_path, site_directory, stamp,
    user_directory,
};
// Writes that cannot harm the program.
pub use os::{append_to_file, is_stderr_a_file, replace_small_file, write_to_stderr};
// The process that we are loaded into.
pub use os::{
    arguments, executables, export_beside, graphics_setting, is_privileged, library_version,
    loaded_libraries, loaded_library, may_write_log, names_of_program,
};
// The record for `vkpick ps`, and the processes that it is read from.
pub use os::SharedMemory;
pub use running::{RecordFile, Running};
// Its environment.
pub use environment::{Environment, OWN, Readings, record_readings, variable};

/// Starts the name of a file that is about to be renamed into place. No reader heeds such a name.
pub const TEMPORARY_PREFIX: &str = ".vkpick";

/// A GPU as the bus shows it, with or without a Vulkan driver.
pub struct PciGpu {
    pub address: crate::core::device::ids::Pci,
    pub vendor_id: u32,
    pub device_id: u32,
    pub kernel_driver: Option<String>,
}

/// Reads a regular file of at most `mebibytes`, and never waits for a FIFO or opens a device.
pub fn read_small_file(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let file =
        os::open_regular_file(path)?.ok_or_else(|| io::Error::other("not a regular file"))?;
    let limit = mebibytes << 20;
    let mut bytes = Vec::with_capacity(1024);
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("larger than {mebibytes} MiB")));
    }
    Ok(bytes)
}

/// Puts the home directory in place of a leading `~/`.
pub fn expand_home(path: &str) -> String {
    let in_home = || {
        Some(format!(
            "{}/{}",
            variable(os::HOME)?.to_str()?,
            path.strip_prefix("~/")?
        ))
    };
    (path.starts_with('~') && !is_privileged())
        .then(in_home)
        .flatten()
        .unwrap_or_else(|| path.to_owned())
}

/// The reverse, for a path that is shown.
pub fn with_tilde(path: &str) -> String {
    let home = expand_home("~/");
    path.strip_prefix(&home)
        .map_or(path.to_owned(), |rest| format!("~/{rest}"))
}

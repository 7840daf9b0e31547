//! What only the command needs: a view of the machine, and control of its own process.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use super::drm::PCI_DEVICES;
use crate::device::ids::{Pci, parse_hex};

pub const LOADER: &str = "libvulkan.so.1";

pub struct PciGpu {
    pub address: Pci,
    pub vendor_id: u32,
    pub device_id: u32,
    pub kernel_driver: Option<String>,
}

fn entries(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

pub fn pci_gpus() -> Vec<PciGpu> {
    const DISPLAY_CLASS: u32 = 0x03;
    let gpu = |path: &PathBuf| {
        let number = |file| parse_hex(fs::read_to_string(path.join(file)).ok()?.trim());
        (number("class")? >> 16 == DISPLAY_CLASS).then_some(())?;
        Some(PciGpu {
            address: Pci::parse(name_of(path))?,
            vendor_id: number("vendor")?,
            device_id: number("device")?,
            kernel_driver: fs::read_link(path.join("driver")).ok().map(|driver| name_of(&driver).to_owned()),
        })
    };
    entries(PCI_DEVICES).iter().filter_map(gpu).collect()
}

pub fn render_nodes() -> Vec<PathBuf> {
    entries("/dev/dri").into_iter().filter(|path| name_of(path).starts_with("renderD")).collect()
}

pub fn nvidia_nodes() -> Vec<PathBuf> {
    entries("/dev").into_iter().filter(|path| name_of(path).starts_with("nvidia")).collect()
}

/// Without opening it, which would wake the card.
pub fn may_use(node: &Path) -> bool {
    // SAFETY: the argument is a C string.
    CString::new(node.as_os_str().as_bytes())
        .is_ok_and(|path| unsafe { libc::access(path.as_ptr(), libc::R_OK | libc::W_OK) } == 0)
}

pub fn is_container() -> bool {
    ["/.dockerenv", "/run/.containerenv", "/.singularity.d"].iter().any(|mark| Path::new(mark).exists())
}

/// The distribution's ID, then those that it is like.
pub fn distribution_ids() -> Vec<String> {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let value = |key| release.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
    ["ID=", "ID_LIKE="]
        .into_iter()
        .flat_map(|key| value(key).trim_matches('"').split_whitespace())
        .map(str::to_owned)
        .collect()
}

/// Text that changes when a file does, or when the link to it is pointed elsewhere.
pub fn stamp(path: &Path) -> String {
    let describe =
        |it: fs::Metadata| format!("{} {} {}.{}", it.ino(), it.size(), it.ctime(), it.ctime_nsec());
    path.metadata().map_or_else(|error| error.kind().to_string(), describe)
}

/// Text that changes when the set of GPUs, the rights to them, or the system's libraries do.
/// Swapping a card in its slot takes a reboot, so the boot's ID stands in for reading every slot.
pub fn machine_stamp() -> String {
    let nodes =
        render_nodes().into_iter().chain(nvidia_nodes()).map(|node| (may_use(&node), stamp(&node), node));
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    format!(
        "{boot} {:?} {:?} {}",
        entries(PCI_DEVICES),
        nodes.collect::<Vec<_>>(),
        stamp(Path::new("/etc/ld.so.cache"))
    )
}

pub fn host_name() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().replace('/', "_")
}

/// 32 or 64 for an ELF file; `None` for a script or anything else.
pub fn word_size(path: &Path) -> Option<u32> {
    let mut start = [0; 5];
    path.is_file().then_some(())?;
    File::open(path).ok()?.read_exact(&mut start).ok()?;
    start.starts_with(b"\x7fELF").then_some(u32::from(start[4]) * 32)
}

/// The path of the library that holds an address.
pub fn library_at(address: usize) -> Option<PathBuf> {
    // SAFETY: zero is a valid `Dl_info`; dladdr only compares the address, and on success gives a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address as *const c_void, &mut info) != 0)
            .then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

pub fn temporary_folder() -> PathBuf {
    // SAFETY: geteuid has no conditions.
    std::env::temp_dir().join(format!("vkpick-{}", unsafe { libc::geteuid() }))
}

/// Makes a folder, in a shared place, that nobody else can have prepared or can change.
pub fn claim_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = folder.symlink_metadata()?;
    // SAFETY: geteuid has no conditions.
    let is_private = found.is_dir() && found.uid() == unsafe { libc::geteuid() } && found.mode() & 0o077 == 0;
    if is_private { Ok(()) } else { Err(io::Error::other("it is not private")) }
}

/// Returns the real stdout, and sends what libraries print there to stderr.
pub fn take_stdout() -> io::Result<File> {
    let real = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: dup2 takes no pointer, and descriptor 1 stays open.
    unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
    Ok(real.into())
}

pub fn die_after(seconds: u32) {
    // SAFETY: alarm has no conditions.
    unsafe { libc::alarm(seconds) };
}

/// Exits without running the drivers' exit handlers.
pub fn exit_at_once() -> ! {
    // SAFETY: _exit has no conditions.
    unsafe { libc::_exit(0) }
}

pub fn describe_death(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGALRM) => "hung".to_owned(),
        Some(signal) => format!("crashed with signal {signal}"),
        None => format!("ended the process ({status})"),
    }
}

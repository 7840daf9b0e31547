//! Facts about the process that we are loaded into.

use std::ffi::{CStr, CString, c_char, c_void};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use super::objects::Handle;
use crate::system::ffi::text_at;

const MAX_COMMAND_LINE: u64 = 1 << 21;

/// Starts as true, so that a constructor that did not run errs on the safe side.
static PRIVILEGED: AtomicBool = AtomicBool::new(true);

#[ctor::ctor(unsafe)]
fn on_load() {
    // SAFETY: getauxval only reads the auxiliary vector, which exists before any constructor runs.
    let is_secure = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    PRIVILEGED.store(is_secure, Ordering::Relaxed);
    pin();
}

/// Keeps this library loaded for good, however it was linked. Unloading a Rust library leaves
/// thread-exit callbacks that point at unmapped code.
fn pin() {
    let Some(path) = library_path(pin as *const c_void) else {
        return;
    };
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: with RTLD_NOLOAD, dlopen only marks a library that is there, and runs no code.
    unsafe { libc::dlopen(path.as_ptr(), flags) };
}

/// The path of the library that holds an address.
pub(super) fn library_path(address: *const c_void) -> Option<CString> {
    // SAFETY: zero is a valid `Dl_info`.
    let mut info: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: dladdr only compares the address.
    if unsafe { libc::dladdr(address, &mut info) } == 0 {
        return None;
    }
    // SAFETY: on success the name is a C string.
    Some(unsafe { CStr::from_ptr(info.dli_fname) }.to_owned())
}

/// What the library that holds an address exports under a name.
pub fn export_beside(address: usize, name: &CStr) -> Option<NonNull<c_void>> {
    Handle::of_loaded(&library_path(address as *const c_void)?)?.symbol(name)
}

/// The version of the library that holds an address, as the name of its file has it.
pub fn library_version(address: usize) -> Option<[u32; 3]> {
    let linked = library_path(address as *const c_void)?;
    let file = std::fs::canonicalize(linked.to_str().ok()?).ok()?;
    let (_, version) = file.to_str()?.rsplit_once(".so.")?;
    let numbers: Vec<u32> = version.split('.').flat_map(str::parse).collect();
    numbers.try_into().ok()
}

/// Whether the process has rights that its user lacks, as a setuid program does.
pub fn is_privileged() -> bool {
    PRIVILEGED.load(Ordering::Relaxed)
}

pub fn may_write_log() -> bool {
    !is_privileged()
}

/// The names that a program goes by.
pub fn names_of_program(path: String) -> Vec<String> {
    vec![path]
}

/// A desktop makes such a choice through variables here.
pub fn graphics_setting(_: impl FnOnce() -> Vec<String>) -> Option<String> {
    None
}

/// The path that was given to `execve`, which may be a link's.
fn started_as() -> Option<String> {
    // SAFETY: the entry is null, or a C string on the first stack, which lasts as long as the process.
    let path = unsafe { text_at(libc::getauxval(libc::AT_EXECFN) as *const c_char) }?;
    Some(
        std::path::absolute(path)
            .ok()?
            .to_string_lossy()
            .into_owned(),
    )
}

/// The path of the executable and, unless an untrusted user chose them, the path that it was started by and `argv[0]`.
pub fn executables() -> Vec<String> {
    unsafe extern "C" {
        static program_invocation_name: *const c_char;
    }
    let mut names = Vec::new();
    if let Ok(path) = std::env::current_exe() {
        // The kernel marks a program whose file an upgrade has replaced.
        let path = path.to_string_lossy();
        names.push(path.trim_end_matches(" (deleted)").to_owned());
    }
    if !is_privileged() {
        names.extend(started_as());
        // SAFETY: libc points it at `argv[0]`, a C string that Wine rewrites in place and that is never freed.
        names.extend(unsafe { text_at(program_invocation_name) });
    }
    names.dedup();
    names
}

/// From /proc, because Wine rewrites its arguments in place. A privileged process has none to trust.
pub fn arguments() -> Vec<String> {
    if is_privileged() {
        return Vec::new();
    }
    let Ok(file) = File::open("/proc/self/cmdline") else {
        return Vec::new();
    };
    let words = BufReader::new(file.take(MAX_COMMAND_LINE)).split(0);
    words
        .map_while(Result::ok)
        .skip(1)
        .map(|word| String::from_utf8_lossy(&word).into_owned())
        .collect()
}

//! Facts about the process that we are loaded into.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::ffi::text_at;

const MAX_COMMAND_LINE: u64 = 1 << 21;

/// Starts as true, so that a constructor that did not run errs on the safe side.
static PRIVILEGED: AtomicBool = AtomicBool::new(true);

#[ctor::ctor(unsafe)]
fn on_load() {
    // SAFETY: getauxval only reads the auxiliary vector, which exists before any constructor runs.
    PRIVILEGED.store(
        unsafe { libc::getauxval(libc::AT_SECURE) } != 0,
        Ordering::Relaxed,
    );
    pin();
}

/// Keeps this library loaded for good, however it was linked. Unloading a Rust library leaves
/// thread-exit callbacks that point at unmapped code.
fn pin() {
    if let Some(path) = library_path(pin as *const c_void) {
        // SAFETY: with RTLD_NOLOAD, dlopen only marks a library that is there, and runs no code.
        unsafe {
            libc::dlopen(
                path.as_ptr(),
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            )
        };
    }
}

/// The path of the library that holds an address.
pub(super) fn library_path(address: *const c_void) -> Option<CString> {
    // SAFETY: zero is a valid `Dl_info`; dladdr only compares the address, and on success gives a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname).to_owned())
    }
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

/// The path of the executable and, unless an untrusted user chose it, `argv[0]`.
pub fn executables() -> Vec<String> {
    // The kernel marks a program whose file an upgrade has replaced.
    let path = std::env::current_exe().ok().map(|path| {
        path.to_string_lossy()
            .trim_end_matches(" (deleted)")
            .to_owned()
    });
    unsafe extern "C" {
        static program_invocation_name: *const c_char;
    }
    // SAFETY: libc points it at `argv[0]`, a C string that Wine rewrites in place and that is never freed.
    let argument = (!is_privileged())
        .then(|| unsafe { text_at(program_invocation_name) })
        .flatten();
    path.into_iter().chain(argument).collect()
}

/// From /proc, because Wine rewrites its arguments in place. A privileged process has none to trust.
pub fn arguments() -> Vec<String> {
    let file = (!is_privileged())
        .then(|| File::open("/proc/self/cmdline").ok())
        .flatten();
    let words = file
        .into_iter()
        .flat_map(|file| BufReader::new(file.take(MAX_COMMAND_LINE)).split(0));
    words
        .map_while(Result::ok)
        .skip(1)
        .map(|word| String::from_utf8_lossy(&word).into_owned())
        .collect()
}

#[cfg(target_pointer_width = "64")]
type ProgramHeader = libc::Elf64_Phdr;
#[cfg(target_pointer_width = "32")]
type ProgramHeader = libc::Elf32_Phdr;

/// A program or library in memory.
pub(super) struct Object<'a> {
    pub path: &'a [u8],
    pub addresses: Range<usize>,
    pub headers: &'a [ProgramHeader],
}

/// Shows `visit` each loaded object until it says true. The dynamic linker's lock is held meanwhile,
/// and a panic there would abort.
pub(super) fn find_object(mut visit: &mut dyn FnMut(Object<'_>) -> bool) {
    unsafe extern "C" fn each(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: libc passes a valid description, whose name is a C string and which has `dlpi_phnum`
        // program headers, and the pointer that it was given below.
        let (info, visit, path, headers) = unsafe {
            let info = &*info;
            let path = info
                .dlpi_name
                .as_ref()
                .map_or(c"", |name| CStr::from_ptr(name));
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (
                info,
                &mut *visit.cast::<&mut dyn FnMut(Object<'_>) -> bool>(),
                path,
                headers,
            )
        };
        let size = headers
            .iter()
            .map(|header| header.p_vaddr + header.p_memsz)
            .max()
            .unwrap_or(0);
        let addresses = info.dlpi_addr as usize..(info.dlpi_addr + size) as usize;
        visit(Object {
            path: path.to_bytes(),
            addresses,
            headers,
        })
        .into()
    }
    // SAFETY: `each` uses the pointer as the closure that it is, and only during the call.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
}

/// The addresses of the loaded library whose path contains `part`.
pub fn loaded_library(part: &str) -> Option<Range<usize>> {
    let mut found = None;
    find_object(&mut |object| {
        found = String::from_utf8_lossy(object.path)
            .contains(part)
            .then_some(object.addresses);
        found.is_some()
    });
    found
}

/// Their file names.
pub fn loaded_libraries() -> Vec<String> {
    let mut names = Vec::new();
    find_object(&mut |object| {
        let name = object
            .path
            .rsplit(|byte| *byte == b'/')
            .next()
            .filter(|name| !name.is_empty());
        names.extend(name.map(|name| String::from_utf8_lossy(name).into_owned()));
        false
    });
    names
}

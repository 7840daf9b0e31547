//! Facts about the process that we are loaded into.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::probe::raw::text_at;

/// Starts as true, so that a constructor that did not run errs on the safe side.
static PRIVILEGED: AtomicBool = AtomicBool::new(true);

#[ctor::ctor(unsafe)]
fn note_privilege() {
    // SAFETY: getauxval only reads the auxiliary vector, which exists before any constructor runs.
    PRIVILEGED.store(unsafe { libc::getauxval(libc::AT_SECURE) } != 0, Ordering::Relaxed);
}

/// Whether the process has rights that its user lacks, as a setuid program does.
pub fn is_privileged() -> bool {
    PRIVILEGED.load(Ordering::Relaxed)
}

/// The path of the executable and, unless an untrusted user chose it, `argv[0]`.
pub fn executables() -> Vec<String> {
    // The kernel marks a program whose file an upgrade has replaced.
    let path = std::env::current_exe()
        .ok()
        .map(|path| path.to_string_lossy().trim_end_matches(" (deleted)").to_owned());
    // From /proc, because Wine rewrites its arguments in place.
    let argument = || {
        let command_line = File::open("/proc/self/cmdline").ok()?.take(libc::PATH_MAX as u64);
        let first = BufReader::new(command_line).split(0).next()?.ok()?;
        Some(String::from_utf8_lossy(&first).into_owned())
    };
    path.into_iter().chain(if is_privileged() { None } else { argument() }).collect()
}

struct Search<'a> {
    part: &'a str,
    found: Option<Range<usize>>,
}

/// The addresses of the loaded library whose path contains `part`.
pub fn loaded_library(part: &str) -> Option<Range<usize>> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: libc passes a valid description, and the pointer that it was given below.
        let (info, search) = unsafe { (&*info, &mut *search.cast::<Search<'_>>()) };
        // SAFETY: the name, if there is one, is a C string that lives while its library does.
        let name = unsafe { text_at(info.dlpi_name) };
        if !name.is_some_and(|name| name.contains(search.part)) {
            return 0;
        }
        // SAFETY: a loaded library has `dlpi_phnum` program headers there.
        let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let size = headers.iter().map(|header| header.p_vaddr + header.p_memsz).max().unwrap_or(0);
        search.found = Some(info.dlpi_addr as usize..(info.dlpi_addr + size) as usize);
        1
    }
    let mut search = Search { part, found: None };
    // SAFETY: `visit` uses the pointer as the `Search` that it is, and only during the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.found
}

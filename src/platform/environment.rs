//! The process's environment. The layer reads every variable through here.

use std::ffi::OsString;

pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name)
}

/// The name and value of each such variable. On Windows names have no case, and come in capitals.
pub fn variables_starting_with(prefix: &str) -> Vec<(String, String)> {
    scan(prefix)
}

/// Reads the environment in place, as `getenv` does, and copies only what it finds.
#[cfg(unix)]
fn scan(prefix: &str) -> Vec<(String, String)> {
    use std::ffi::{CStr, c_char};

    unsafe extern "C" {
        static mut environ: *const *const c_char;
    }
    let mut found = Vec::new();
    // SAFETY: this only copies libc's pointer.
    let entries = unsafe { environ };
    if entries.is_null() {
        return found;
    }
    for index in 0.. {
        // SAFETY: the array ends in a null, at which the loop stops.
        let entry = unsafe { *entries.add(index) };
        if entry.is_null() {
            break;
        }
        // SAFETY: the entry is a C string, and no more of the prefix is read than its length.
        if unsafe { libc::strncmp(entry, prefix.as_ptr().cast(), prefix.len()) } != 0 {
            continue;
        }
        // SAFETY: the entry is a C string.
        let entry = unsafe { CStr::from_ptr(entry) }.to_string_lossy();
        if let Some((name, value)) = entry.split_once('=') {
            found.push((name.to_owned(), value.to_owned()));
        }
    }
    found
}

#[cfg(windows)]
fn scan(prefix: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy().to_uppercase();
        if name.starts_with(prefix) {
            found.push((name, value.to_string_lossy().into_owned()));
        }
    }
    found
}

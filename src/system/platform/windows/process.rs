//! Facts about the process that we are loaded into.

use std::ffi::{CStr, OsString, c_void};
use std::ops::Range;
use std::os::windows::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::{NonNull, null_mut};

use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN,
    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW, GetModuleHandleExW,
    GetProcAddress,
};
use windows_sys::Win32::System::ProcessStatus::{
    K32EnumProcessModules, K32GetModuleInformation, MODULEINFO,
};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

use crate::core::text::file_name;

const MAX_PATH_LENGTH: usize = 1 << 15;
const MAX_MODULES: usize = 4096;
const SUFFIX: &str = ".exe";

/// The loader unloads a layer with each instance. Each load of a Rust library takes a thread-local
/// index for good, and a process that runs out of those aborts.
#[ctor::ctor(unsafe)]
fn pin() {
    module_at((pin as *const ()).addr(), GET_MODULE_HANDLE_EX_FLAG_PIN);
}

/// The module that holds an address. It stays loaded from now on.
pub(super) fn module_at(address: usize, flags: u32) -> Option<HMODULE> {
    let mut module = null_mut();
    // SAFETY: with this flag the name is only an address to compare.
    let found = unsafe {
        GetModuleHandleExW(
            GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags,
            address as _,
            &mut module,
        )
    };
    (found != 0).then_some(module)
}

/// What the library that holds an address exports under a name.
pub fn export_beside(address: usize, name: &CStr) -> Option<NonNull<c_void>> {
    let module = module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT)?;
    // SAFETY: the name is a C string, and a handle that is no longer valid only fails.
    let export = unsafe { GetProcAddress(module, name.as_ptr().cast()) }?;
    NonNull::new(export as *mut c_void)
}

pub(super) fn path_of(module: HMODULE) -> Option<PathBuf> {
    for room in [512, MAX_PATH_LENGTH] {
        let mut path = vec![0; room];
        // SAFETY: the buffer has that length, and a handle that is no longer valid only fails.
        let length = unsafe { GetModuleFileNameW(module, path.as_mut_ptr(), room as u32) } as usize;
        // A path that fills the buffer has been cut short.
        if length > 0 && length < room {
            return Some(OsString::from_wide(&path[..length]).into());
        }
    }
    None
}

fn modules() -> Vec<HMODULE> {
    let mut modules: Vec<HMODULE> = vec![null_mut(); MAX_MODULES];
    let room = size_of_val(&modules[..]) as u32;
    let mut bytes = 0;
    // SAFETY: the array has that size.
    unsafe { K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), room, &mut bytes) };
    modules.truncate(bytes as usize / size_of::<HMODULE>());
    modules
}

/// Their file names.
pub fn loaded_libraries() -> Vec<String> {
    let paths = modules().into_iter().filter_map(path_of);
    paths
        .map(|path| file_name(&path.to_string_lossy()).to_owned())
        .collect()
}

/// The addresses of the loaded library of this name.
pub fn loaded_library(name: &str) -> Option<Range<usize>> {
    let name = super::files::wide(name);
    let flags = GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    let mut module = null_mut();
    // SAFETY: the name is a terminated string.
    if unsafe { GetModuleHandleExW(flags, name.as_ptr(), &mut module) } == 0 {
        return None;
    }
    let mut facts = MODULEINFO::default();
    let size = size_of_val(&facts) as u32;
    // SAFETY: `facts` has the size that is given.
    if unsafe { K32GetModuleInformation(GetCurrentProcess(), module, &mut facts, size) } == 0 {
        return None;
    }
    let start = facts.lpBaseOfDll.addr();
    Some(start..start + facts.SizeOfImage as usize)
}

/// The names that a program goes by: here, without `.exe` and with it.
pub fn names_of_program(path: String) -> Vec<String> {
    let has_suffix = path.to_ascii_lowercase().ends_with(SUFFIX);
    if has_suffix {
        vec![path[..path.len() - SUFFIX.len()].to_owned(), path]
    } else {
        vec![path.clone(), path + SUFFIX]
    }
}

pub fn executables() -> Vec<String> {
    let Ok(path) = std::env::current_exe() else {
        return Vec::new();
    };
    names_of_program(path.to_string_lossy().into_owned())
}

pub fn arguments() -> Vec<String> {
    std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}

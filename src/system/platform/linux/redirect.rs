//! Makes the Vulkan loader, and nothing else in the process, read another VK_LOADER_DRIVERS_DISABLE.
//!
//! Changing the environment would race with other threads and reach the program's children. So this
//! points the loader's imports of `getenv` and `secure_getenv` at two functions here, which call libc
//! and differ only for that one name. Nothing is ever put back: this library is never unloaded.

use std::ffi::{CStr, c_char};
use std::panic::catch_unwind;
use std::sync::OnceLock;

use super::objects::object_with_code_at;
use super::slots::{fill_all, slots_of};

pub const CAN_SKIP_DRIVERS: bool = true;

const VARIABLE: &CStr = c"VK_LOADER_DRIVERS_DISABLE";

type Getenv = unsafe extern "C" fn(*const c_char) -> *mut c_char;

/// Gives what the loader is to read now, or `None` for the real variable.
type Filter = fn() -> Option<&'static CStr>;

static FILTER: OnceLock<Filter> = OnceLock::new();

unsafe extern "C" {
    fn secure_getenv(name: *const c_char) -> *mut c_char;
}

/// The loader asks the first `filter` from now on. Call this at every query, since a program may
/// unload the loader and load it again. The error says why the loader was left alone.
///
/// # Safety
/// `in_loader` is the address of a function of the loader, which stays loaded during the call.
pub unsafe fn give_loader_filter(in_loader: usize, filter: Filter) -> Result<(), &'static str> {
    FILTER.get_or_init(|| filter);

    // SAFETY: the caller's promise.
    let object = unsafe { object_with_code_at(in_loader) };
    // Linked into a program or another library, the loader would share its imports with that.
    let Some(loader) = object.filter(|object| object.file_name().starts_with(b"libvulkan")) else {
        return Err("the Vulkan loader is not a library of its own");
    };
    let stand_ins = STAND_INS.map(|(name, function)| (name, function as usize));
    let slots = slots_of(&loader, &stand_ins);
    if slots.is_empty() {
        return Err("the Vulkan loader does not import getenv");
    }
    // SAFETY: the slots are the loader's, which stays loaded, and each stand-in has its function's type.
    if !unsafe { fill_all(&slots) } {
        return Err("the Vulkan loader's imports cannot be changed");
    }
    Ok(())
}

/// # Safety
/// As for `getenv`.
unsafe extern "C" fn stand_in<const IS_SECURE: bool>(name: *const c_char) -> *mut c_char {
    // SAFETY: the caller promises a C string.
    let is_our_variable = unsafe { CStr::from_ptr(name) } == VARIABLE;
    // A panic that left this function would abort the program.
    if is_our_variable && let Ok(Some(filter)) = catch_unwind(current_filter) {
        // Like libc's answer, ours is not written to, and it is never freed.
        return filter.as_ptr().cast_mut();
    }
    let original: Getenv = if IS_SECURE {
        secure_getenv
    } else {
        libc::getenv
    };
    // SAFETY: the caller's promise.
    unsafe { original(name) }
}

fn current_filter() -> Option<&'static CStr> {
    let filter = FILTER.get()?;
    filter()
}

const STAND_INS: [(&CStr, Getenv); 3] = [
    (c"getenv", stand_in::<false>),
    (c"secure_getenv", stand_in::<true>),
    (c"__secure_getenv", stand_in::<true>),
];

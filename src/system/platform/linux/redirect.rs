//! Makes the Vulkan loader, and nothing else in the process, read another VK_LOADER_DRIVERS_DISABLE.
//!
//! Changing the environment would race with other threads and reach the program's children. So this
//! points the loader's imports of `getenv` and `secure_getenv` at two functions here, which call libc
//! and differ only for that one name. Nothing is ever put back: this library is never unloaded.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::panic::catch_unwind;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use elf::abi;
use parking_lot::Mutex;

use super::imports::imports_of;
use super::objects::{Object, object_with_code_at, under_linkers_lock};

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
    let slots = getenv_slots(&loader);
    if slots.is_empty() {
        return Err("the Vulkan loader does not import getenv");
    }
    // SAFETY: the slots are the loader's, which stays loaded.
    if !unsafe { fill_all(&slots) } {
        return Err("the Vulkan loader's imports cannot be changed");
    }
    Ok(())
}

/// Has `handler` run when the program exits.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: this library is never unloaded, so the handler stays.
    unsafe { libc::atexit(handler) };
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

/// An aligned word through which the loader calls a `Getenv`.
struct ImportSlot {
    address: usize,
    stand_in: Getenv,
    is_read_only: bool,
}

fn getenv_slots(loader: &Object<'_>) -> Vec<ImportSlot> {
    let mut slots = Vec::new();
    for import in imports_of(loader).unwrap_or_default() {
        for (name, stand_in) in STAND_INS {
            if import.name == name {
                slots.push(ImportSlot {
                    address: import.slot,
                    stand_in,
                    is_read_only: is_read_only(loader, import.slot),
                });
            }
        }
    }
    slots
}

/// The dynamic linker protects the whole pages of the RELRO segment, from the one that it starts in.
fn is_read_only(object: &Object<'_>, address: usize) -> bool {
    object
        .segments(abi::PT_GNU_RELRO, 0)
        .any(|segment| (page_of(segment.start)..page_of(segment.end)).contains(&address))
}

/// # Safety
/// The slots' library stays loaded during the call.
unsafe fn fill_all(slots: &[ImportSlot]) -> bool {
    // Without a lock, one thread could protect a page just before another stores to it. The mutex keeps
    // out other threads with any C library. glibc's own lock also keeps out another copy of this library.
    static FILLING: Mutex<()> = Mutex::new(());
    let _filling = FILLING.lock();
    let mut are_filled = false;
    under_linkers_lock(|| {
        // SAFETY: the caller's promise, and the locks are held.
        are_filled = slots.iter().all(|slot| unsafe { slot.fill() });
    });
    are_filled
}

impl ImportSlot {
    /// # Safety
    /// The slot's library is loaded, and nobody else changes the slot or its page meanwhile.
    unsafe fn fill(&self) -> bool {
        let word = self.address as *mut usize;
        let stand_in = self.stand_in as usize;
        // SAFETY: the word is aligned, and its library is loaded.
        if unsafe { word.read_volatile() } == stand_in {
            return true;
        }
        // SAFETY: the caller's promise.
        if !unsafe { self.protect(libc::PROT_READ | libc::PROT_WRITE) } {
            return false;
        }
        // SAFETY: the word is writable now. Both functions have the same type and one store changes it,
        // so a thread that calls through it meanwhile gets one or the other.
        unsafe { AtomicUsize::from_ptr(word) }.store(stand_in, Ordering::Release);
        // SAFETY: the caller's promise.
        unsafe { self.protect(libc::PROT_READ) }
    }

    /// Sets the access to the slot's page, unless that page is always writable.
    ///
    /// # Safety
    /// As for `fill`.
    unsafe fn protect(&self, access: c_int) -> bool {
        if !self.is_read_only {
            return true;
        }
        let page = page_of(self.address) as *mut c_void;
        // SAFETY: the page is the library's own, and holds data that others only read.
        unsafe { libc::mprotect(page, page_size(), access) == 0 }
    }
}

fn page_size() -> usize {
    // SAFETY: getauxval only reads the auxiliary vector.
    unsafe { libc::getauxval(libc::AT_PAGESZ) as usize }
}

fn page_of(address: usize) -> usize {
    address & !(page_size() - 1)
}

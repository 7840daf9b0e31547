//! Points a loaded library's imports at functions of ours.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};

use elf::abi;
use parking_lot::Mutex;

use super::imports::imports_of;
use super::objects::{Object, under_linkers_lock};

/// An aligned word through which a library calls another's function.
pub(super) struct ImportSlot {
    address: usize,
    stand_in: usize,
    is_read_only: bool,
}

/// `stand_ins` has the address that is to take the place of each named function.
pub(super) fn slots_of(library: &Object<'_>, stand_ins: &[(&CStr, usize)]) -> Vec<ImportSlot> {
    let mut slots = Vec::new();
    for import in imports_of(library).unwrap_or_default() {
        for &(name, stand_in) in stand_ins {
            if import.name == name {
                slots.push(ImportSlot {
                    address: import.slot,
                    stand_in,
                    is_read_only: is_read_only(library, import.slot),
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
/// The slots' library stays loaded during the call, and each stand-in has the type of the function that it replaces.
pub(super) unsafe fn fill_all(slots: &[ImportSlot]) -> bool {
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
        // SAFETY: the word is aligned, and its library is loaded.
        if unsafe { word.read_volatile() } == self.stand_in {
            return true;
        }
        // SAFETY: the caller's promise.
        if !unsafe { self.protect(libc::PROT_READ | libc::PROT_WRITE) } {
            return false;
        }
        // SAFETY: the word is writable now. Both functions have the same type and one store changes it,
        // so a thread that calls through it meanwhile gets one or the other.
        unsafe { AtomicUsize::from_ptr(word) }.store(self.stand_in, Ordering::Release);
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

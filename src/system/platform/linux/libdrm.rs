//! Keeps drivers from learning of some GPUs, on one thread and for one call.
//!
//! A Mesa driver asks libdrm's `drmGetDevices2` for the GPUs, and opens each. This points that import of the
//! driver's at a function here, which calls libdrm and leaves cards out only inside `with_cards_closed`.
//! The program's own calls, and those of OpenGL, go to libdrm as before.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::mem::{self, transmute};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::OnceLock;

use super::objects::{Handle, checked, object_at_path, path_of_loaded};
use super::slots::{ImportSlot, fill_all, slots_of};
use crate::core::device::ids::Pci;

pub const LIST_DRM_DEVICES: &CStr = c"drmGetDevices2";
const BUS_PCI: c_int = 0;

/// The start of libdrm's `drmDevice`.
#[repr(C)]
struct DrmDevice {
    nodes: *const *const c_char,
    available_nodes: c_int,
    bus_type: c_int,
    /// Of this type only on the PCI bus.
    bus_info: *const PciBusInfo,
}

#[repr(C)]
struct PciBusInfo {
    domain: u16,
    bus: u8,
    device: u8,
    function: u8,
}

type GetDevices = unsafe extern "C" fn(u32, *mut *mut DrmDevice, c_int) -> c_int;
type FreeDevice = unsafe extern "C" fn(*mut *mut DrmDevice);

/// Set before any import is changed. libdrm then stays loaded, though its drivers come and go.
static LIBDRM: OnceLock<(GetDevices, FreeDevice)> = OnceLock::new();

thread_local! {
    /// A pointer has no destructor, so this works in a thread that is ending too.
    static CLOSED: Cell<Option<NonNull<[Pci]>>> = const { Cell::new(None) };
}

fn libdrm() -> Option<(GetDevices, FreeDevice)> {
    if let Some(functions) = LIBDRM.get() {
        return Some(*functions);
    }
    let library = Handle::of_loaded(&path_of_loaded("libdrm.so.2")?)?;
    let get = library.symbol(LIST_DRM_DEVICES)?;
    let free = library.symbol(c"drmFreeDevice")?;
    mem::forget(library);
    // SAFETY: these are the types that libdrm gives the two, and our reference to it is never given back.
    let functions = unsafe {
        (
            transmute::<NonNull<c_void>, GetDevices>(get),
            transmute::<NonNull<c_void>, FreeDevice>(free),
        )
    };
    Some(*LIBDRM.get_or_init(|| functions))
}

/// The library of a Vulkan driver, which stays loaded for as long as this lives.
pub struct LoadedDriver {
    _handle: Handle,
    path: CString,
    /// Empty unless it asks the one libdrm for its GPUs.
    slots: Vec<ImportSlot>,
}

impl LoadedDriver {
    /// `None` if no library of this file name is loaded.
    pub fn named(file_name: &str) -> Option<Self> {
        let path = path_of_loaded(file_name)?;
        let handle = Handle::of_loaded(&path)?;
        let mut slots = Vec::new();
        // A preloaded library may stand in for libdrm, and must not be passed by.
        // SAFETY: the name is a C string.
        let preloaded = unsafe { libc::dlsym(libc::RTLD_DEFAULT, LIST_DRM_DEVICES.as_ptr()) };
        let called = checked(preloaded).or(handle.symbol(LIST_DRM_DEVICES));
        if let (Some(called), Some((get, _))) = (called, libdrm())
            && called.addr().get() == get as usize
            // SAFETY: the handle keeps the library of that path loaded.
            && let Some(library) = unsafe { object_at_path(&path) }
        {
            let stand_in: GetDevices = get_devices;
            slots = slots_of(&library, &[(LIST_DRM_DEVICES, stand_in as usize)]);
        }
        Some(Self {
            _handle: handle,
            path,
            slots,
        })
    }

    pub fn path(&self) -> &Path {
        OsStr::from_bytes(self.path.to_bytes()).as_ref()
    }

    pub fn asks_libdrm(&self) -> bool {
        !self.slots.is_empty()
    }

    /// Has it obey `with_cards_closed`, if it asks libdrm. False if its imports cannot be changed.
    pub fn redirect(&self) -> bool {
        // SAFETY: the handle keeps the slots' library loaded, and `get_devices` has the import's type.
        unsafe { fill_all(&self.slots) }
    }
}

/// Does some work, during which the redirected drivers do not learn of these cards on this thread.
pub fn with_cards_closed<T>(cards: &[Pci], work: impl FnOnce() -> T) -> T {
    struct Restore(Option<NonNull<[Pci]>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            CLOSED.set(self.0);
        }
    }
    let _restore = Restore(CLOSED.replace(Some(NonNull::from(cards))));
    work()
}

/// # Safety
/// `device` is null, or comes from libdrm.
unsafe fn address_of(device: *const DrmDevice) -> Option<Pci> {
    // SAFETY: the caller's promise.
    let device = unsafe { device.as_ref() }.filter(|device| device.bus_type == BUS_PCI)?;
    // SAFETY: libdrm gives a device on the PCI bus an address of this type.
    let address = unsafe { device.bus_info.as_ref() }?;
    Some(Pci {
        domain: address.domain.into(),
        bus: address.bus.into(),
        device: address.device.into(),
        function: address.function.into(),
    })
}

/// # Safety
/// As for `drmGetDevices2`.
unsafe extern "C" fn get_devices(flags: u32, out: *mut *mut DrmDevice, room: c_int) -> c_int {
    let Some((get, free)) = LIBDRM.get() else {
        return -libc::ENOSYS;
    };
    // SAFETY: the caller's promise.
    let count = unsafe { get(flags, out, room) };
    // A call that only counts may be told too many. An old libdrm counts those that had no room too.
    if out.is_null() || !(1..=room).contains(&count) {
        return count;
    }
    let Some(closed) = CLOSED.get() else {
        return count;
    };
    // SAFETY: `with_cards_closed` has borrowed the cards, further up this thread's stack.
    let closed = unsafe { closed.as_ref() };
    // SAFETY: libdrm has just written that many.
    let devices = unsafe { std::slice::from_raw_parts_mut(out, count as usize) };
    let mut kept = 0;
    for place in 0..devices.len() {
        let mut device = mem::replace(&mut devices[place], ptr::null_mut());
        // SAFETY: it comes from libdrm.
        if unsafe { address_of(device) }.is_some_and(|card| closed.contains(&card)) {
            // SAFETY: the same, and the driver never learns of it.
            unsafe { free(&mut device) };
        } else {
            devices[kept] = device;
            kept += 1;
        }
    }
    kept as c_int
}

//! Which display adapters are in the machine now. The registry also keeps those that have been removed.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::os::windows::Library;
use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    DIGCF_PRESENT, GUID_DEVCLASS_DISPLAY, SP_DEVINFO_DATA as Member, SPDRP_DRIVER,
};
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::core::GUID;

use super::libraries::{function, system_library, text_in};

type OpenSet = unsafe extern "system" fn(*const GUID, *const u16, *mut c_void, u32) -> HANDLE;
type GetMember = unsafe extern "system" fn(HANDLE, u32, *mut Member) -> i32;
type GetProperty =
    unsafe extern "system" fn(HANDLE, *const Member, u32, *mut u32, *mut u16, u32, *mut u32) -> i32;
type CloseSet = unsafe extern "system" fn(HANDLE) -> i32;

static SETUP: LazyLock<Option<Library>> = LazyLock::new(|| system_library("setupapi.dll"));

/// The names of their keys in the display class, such as `0001`. `None` if Windows names no adapter.
pub(super) fn present_adapters() -> Option<Vec<String>> {
    // SAFETY: that is the function's type.
    let open: OpenSet = unsafe { function(&SETUP, "SetupDiGetClassDevsW") }?;
    // SAFETY: that is the function's type.
    let get_member: GetMember = unsafe { function(&SETUP, "SetupDiEnumDeviceInfo") }?;
    // SAFETY: that is the function's type.
    let get_property: GetProperty =
        unsafe { function(&SETUP, "SetupDiGetDeviceRegistryPropertyW") }?;
    // SAFETY: that is the function's type.
    let close: CloseSet = unsafe { function(&SETUP, "SetupDiDestroyDeviceInfoList") }?;

    // SAFETY: the first pointer is to one GUID, and the others may be null.
    let set = unsafe { open(&GUID_DEVCLASS_DISPLAY, null(), null_mut(), DIGCF_PRESENT) };
    if set == INVALID_HANDLE_VALUE {
        return None;
    }
    let mut names = Vec::new();
    for index in 0.. {
        let mut member = Member {
            cbSize: size_of::<Member>() as u32,
            ..Member::default()
        };
        // SAFETY: the set is open, and `member` states its size.
        if unsafe { get_member(set, index, &mut member) } == 0 {
            break;
        }
        let mut key = [0; 128];
        let room = size_of_val(&key) as u32;
        // SAFETY: the member is of this set, and the buffer has that size.
        unsafe {
            get_property(
                set,
                &member,
                SPDRP_DRIVER,
                null_mut(),
                key.as_mut_ptr(),
                room,
                null_mut(),
            )
        };
        // An adapter without a driver has no key.
        if let Some((_class, name)) = text_in(&key).split_once('\\') {
            names.push(name.to_owned());
        }
    }
    // SAFETY: the set is open, and is not used again.
    unsafe { close(set) };
    (!names.is_empty()).then_some(names)
}

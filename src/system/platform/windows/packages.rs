//! Packages, such as those from the Microsoft Store. Wine lacks these functions, so they are looked up.

use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::os::windows::Library;

use super::files::wide;
use super::libraries::{function, system_library, text_in};

/// Microsoft's compatibility pack, which holds the Dozen driver.
const COMPATIBILITY_PACK: &str = "Microsoft.D3DMappingLayers_8wekyb3d8bbwe";
/// A family has a package for each processor at most.
const MAX_PACKAGES: usize = 16;
/// More than a package's name or an application's ID can take, and the loader's limit for a path.
const MAX_TEXT: usize = 260;

type ListFamily =
    unsafe extern "system" fn(*const u16, *mut u32, *mut *mut u16, *mut u32, *mut u16) -> u32;
type GetPath = unsafe extern "system" fn(*const u16, *mut u32, *mut u16) -> u32;
type GetId = unsafe extern "system" fn(*mut u32, *mut u16) -> u32;

static KERNEL: LazyLock<Option<Library>> = LazyLock::new(|| system_library("kernel32.dll"));

/// The directory in which the loader finds the pack's manifests.
pub(super) fn compatibility_pack() -> Option<PathBuf> {
    // SAFETY: that is the function's type.
    let list: ListFamily = unsafe { function(&KERNEL, "GetPackagesByPackageFamily") }?;
    // SAFETY: that is the function's type.
    let get_path: GetPath = unsafe { function(&KERNEL, "GetPackagePathByFullName") }?;

    let family = wide(COMPATIBILITY_PACK);
    let mut names = [null_mut(); MAX_PACKAGES];
    let mut text = vec![0; MAX_PACKAGES * MAX_TEXT];
    let (mut count, mut room) = (names.len() as u32, text.len() as u32);
    // SAFETY: the family is a terminated string, and each array has the length that is given.
    let status = unsafe {
        list(
            family.as_ptr(),
            &mut count,
            names.as_mut_ptr(),
            &mut room,
            text.as_mut_ptr(),
        )
    };
    if status != 0 || names[0].is_null() {
        return None;
    }
    let mut path = [0; MAX_TEXT];
    let mut room = path.len() as u32;
    // SAFETY: the name is a terminated string in `text`, and the buffer has that length.
    let status = unsafe { get_path(names[0], &mut room, path.as_mut_ptr()) };
    (status == 0).then(|| text_in(&path).into())
}

/// This process's ID, such as `Vendor.Game_8wekyb3d8bbwe!App`, if it belongs to a package.
pub(super) fn application_id() -> Option<String> {
    // SAFETY: that is the function's type.
    let get_id: GetId = unsafe { function(&KERNEL, "GetCurrentApplicationUserModelId") }?;
    let mut id = [0; MAX_TEXT];
    let mut room = id.len() as u32;
    // SAFETY: the buffer has that length.
    let status = unsafe { get_id(&mut room, id.as_mut_ptr()) };
    (status == 0).then(|| text_in(&id))
}

//! Who this process is, and who may write a file.

use std::ffi::c_void;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{GetNamedSecurityInfoW, SE_FILE_OBJECT};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACL, DACL_SECURITY_INFORMATION, EqualSid, GetAce, GetSidSubAuthority,
    GetSidSubAuthorityCount, GetTokenInformation, INHERIT_ONLY_ACE, IsWellKnownSid,
    OWNER_SECURITY_INFORMATION, PSID, SID_AND_ATTRIBUTES, TOKEN_GROUPS, TOKEN_INFORMATION_CLASS,
    TOKEN_QUERY, TokenGroups, TokenIntegrityLevel, TokenUser, WinBuiltinAdministratorsSid,
    WinLocalSystemSid,
};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_APPEND_DATA, FILE_WRITE_DATA, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::SystemServices::{
    ACCESS_ALLOWED_ACE_TYPE, SECURITY_MANDATORY_HIGH_RID,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::files::wide;
use super::registry::registered;

const WRITING: u32 = FILE_WRITE_DATA
    | FILE_APPEND_DATA
    | DELETE
    | WRITE_DAC
    | WRITE_OWNER
    | GENERIC_WRITE
    | GENERIC_ALL;

/// A fact about this process's token, in memory that is aligned for its struct.
fn token(class: TOKEN_INFORMATION_CLASS) -> Option<Vec<u64>> {
    let mut handle = null_mut();
    // SAFETY: the pointer is to one handle.
    if unsafe { OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut handle) } == 0 {
        return None;
    }
    // SAFETY: the handle is open, and ours to close.
    let owned = unsafe { OwnedHandle::from_raw_handle(handle) };
    let token = owned.as_raw_handle();

    let mut size = 0;
    // SAFETY: without a buffer, the call only gives the size.
    unsafe { GetTokenInformation(token, class, null_mut(), 0, &mut size) };
    let mut fact = vec![0_u64; size as usize / 8 + 1];
    // SAFETY: the buffer has the size that is given.
    if unsafe { GetTokenInformation(token, class, fact.as_mut_ptr().cast(), size, &mut size) } == 0
    {
        return None;
    }
    Some(fact)
}

/// By the Vulkan loader's own test, since what counts is whether the loader will ignore the user's
/// layers. Wine says yes of every process, to the loader as to us.
pub fn is_elevated() -> bool {
    let Some(fact) = token(TokenIntegrityLevel) else {
        return false;
    };
    // SAFETY: this fact starts with a valid SID.
    let sid = unsafe { (*fact.as_ptr().cast::<SID_AND_ATTRIBUTES>()).Sid };
    // SAFETY: the SID is valid.
    let part_count = u32::from(unsafe { *GetSidSubAuthorityCount(sid) });
    // SAFETY: the SID is valid, and its last part is the level.
    let level = unsafe { *GetSidSubAuthority(sid, part_count.saturating_sub(1)) };
    level >= SECURITY_MANDATORY_HIGH_RID as u32
}

/// An elevated program runs as its own user, so it obeys that user's policy.
pub fn is_privileged() -> bool {
    false
}

/// Otherwise a policy that the user can write unelevated could have a file written with elevated rights.
/// Only the system's install reaches such a program.
pub fn may_write_log() -> bool {
    let layers = registered(true, "implicit_layer.d");
    let has_system_install = layers
        .iter()
        .any(|manifest| manifest.to_string_lossy().contains("VkLayer_vkpick_"));
    !(has_system_install && is_elevated())
}

/// The system, the administrators, and this process's user if it is one of those.
///
/// # Safety
/// `sid` is valid.
unsafe fn is_administrator(sid: PSID) -> bool {
    for known in [WinLocalSystemSid, WinBuiltinAdministratorsSid] {
        // SAFETY: the caller's promise.
        if unsafe { IsWellKnownSid(sid, known) } != 0 {
            return true;
        }
    }
    // SAFETY: the caller's promise.
    let is_us = unsafe { is_our_user(sid) };
    is_us && we_are_an_administrator()
}

/// # Safety
/// `sid` is valid.
unsafe fn is_our_user(sid: PSID) -> bool {
    let Some(fact) = token(TokenUser) else {
        return false;
    };
    // SAFETY: this fact starts with a valid SID.
    let ours = unsafe { (*fact.as_ptr().cast::<SID_AND_ATTRIBUTES>()).Sid };
    // SAFETY: both are valid.
    unsafe { EqualSid(ours, sid) != 0 }
}

fn we_are_an_administrator() -> bool {
    let Some(fact) = token(TokenGroups) else {
        return false;
    };
    let list = fact.as_ptr().cast::<TOKEN_GROUPS>();
    // SAFETY: this fact is that struct, and goes on for that many groups.
    let groups = unsafe {
        let first = (&raw const (*list).Groups).cast::<SID_AND_ATTRIBUTES>();
        std::slice::from_raw_parts(first, (*list).GroupCount as usize)
    };
    for group in groups {
        // SAFETY: each group has a valid SID.
        if unsafe { IsWellKnownSid(group.Sid, WinBuiltinAdministratorsSid) } != 0 {
            return true;
        }
    }
    false
}

/// # Safety
/// `list` is a valid access list, or null, which allows everything.
unsafe fn lets_others_write(list: *const ACL) -> bool {
    if list.is_null() {
        return true;
    }
    // SAFETY: the caller's promise.
    let count = unsafe { (*list).AceCount };
    for index in 0..count {
        let mut entry: *mut c_void = null_mut();
        // SAFETY: the caller's promise.
        if unsafe { GetAce(list, index.into(), &mut entry) } == 0 {
            // An entry that cannot be read might allow anything.
            return true;
        }
        // SAFETY: it is an entry of that list.
        if unsafe { entry_lets_others_write(entry.cast()) } {
            return true;
        }
    }
    false
}

/// # Safety
/// `entry` is an entry of a valid access list, of any type.
unsafe fn entry_lets_others_write(entry: *mut ACCESS_ALLOWED_ACE) -> bool {
    // SAFETY: every entry starts with a header.
    let header = unsafe { (*entry).Header };
    let allows = u32::from(header.AceType) == ACCESS_ALLOWED_ACE_TYPE;
    let is_only_for_children = u32::from(header.AceFlags) & INHERIT_ONLY_ACE != 0;
    if !allows || is_only_for_children {
        return false;
    }
    // SAFETY: an entry that allows has a mask.
    if unsafe { (*entry).Mask } & WRITING == 0 {
        return false;
    }
    // SAFETY: a valid SID follows the mask.
    unsafe { !is_administrator((&raw mut (*entry).SidStart).cast()) }
}

/// Any user may make directories and files in ProgramData, and then owns them.
pub fn is_fit_for_site(path: &Path) -> bool {
    let path = wide(path);
    let wanted = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    let mut owner = null_mut();
    let mut list = null_mut();
    let mut descriptor = null_mut();
    // SAFETY: the path is a terminated string, and what is not wanted may be null.
    let status = unsafe {
        GetNamedSecurityInfoW(
            path.as_ptr(),
            SE_FILE_OBJECT,
            wanted,
            &mut owner,
            null_mut(),
            &mut list,
            null_mut(),
            &mut descriptor,
        )
    };
    if status != 0 {
        return false;
    }
    // SAFETY: the owner and the list point into the descriptor, which is still there.
    let is_fit = unsafe { !owner.is_null() && is_administrator(owner) && !lets_others_write(list) };
    // SAFETY: the descriptor is ours to free, and nothing in it is used again.
    unsafe { LocalFree(descriptor) };
    is_fit
}

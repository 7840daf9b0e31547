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
    let (mut handle, mut bytes) = (null_mut(), 0);
    // SAFETY: the handle is ours once it is open, and the buffer has the size that is given.
    unsafe {
        (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut handle) != 0).then_some(())?;
        let token = OwnedHandle::from_raw_handle(handle);
        GetTokenInformation(token.as_raw_handle(), class, null_mut(), 0, &mut bytes);
        let mut fact = vec![0_u64; bytes as usize / 8 + 1];
        (GetTokenInformation(
            token.as_raw_handle(),
            class,
            fact.as_mut_ptr().cast(),
            bytes,
            &mut bytes,
        ) != 0)
            .then_some(fact)
    }
}

/// By the Vulkan loader's own test, since what counts is whether the loader will ignore the user's
/// layers. Wine says yes of every process, to the loader as to us.
pub fn is_elevated() -> bool {
    // SAFETY: the fact starts with a SID, which is valid, and whose last part is the level.
    token(TokenIntegrityLevel).is_some_and(|fact| unsafe {
        let sid = (*fact.as_ptr().cast::<SID_AND_ATTRIBUTES>()).Sid;
        *GetSidSubAuthority(
            sid,
            u32::from(*GetSidSubAuthorityCount(sid)).saturating_sub(1),
        ) >= SECURITY_MANDATORY_HIGH_RID as u32
    })
}

/// An elevated program runs as its own user, so it obeys that user's policy.
pub fn is_privileged() -> bool {
    false
}

/// Otherwise a policy that the user can write unelevated could have a file written with elevated rights.
/// Only the system's install reaches such a program.
pub fn may_write_log() -> bool {
    let is_ours =
        |manifest: &std::path::PathBuf| manifest.to_string_lossy().contains("VkLayer_vkpick_");
    !(registered(true, "implicit_layer.d").iter().any(is_ours) && is_elevated())
}

/// The system, the administrators, and this process's user if it is one of those.
///
/// # Safety
/// `sid` is valid.
unsafe fn is_administrator(sid: PSID) -> bool {
    // SAFETY: the caller's promise. Each fact is the struct of its class, with that many valid SIDs.
    unsafe {
        let is_us = || {
            token(TokenUser).is_some_and(|user| {
                EqualSid((*user.as_ptr().cast::<SID_AND_ATTRIBUTES>()).Sid, sid) != 0
            })
        };
        let we_are_one = |fact: Vec<u64>| {
            let groups = fact.as_ptr().cast::<TOKEN_GROUPS>();
            let groups = std::slice::from_raw_parts(
                (&raw const (*groups).Groups).cast::<SID_AND_ATTRIBUTES>(),
                (*groups).GroupCount as usize,
            );
            groups
                .iter()
                .any(|group| IsWellKnownSid(group.Sid, WinBuiltinAdministratorsSid) != 0)
        };
        [WinLocalSystemSid, WinBuiltinAdministratorsSid]
            .iter()
            .any(|known| IsWellKnownSid(sid, *known) != 0)
            || (is_us() && token(TokenGroups).is_some_and(we_are_one))
    }
}

/// # Safety
/// `list` is a valid access list, or null, which allows everything.
unsafe fn lets_others_write(list: *const ACL) -> bool {
    // SAFETY: the caller's promise. Every entry has a header, and one that allows has a mask and a SID after it.
    unsafe {
        let allows_others = |index: u16| {
            let mut entry: *mut c_void = null_mut();
            GetAce(list, index.into(), &mut entry) == 0 || {
                let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                u32::from((*entry).Header.AceType) == ACCESS_ALLOWED_ACE_TYPE
                    && u32::from((*entry).Header.AceFlags) & INHERIT_ONLY_ACE == 0
                    && (*entry).Mask & WRITING != 0
                    && !is_administrator((&raw mut (*entry).SidStart).cast())
            }
        };
        list.is_null() || (0..(*list).AceCount).any(allows_others)
    }
}

/// Any user may make folders and files in ProgramData, and then owns them.
pub fn is_fit_for_site(path: &Path) -> bool {
    let (mut owner, mut list, mut descriptor) = (null_mut(), null_mut(), null_mut());
    let wanted = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    // SAFETY: on success the owner and the list point into the descriptor, which is freed after their last use.
    unsafe {
        let status = GetNamedSecurityInfoW(
            wide(path).as_ptr(),
            SE_FILE_OBJECT,
            wanted,
            &mut owner,
            null_mut(),
            &mut list,
            null_mut(),
            &mut descriptor,
        );
        let is_fit =
            status == 0 && !owner.is_null() && is_administrator(owner) && !lets_others_write(list);
        LocalFree(descriptor);
        is_fit
    }
}

//! The export through which a trial learns of the devices that we have received.

use ash::vk;

use super::guard::guarded;
use super::state::INSTANCES;
use crate::core::device::DeviceInfo;
use crate::system::log::Log;
use crate::system::probe::Probed;
use crate::system::trial::{Export, Report};

const _: Export = vkpick_report;

/// # Safety
/// As for `vkpick_report`.
unsafe fn received_devices(handle: vk::Instance) -> Option<Vec<DeviceInfo>> {
    // SAFETY: the caller's promise.
    let instance = unsafe { INSTANCES.get(handle) }?;
    let snapshot = instance.snapshot.lock().take()?;
    Some(snapshot.devices.iter().map(Probed::info).collect())
}

/// # Safety
/// `handle` is a live instance that has just listed its devices, and that no other thread uses.
#[unsafe(no_mangle)]
unsafe extern "system" fn vkpick_report(handle: vk::Instance, length: &mut usize) -> *const u8 {
    let bytes = guarded(&Log::default(), "report", || {
        // SAFETY: the caller's promise.
        let devices = unsafe { received_devices(handle) };
        let report: Report = (env!("CARGO_PKG_VERSION").to_owned(), devices);
        postcard::to_allocvec(&report).unwrap_or_default()
    });
    let bytes = bytes.unwrap_or_default().leak();
    *length = bytes.len();
    bytes.as_ptr()
}

//! The export through which a trial learns of the devices that we have received.

use ash::vk;

use super::guard::guarded;
use super::state::INSTANCES;
use crate::core::device::{Device, DeviceInfo};
use crate::system::log::Log;
use crate::system::probe::Probed;
use crate::system::trial::{Export, Report};

const _: Export = vkpick_report;

/// `None` for an instance that did not come through us, as when the library was only preloaded.
///
/// # Safety
/// As for `vkpick_report`.
unsafe fn encoded_report(handle: vk::Instance) -> Option<Vec<u8>> {
    // SAFETY: the caller's promise.
    let instance = unsafe { INSTANCES.get(handle) }?;
    let snapshot = instance.snapshot.lock().take();
    // A failure counts only if the decision has met it, so it is read before anything more is asked.
    let as_decided = |device: &Probed| DeviceInfo {
        unreadable: device.has_failed(),
        ..device.info()
    };
    let devices = snapshot.map(|it| it.devices.iter().map(as_decided).collect());
    let report: Report = (env!("CARGO_PKG_VERSION").to_owned(), devices);
    postcard::to_allocvec(&report).ok()
}

/// # Safety
/// `handle` is a live instance that has just listed its devices, and that no other thread uses.
#[unsafe(no_mangle)]
unsafe extern "system" fn vkpick_report(handle: vk::Instance, length: &mut usize) -> *const u8 {
    // SAFETY: the caller's promise.
    let bytes = guarded(&Log::default(), "report", || unsafe {
        encoded_report(handle)
    });
    let bytes = bytes.flatten().unwrap_or_default().leak();
    *length = bytes.len();
    bytes.as_ptr()
}

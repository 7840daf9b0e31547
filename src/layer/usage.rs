//! Notes what the program is shown, and each logical device that it makes, in the log and in the record.

use std::time::SystemTime;

use ash::vk;

use super::guard::guarded;
use super::request::member_handles;
use super::setup::Setup;
use super::snapshot::Snapshot;
use super::state::Instance;
use crate::core::device::Device;
use crate::core::policy::LogLevel;
use crate::core::record::{DeviceRecord, MAX_LISTED};
use crate::core::text::file_name;
use crate::system::log::Log;
use crate::system::platform;
use crate::system::probe::{Probed, Queries};

pub fn note_list(instance: &Instance, setup: &Setup, snapshot: &Snapshot) {
    let Some(recorder) = &setup.recorder else {
        return;
    };
    let Snapshot { devices, decision } = snapshot;
    let mut listed = Vec::new();
    for index in decision.listing().take(MAX_LISTED) {
        listed.push(DeviceRecord {
            changes: instance.masks.describe(&devices[index]),
            ..snapshot.describe(index)
        });
    }
    recorder.note_list(&setup.policy, devices, decision, listed, setup.mesa);
}

/// `notes` say what was enabled and skipped.
///
/// # Safety
/// A device has just been made on `physical`, of this instance, from `info`.
pub unsafe fn note_device(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
    notes: &[String],
) {
    let (Some(setup), Some(queries)) = (&instance.setup, &instance.queries) else {
        return;
    };
    if setup.recorder.is_none() && !setup.log.shows(LogLevel::Info) {
        return;
    }
    let snapshot = instance.snapshot.lock().take();
    guarded(&setup.log, "record", || {
        // SAFETY: the caller's promise.
        for member in unsafe { member_handles(physical, info) } {
            // SAFETY: the members of a valid request are valid.
            let gpu = unsafe { locate(instance, snapshot.as_ref(), queries, member) };
            if member == physical && setup.log.shows(LogLevel::Info) {
                log_new_device(&setup.log, &gpu);
            }
            if let Some(recorder) = &setup.recorder {
                recorder.note_use(DeviceRecord {
                    usage: Some(notes.to_vec()),
                    ..gpu
                });
            }
        }
    });
    *instance.snapshot.lock() = snapshot;
}

/// The device with its address. After a hot-plug the program must list again, so the snapshot is current.
///
/// # Safety
/// `handle` is a valid device of the instance of `queries`.
unsafe fn locate(
    instance: &Instance,
    snapshot: Option<&Snapshot>,
    queries: &Queries,
    handle: vk::PhysicalDevice,
) -> DeviceRecord {
    if let Some(snapshot) = snapshot
        && let Some(index) = snapshot
            .devices
            .iter()
            .position(|device| device.handle() == handle)
    {
        return DeviceRecord {
            pci: snapshot.devices[index].pci(),
            changes: instance.masks.describe(&snapshot.devices[index]),
            ..snapshot.describe(index)
        };
    }
    // SAFETY: the caller's promise, and it is used only in this call.
    let device = unsafe { Probed::new(queries, handle) };
    DeviceRecord {
        pci: device.pci(),
        ..device.as_known()
    }
}

fn log_new_device(log: &Log, gpu: &DeviceRecord) {
    let program = platform::executables().pop().unwrap_or_default();
    let address = gpu
        .pci
        .map_or("unknown".to_owned(), |address| address.to_string());
    log.info(format_args!(
        "{}: process {} ({}) made a device on {}, PCI address {address}",
        humantime::format_rfc3339_seconds(SystemTime::now()),
        std::process::id(),
        file_name(&program),
        gpu.name,
    ));
}

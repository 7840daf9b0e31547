//! vkCreateDevice and vkDestroyDevice.
//!
//! A request for a masked feature fails here. Any other goes down with our additions, and if the
//! driver refuses those, it goes down again as the program wrote it.
//!
//! Say that a program asks for no feature, and the policy adds shaderInt8. A faulty driver lists that
//! feature, but answers our copy with VK_ERROR_FEATURE_NOT_PRESENT. We put back the loader's links,
//! which the lower layers have used up, and send the program's own request. The program gets its
//! device, and the log gets a warning.

use ash::vk;

use super::abi::Cursor;
use super::guard::guarded;
use super::neighbours::Neighbour;
use super::next::NextDevice;
use super::request::{ExtendedRequest, is_forbidden, with_additions};
use super::setup::Setup;
use super::state::{DEVICES, INSTANCES, Instance};
use super::usage;
use crate::core::plan::Additions;
use crate::core::policy::Key;
use crate::core::text::joined;
use crate::system::ffi::command;
use crate::system::log::Log;
use crate::system::probe::Queries;

/// Drivers refuse a feature with several codes, so every other result earns the retry.
const NOT_A_REFUSAL: [vk::Result; 4] = [
    vk::Result::SUCCESS,
    vk::Result::ERROR_OUT_OF_HOST_MEMORY,
    vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
    vk::Result::ERROR_DEVICE_LOST,
];

/// The arguments of the program's call. They are valid by Vulkan's contract and the loader's.
struct CreateDeviceCall<'a> {
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'a>,
    allocator: *const vk::AllocationCallbacks<'a>,
    out: *mut vk::Device,
}

/// The way to the next layer, while a device is created.
struct DeviceLink {
    cursor: Cursor,
    create: vk::PFN_vkCreateDevice,
    lookup: vk::PFN_vkGetDeviceProcAddr,
}

impl DeviceLink {
    /// This advances the loader's links, so it must come before their node is copied.
    ///
    /// # Safety
    /// `call` is under way on this instance, and the result is used only during it.
    unsafe fn find(instance: &Instance, call: &CreateDeviceCall<'_>) -> Option<Self> {
        let node_type = vk::StructureType::LOADER_DEVICE_CREATE_INFO;
        // SAFETY: the caller's promise.
        let (cursor, link) = unsafe { Cursor::advance((*call.info).p_next, node_type) }?;
        let instance_lookup = link.get_instance_proc_addr?;
        // SAFETY: the instance is live, and the name is that of the type.
        let create = unsafe { command(instance_lookup, instance.handle, c"vkCreateDevice") }?;
        Some(Self {
            cursor,
            create,
            lookup: link.get_device_proc_addr?,
        })
    }

    /// Makes the program's call, with `info` as its request.
    ///
    /// # Safety
    /// `call` is under way, `info` is valid, and the cursor is at the next layer's link.
    unsafe fn send(
        &self,
        call: &CreateDeviceCall<'_>,
        info: *const vk::DeviceCreateInfo<'_>,
    ) -> vk::Result {
        // SAFETY: the caller's promise.
        unsafe { (self.create)(call.physical, info, call.allocator, call.out) }
    }
}

pub unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Device,
) -> vk::Result {
    let call = CreateDeviceCall {
        physical,
        info,
        allocator,
        out,
    };
    // SAFETY: Vulkan's contract.
    let Some(instance) = (unsafe { INSTANCES.get(physical) }) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    // SAFETY: the loader's contract.
    let Some(below) = (unsafe { DeviceLink::find(&instance, &call) }) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let mut notes = Vec::new();
    let result = match instance.active() {
        // SAFETY: Vulkan's contract.
        Some((setup, queries)) => unsafe {
            create_by_policy(&instance, setup, queries, &below, &call, &mut notes)
        },
        // SAFETY: Vulkan's contract.
        None => unsafe { below.send(&call, info) },
    };
    if result != vk::Result::SUCCESS {
        return result;
    }

    // SAFETY: `out` now holds the device that the next layer made.
    unsafe { DEVICES.insert(*out, NextDevice::load(below.lookup, *out)) };
    // Even a program that passes through has its devices noted.
    // SAFETY: Vulkan's contract.
    unsafe { usage::note_device(&instance, physical, &*info, &notes) };
    result
}

/// What is enabled and skipped goes into `notes`.
///
/// # Safety
/// `call` is under way on this instance, and has not been sent down.
unsafe fn create_by_policy(
    instance: &Instance,
    setup: &Setup,
    queries: &Queries,
    below: &DeviceLink,
    call: &CreateDeviceCall<'_>,
    notes: &mut Vec<String>,
) -> vk::Result {
    if setup.changes_answers() {
        let forbidden = guarded(&setup.log, "mask", || {
            // SAFETY: the caller's promise.
            unsafe { is_forbidden(instance, &setup.log, call.physical, &*call.info) }
        });
        if forbidden == Some(true) {
            return vk::Result::ERROR_FEATURE_NOT_PRESENT;
        }
    }
    let extended = guarded(&setup.log, "plan", || {
        // SAFETY: the caller's promise.
        unsafe { with_additions(instance, setup, queries, call.physical, &*call.info, notes) }
    });
    match extended.flatten() {
        // SAFETY: the caller's promise.
        Some(extended) => unsafe { create_with_additions(setup, below, call, &extended, notes) },
        // SAFETY: the caller's promise.
        None => unsafe { below.send(call, call.info) },
    }
}

/// Sends our request down, and after a refusal the program's own.
///
/// # Safety
/// `call` is under way and has not been sent down, and `extended` was made from it.
unsafe fn create_with_additions(
    setup: &Setup,
    below: &DeviceLink,
    call: &CreateDeviceCall<'_>,
    extended: &ExtendedRequest<'_>,
    notes: &mut Vec<String>,
) -> vk::Result {
    // On the way down, `out` carries data of the loader's, which a second try needs too.
    // SAFETY: the caller's promise.
    let loader_data = unsafe { *call.out };
    // SAFETY: the caller's promise.
    let first = unsafe { below.send(call, &extended.rebuilt.info) };
    if first == vk::Result::SUCCESS {
        guarded(&setup.log, "report", || {
            notes.insert(0, log_additions(setup, &extended.additions));
        });
    }
    if NOT_A_REFUSAL.contains(&first) {
        return first;
    }
    // If `out` changed, a lower layer failed after the driver had agreed, and may have freed that data.
    // SAFETY: the caller's promise.
    if unsafe { *call.out } != loader_data {
        return first;
    }

    below.cursor.rewind();
    // SAFETY: the cursor and `out` are as they were before the first try.
    let second = unsafe { below.send(call, call.info) };
    if second == vk::Result::SUCCESS {
        guarded(&setup.log, "report", || {
            notes.insert(0, log_refusal(setup, &extended.additions, first));
        });
    }
    second
}

fn log_about_additions(setup: &Setup) -> Log {
    let is_written = |key: Key| setup.policy.is_written(key);
    let is_by_rule = is_written(Key::Features) || is_written(Key::Extensions);
    setup.log.prompted_if(is_by_rule)
}

/// Gives the sentence too.
fn log_additions(setup: &Setup, additions: &Additions) -> String {
    let sentence = format!("enabled {}", joined(additions.names(), ", "));
    setup.log.info(format_args!("{sentence}"));
    if matches!(setup.validation, Neighbour::Below(_)) && !additions.features.is_empty() {
        log_about_additions(setup).warn(format_args!(
            "features were added above the validation layer, so it cannot tell if the program forgot one; \
             to test that, set VKPICK_FEATURES to nothing"
        ));
    }
    sentence
}

/// Gives the sentence too.
fn log_refusal(setup: &Setup, additions: &Additions, error: vk::Result) -> String {
    let sentence = format!(
        "the driver refused {} (VkResult {}); the device has only what the program asked for",
        joined(additions.names(), ", "),
        error.as_raw()
    );
    log_about_additions(setup).warn(format_args!("{sentence}"));
    sentence
}

pub unsafe extern "system" fn destroy(
    handle: vk::Device,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // The entry goes first, because its key may be reused as soon as the device is gone.
    // SAFETY: Vulkan's contract.
    let Some(next) = (unsafe { DEVICES.remove(handle) }) else {
        return;
    };
    if let Some(destroy_below) = next.destroy {
        // SAFETY: Vulkan's contract.
        unsafe { destroy_below(handle, allocator) };
    }
}

//! vkGetPhysicalDeviceToolProperties, through which a program can learn that we are here.

use std::ffi::c_char;
use std::ptr::null_mut;

use ash::vk;

use crate::LAYER_NAME;
use crate::layer::state::INSTANCES;

type ListTools = vk::PFN_vkGetPhysicalDeviceToolProperties;

/// Our entry comes first, and the lower layers fill the caller's array after it.
pub unsafe extern "system" fn list<const SPELLING: usize>(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceToolProperties<'_>,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let instance = unsafe { INSTANCES.get(physical) };
    let Some(list_below) = instance.and_then(|instance| instance.next.tools[SPELLING]) else {
        return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
    };
    if out.is_null() {
        let mut lower = 0;
        // SAFETY: Vulkan's contract.
        let result = unsafe { list_below(physical, &mut lower, null_mut()) };
        // SAFETY: Vulkan's contract.
        unsafe { *count = lower.saturating_add(1) };
        return result;
    }
    // SAFETY: Vulkan's contract.
    let room = unsafe { *count };
    if room == 0 {
        return vk::Result::INCOMPLETE;
    }
    // SAFETY: the array has room for our entry.
    unsafe { write_our_entry(out) };
    // SAFETY: the array has that much room after our entry.
    let (lower, result) = unsafe { list_lower(list_below, physical, room - 1, out.add(1)) };
    // SAFETY: Vulkan's contract.
    unsafe { *count = lower + 1 };
    result
}

/// Has the lower layers write their entries, and tells how many they wrote.
///
/// # Safety
/// `physical` is valid for `list_below`, and `out` has room for `room` entries.
unsafe fn list_lower(
    list_below: ListTools,
    physical: vk::PhysicalDevice,
    room: u32,
    out: *mut vk::PhysicalDeviceToolProperties<'_>,
) -> (u32, vk::Result) {
    // The validation layer writes past an array of length 0, so with no room we only count.
    let out = if room == 0 { null_mut() } else { out };
    let mut count = room;
    // SAFETY: the caller's promise.
    let result = unsafe { list_below(physical, &mut count, out) };
    if result == vk::Result::SUCCESS && count > room {
        return (room, vk::Result::INCOMPLETE);
    }
    (count.min(room), result)
}

/// The slot keeps the header that the caller gave it.
///
/// # Safety
/// `slot` may be written.
unsafe fn write_our_entry(slot: *mut vk::PhysicalDeviceToolProperties<'_>) {
    // SAFETY: the caller's promise.
    unsafe {
        (*slot).name = padded("vkpick");
        (*slot).version = padded(env!("CARGO_PKG_VERSION"));
        (*slot).description =
            padded("Hides and orders devices by policy, and enables their features");
        (*slot).layer = padded(LAYER_NAME);
        (*slot).purposes = vk::ToolPurposeFlags::MODIFYING_FEATURES;
    }
}

fn padded<const SIZE: usize>(text: &str) -> [c_char; SIZE] {
    let mut array = [0; SIZE];
    for (slot, byte) in array.iter_mut().zip(text.bytes()) {
        *slot = byte as c_char;
    }
    array
}

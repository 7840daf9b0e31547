//! The queries that could reveal what is masked. They are hooked only where the policy has a mask.
//!
//! Each hook calls down first, and then takes what is masked out of the answer.

use std::ffi::c_char;
use std::ptr::from_mut;

use ash::vk;

use crate::core::plan::Mask;
use crate::core::registry::BASE_FEATURES;
use crate::layer::abi::{body_of, stype_number, walk};
use crate::layer::guard::guarded;
use crate::layer::next::Changeable;
use crate::layer::state::{INSTANCES, Instance};
use crate::system::ffi::{answer, fetch_all, text_of};
use crate::system::probe::EXTENSIONS_GUESS;

/// Lets `edit` change an answer by the device's mask, and catches its panic.
///
/// # Safety
/// `physical` is a valid device of this instance.
unsafe fn apply_mask(instance: &Instance, physical: vk::PhysicalDevice, edit: impl FnOnce(&Mask)) {
    let Some((setup, _)) = instance.active() else {
        return;
    };
    // SAFETY: the caller's promise.
    let mask = unsafe { instance.mask_of(physical) };
    guarded(&setup.log, "masking", || edit(&mask));
}

/// Asks the next layer, whose command `pick` finds, and lets `edit` change the answer.
///
/// # Safety
/// Vulkan's contract for a query that fills `out`.
pub unsafe fn ask_and_lower<T>(
    physical: vk::PhysicalDevice,
    out: *mut T,
    pick: impl FnOnce(&Changeable) -> Option<unsafe extern "system" fn(vk::PhysicalDevice, *mut T)>,
    edit: impl FnOnce(&Mask, &mut T),
) {
    // SAFETY: the caller's promise.
    let Some(instance) = (unsafe { INSTANCES.get(physical) }) else {
        return;
    };
    let Some(ask_below) = pick(&instance.next.changeable) else {
        return;
    };
    // SAFETY: the caller's promise.
    unsafe { ask_below(physical, out) };
    // SAFETY: the caller's promise. The driver has filled `out`, and nothing else refers to it.
    unsafe { apply_mask(&instance, physical, |mask| edit(mask, &mut *out)) };
}

/// # Safety
/// `bits` points to the body of a struct of this type, which may be written.
unsafe fn clear(mask: &Mask, stype: u32, bits: *mut vk::Bool32) {
    for (bit, _) in mask.bits() {
        if bit.stype == stype {
            // SAFETY: by the registry, a struct of this type has that boolean.
            unsafe { bits.add(bit.index).write(vk::FALSE) };
        }
    }
}

/// # Safety
/// `head` starts a valid chain, all of which may be written.
unsafe fn clear_chain(mask: &Mask, head: *mut vk::PhysicalDeviceFeatures2<'_>) {
    // The head's type is not read, since drivers forgive a program that leaves it unset.
    // SAFETY: the caller's promise.
    unsafe { clear(mask, BASE_FEATURES, (&raw mut (*head).features).cast()) };
    // SAFETY: the caller's promise.
    for (stype, node) in unsafe { walk((*head).p_next) } {
        // SAFETY: `walk` read the type from this node.
        unsafe { clear(mask, stype_number(stype), body_of(node).cast_mut()) };
    }
}

pub unsafe extern "system" fn features(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures,
) {
    let edit = |mask: &Mask, features: &mut vk::PhysicalDeviceFeatures| {
        // SAFETY: that is the body of a struct of this type.
        unsafe { clear(mask, BASE_FEATURES, from_mut(features).cast()) }
    };
    // SAFETY: Vulkan's contract.
    unsafe { ask_and_lower(physical, out, |next| next.features, edit) };
}

pub unsafe extern "system" fn features2<const SPELLING: usize>(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures2<'_>,
) {
    let pick = |next: &Changeable| next.features2[SPELLING].map(|ask| ask as _);
    // SAFETY: Vulkan's contract, by which the whole chain is output.
    unsafe { ask_and_lower(physical, out, pick, |mask, head| clear_chain(mask, head)) };
}

pub unsafe extern "system" fn extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let Some(instance) = (unsafe { INSTANCES.get(physical) }) else {
        return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
    };
    let Some(list_below) = instance.next.changeable.extensions else {
        return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
    };
    // SAFETY: Vulkan's contract. `layer` is null or a C string.
    let names_a_layer = !layer.is_null() && unsafe { *layer } != 0;
    if names_a_layer {
        // SAFETY: Vulkan's contract.
        return unsafe { list_below(physical, layer, count, out) };
    }

    let mut list = fetch_all(EXTENSIONS_GUESS, |count, items| {
        // SAFETY: Vulkan's contract, and `fetch_all` sizes the array.
        unsafe { list_below(physical, layer, count, items) }
    });
    if let Ok(extensions) = &mut list {
        // SAFETY: Vulkan's contract.
        unsafe { apply_mask(&instance, physical, |mask| remove_masked(mask, extensions)) };
    }
    // SAFETY: Vulkan's contract.
    unsafe { answer(list, count, out, |extension, slot| slot.write(*extension)) }
}

fn remove_masked(mask: &Mask, extensions: &mut Vec<vk::ExtensionProperties>) {
    extensions.retain(|extension| {
        let name = text_of(&extension.extension_name);
        mask.extension(&name).is_none()
    });
}

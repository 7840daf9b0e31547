//! The queries that could reveal what is masked. They are hooked only where the policy has a mask.

use std::ffi::c_char;
use std::sync::Arc;

use ash::vk;

use super::abi::walk;
use super::guard::guarded;
use super::state::{INSTANCES, Instance};
use crate::ffi::{answer, fetch_all, text_of};
use crate::plan::Mask;
use crate::probe::EXTENSIONS_GUESS;
use crate::registry::BASE_FEATURES;

/// Empty after a panic.
///
/// # Safety
/// `physical` is a valid device of this instance.
pub unsafe fn mask_of(instance: &Instance, physical: vk::PhysicalDevice) -> Arc<Mask> {
    let active = instance.active().filter(|(setup, _)| setup.has_masks);
    active
        .and_then(|active| {
            // SAFETY: the caller's promise.
            guarded(&active.0.log, "mask", || unsafe {
                instance.masks.of(active, physical)
            })
        })
        .unwrap_or_default()
}

/// # Safety
/// `bits` points to the booleans of a feature struct of this type.
unsafe fn clear(mask: &Mask, stype: u32, bits: *mut vk::Bool32) {
    for (bit, _) in mask.bits().filter(|(bit, _)| bit.stype == stype) {
        // SAFETY: by the registry, a struct of this type has that boolean.
        unsafe { bits.add(bit.index).write(vk::FALSE) };
    }
}

pub unsafe extern "system" fn features(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures,
) {
    // SAFETY: Vulkan's contract.
    unsafe {
        let Some(instance) = INSTANCES.get(physical) else {
            return;
        };
        instance
            .next
            .maskable
            .features
            .inspect(|below| below(physical, out));
        clear(&mask_of(&instance, physical), BASE_FEATURES, out.cast());
    }
}

pub unsafe extern "system" fn features2<const SPELLING: usize>(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures2<'_>,
) {
    // SAFETY: Vulkan's contract. The whole chain is output, and a feature struct's booleans follow its header.
    unsafe {
        let Some(instance) = INSTANCES.get(physical) else {
            return;
        };
        instance.next.maskable.features2[SPELLING].inspect(|below| below(physical, out));
        let mask = mask_of(&instance, physical);
        // The head is known by its place, since drivers forgive a program that left its type unset.
        clear(&mask, BASE_FEATURES, (&raw mut (*out).features).cast());
        for (stype, node) in walk((*out).p_next) {
            clear(
                &mask,
                stype.as_raw().cast_unsigned(),
                node.cast::<vk::BaseOutStructure<'_>>()
                    .add(1)
                    .cast_mut()
                    .cast(),
            );
        }
    }
}

pub unsafe extern "system" fn extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: Vulkan's contract; `fetch_all` sizes its array.
    unsafe {
        let below = INSTANCES
            .get(physical)
            .and_then(|instance| Some((instance.next.maskable.extensions?, instance)));
        let Some((list_below, instance)) = below else {
            return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
        };
        // With a name, the question is about that layer and not about the device.
        if layer.as_ref().is_some_and(|first| *first != 0) {
            return list_below(physical, layer, count, out);
        }
        let mask = mask_of(&instance, physical);
        let listed = fetch_all(EXTENSIONS_GUESS, |count, items| {
            list_below(physical, layer, count, items)
        })
        .map(|mut listed| {
            listed.retain(|it: &vk::ExtensionProperties| {
                mask.extension(&text_of(&it.extension_name)).is_none()
            });
            listed
        });
        answer(listed, count, out, |extension, slot| slot.write(*extension))
    }
}

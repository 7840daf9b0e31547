//! vkGetPhysicalDeviceToolProperties, through which a program can learn that we are here.

use std::ffi::c_char;
use std::ptr::null_mut;

use ash::vk;

use super::state::INSTANCES;
use crate::LAYER_NAME;

fn fixed<const SIZE: usize>(text: &str) -> [c_char; SIZE] {
    std::array::from_fn(|index| text.as_bytes().get(index).map_or(0, |byte| *byte as c_char))
}

/// Our entry comes first, and the lower layers fill the caller's array after it.
pub unsafe extern "system" fn list<const SPELLING: usize>(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceToolProperties<'_>,
) -> vk::Result {
    // SAFETY: Vulkan's contract; the array has room for `*count` entries, whose headers stay as given.
    unsafe {
        let Some(list_below) = INSTANCES
            .get(physical)
            .and_then(|instance| instance.next.tools[SPELLING])
        else {
            return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
        };
        let mut lower = 0;
        if out.is_null() {
            let result = list_below(physical, &mut lower, out);
            *count = lower.saturating_add(1);
            return result;
        }
        let Some(room) = (*count).checked_sub(1) else {
            return vk::Result::INCOMPLETE;
        };
        (*out).name = fixed("vkpick");
        (*out).version = fixed(env!("CARGO_PKG_VERSION"));
        (*out).description =
            fixed("Hides and orders devices by policy, and enables their features");
        (*out).layer = fixed(LAYER_NAME);
        (*out).purposes = vk::ToolPurposeFlags::MODIFYING_FEATURES;
        // The validation layer writes past an array of length 0, so with no room left we only count.
        lower = room;
        let result = list_below(
            physical,
            &mut lower,
            if room == 0 { null_mut() } else { out.add(1) },
        );
        *count = lower.min(room) + 1;
        if result == vk::Result::SUCCESS && lower > room {
            vk::Result::INCOMPLETE
        } else {
            result
        }
    }
}

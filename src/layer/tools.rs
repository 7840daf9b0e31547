//! vkGetPhysicalDeviceToolProperties, through which a program can learn that we are here.

use std::ffi::c_char;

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
        let Some(list_below) = INSTANCES.get(physical).and_then(|instance| instance.next.tools[SPELLING])
        else {
            return vk::Result::ERROR_OUT_OF_HOST_MEMORY;
        };
        let mut rest = out;
        if !out.is_null() {
            if *count == 0 {
                return vk::Result::INCOMPLETE;
            }
            (*out).name = fixed("vkpick");
            (*out).version = fixed(env!("CARGO_PKG_VERSION"));
            (*out).description = fixed("Hides and orders devices by policy, and enables their features");
            (*out).layer = fixed(LAYER_NAME);
            (*out).purposes = vk::ToolPurposeFlags::MODIFYING_FEATURES;
            *count -= 1;
            rest = out.add(1);
        }
        let result = list_below(physical, count, rest);
        *count = (*count).saturating_add(1);
        result
    }
}

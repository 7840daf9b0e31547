//! AMDVLK's switchable-graphics layer, which its packages put above ours.
//!
//! Of an AMD card's two entries, it passes on AMDVLK's, or RADV's if a variable says so. Were we to hide
//! that one as the duplicate, it would put the card behind every other vendor's GPU, or drop it.

use crate::core::device::Device;
use crate::core::device::names::driver;
use crate::core::env_vars::AMD_DRIVER;
use crate::core::policy::variables::{Lookups, Variables};

pub const NAME_PREFIX: &str = "VK_LAYER_AMD_switchable_graphics";
const OFF_SWITCH: &str = "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1";

#[derive(Clone, Debug)]
pub struct AmdLayer {
    pub wants_radv: bool,
    /// It reads manifests, so it is asked only once an AMD card has two entries.
    pub is_installed: fn() -> bool,
}

impl AmdLayer {
    /// `None` if it is switched off.
    pub(super) fn read(variables: &Variables, lookups: Lookups) -> Option<Self> {
        if variables.get(OFF_SWITCH).is_some() {
            return None;
        }
        Some(Self {
            wants_radv: variables.get(AMD_DRIVER).as_deref() == Some("RADV"),
            is_installed: lookups.has_amd_layer,
        })
    }

    /// For an entry of an AMD card.
    pub fn drops(&self, entry: &impl Device) -> bool {
        entry.has_driver(driver::RADV) != self.wants_radv
    }
}

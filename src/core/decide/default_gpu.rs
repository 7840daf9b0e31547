//! Says which GPU is the machine's default: the one that the desktop runs on.
//!
//! `DRI_PRIME`, Mesa's forced default, the screen rule and `run --use` all go by this. The incoming
//! order cannot tell, because Mesa's layer may have changed it already.
//!
//! The boot flag comes last because it misleads. On many laptops the firmware marks the NVIDIA card,
//! although the integrated GPU drives the panel.

use super::duplicates::distinct_gpus;
use super::order::Claim;
use crate::core::device::Device;

/// The entries of the default GPU; empty if none has a screen or a boot flag.
pub fn default_gpu<D: Device>(devices: &[D]) -> Vec<usize> {
    let (mut best, mut strongest) = (Vec::new(), Claim::default());
    for gpu in distinct_gpus(devices, &|_| true) {
        let claim = Claim::of(&devices[gpu[0]]);
        if claim > strongest {
            (best, strongest) = (gpu, claim);
        }
    }
    best
}

//! Says which GPU is the machine's default: the one that the desktop runs on.
//!
//! The incoming order cannot tell, because Mesa's layer may have changed it already.

use super::duplicates::distinct_gpus;
use crate::device::Device;

/// The entries of the GPU that the screens or the boot flags point to; empty if they point to none.
pub fn screens_gpu<D: Device>(devices: &[D]) -> Vec<usize> {
    let all = distinct_gpus(devices, &|_| true);
    let those = |gpus: &[Vec<usize>], test: fn(&D) -> bool| -> Vec<Vec<usize>> {
        gpus.iter()
            .filter(|gpu| test(&devices[gpu[0]]))
            .cloned()
            .collect()
    };
    let with_a_screen = those(&all, D::drives_display);
    let booted = if with_a_screen.is_empty() {
        those(&all, D::is_boot_device)
    } else {
        those(&with_a_screen, D::is_boot_device)
    };
    booted
        .into_iter()
        .chain(with_a_screen)
        .next()
        .unwrap_or_default()
}

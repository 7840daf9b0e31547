//! Lets tests/rig/mesa_like.c say which GPUs it could open.

use parking_lot::Mutex;

/// Writes their bus numbers, and gives how many there are.
type Open = unsafe extern "C" fn(&mut [u32; 8]) -> usize;

static OPEN: Mutex<Option<Open>> = Mutex::new(None);

#[unsafe(no_mangle)]
pub extern "C" fn sim_open_nodes_with(open: Open) {
    *OPEN.lock() = Some(open);
}

/// `None` if this driver has its GPUs without any node.
pub fn open_all() -> Option<Vec<u32>> {
    let (open, mut buses) = ((*OPEN.lock())?, [0; 8]);
    // SAFETY: the library that gave the function is the one through which the loader has called us.
    let count = unsafe { open(&mut buses) };
    Some(buses[..count].to_vec())
}

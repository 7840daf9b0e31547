//! Refreshes the inventory of drivers after an update, and makes that of a Flatpak.
//!
//! A program that finds no fresh inventory skips no driver. Its first instance therefore sees every
//! device, which is all that a fresh inventory needs.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::core::device::DeviceInfo;
use crate::system::log::Log;
use crate::system::platform::{self, OWN};
use crate::system::skip::flatpak;
use crate::system::skip::store::{self, InventoryStatus};

static FOUND: Mutex<Option<InventoryStatus>> = Mutex::new(None);

/// Keeps a status that the layer can mend, until an instance lists its devices. Only the first counts: by the
/// time of a later one, the process may have skipped a driver, or have an old one loaded.
pub fn keep(status: &InventoryStatus) {
    static HAS_LOOKED: AtomicBool = AtomicBool::new(false);
    if HAS_LOOKED.swap(true, Ordering::Relaxed) {
        return;
    }
    let can_mend = match status {
        InventoryStatus::Fresh(_) => false,
        InventoryStatus::Stale(stale) => stale.bitness == usize::BITS,
        // Only a 64-bit inventory serves both kinds of program.
        _ => usize::BITS == 64 && platform::is_in_flatpak(),
    };
    if can_mend {
        *FOUND.lock() = Some(status.clone());
    }
}

/// `devices` gives all of an instance's devices. It is called only if a status was kept.
pub fn refresh(log: &Log, devices: impl FnOnce() -> Vec<DeviceInfo>) {
    let Some(status) = FOUND.lock().take() else {
        return;
    };
    let seen = devices();
    let fresh = match status {
        InventoryStatus::Stale(stale) if !platform::is_in_flatpak() => stale.with_devices(seen),
        _ => flatpak::inventory_of(seen),
    };
    if fresh.is_some_and(|fresh| store::save_quietly(&OWN, &fresh)) {
        log.info(format_args!("refreshed what is known of the drivers"));
    }
}

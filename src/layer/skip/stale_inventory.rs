//! Refreshes the inventory of drivers after an update.
//!
//! A program that finds the inventory stale skips no driver. Its first instance therefore sees every
//! device, which is all that a fresh inventory needs.

use parking_lot::Mutex;

use crate::core::device::DeviceInfo;
use crate::core::skip::inventory::Inventory;
use crate::system::log::Log;
use crate::system::skip::store::{self, InventoryStatus};

static STALE: Mutex<Option<Inventory>> = Mutex::new(None);

/// Keeps the inventory until an instance lists its devices.
pub fn keep(status: InventoryStatus) {
    if let InventoryStatus::Stale(inventory) = status {
        *STALE.lock() = Some(inventory);
    }
}

/// `devices` gives all of an instance's devices. It is called only if an inventory was kept.
pub fn refresh(log: &Log, devices: impl FnOnce() -> Vec<DeviceInfo>) {
    let Some(stale) = STALE.lock().take() else {
        return;
    };
    let is_saved = store::refresh(stale, devices());
    if is_saved {
        log.info(format_args!("refreshed what is known of the drivers"));
    }
}

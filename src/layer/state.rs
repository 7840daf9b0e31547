//! What we remember of each instance and device.

use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use super::debug::{Listener, Messenger};
use super::guard::guarded;
use super::masks::Masks;
use super::next::{NextDevice, NextInstance};
use super::setup::Setup;
use super::snapshot::Snapshot;
use crate::core::device::ids::Pci;
use crate::core::plan::Mask;
use crate::system::probe::Queries;

/// Values by a handle's dispatch pointer, which an instance shares with its physical devices.
///
/// A value is cloned out, so that no lock is held during a call down. If a layer above us frees an
/// object without destroying it through us, its key may come again. The newest entry then wins.
pub struct ByHandle<T>(Mutex<Vec<(usize, T)>>);

/// # Safety
/// `handle` is null or a live dispatchable handle. The same holds for each method of `ByHandle`.
unsafe fn key(handle: impl Handle) -> Option<usize> {
    // SAFETY: the loader keeps the dispatch pointer in the first word of every such object.
    unsafe { (handle.as_raw() as usize as *const usize).as_ref().copied() }
}

impl<T: Clone> ByHandle<T> {
    pub unsafe fn get(&self, handle: impl Handle) -> Option<T> {
        // SAFETY: the caller's promise.
        let key = unsafe { key(handle) }?;
        let entries = self.0.lock();
        let (_, value) = entries.iter().rfind(|(known, _)| *known == key)?;
        Some(value.clone())
    }

    pub unsafe fn insert(&self, handle: impl Handle, value: T) {
        // SAFETY: the caller's promise.
        if let Some(key) = unsafe { key(handle) } {
            self.0.lock().push((key, value));
        }
    }

    pub unsafe fn remove(&self, handle: impl Handle) -> Option<T> {
        // SAFETY: the caller's promise.
        let key = unsafe { key(handle) }?;
        let mut entries = self.0.lock();
        let index = entries.iter().rposition(|(known, _)| *known == key)?;
        let (_, value) = entries.remove(index);
        Some(value)
    }
}

pub static INSTANCES: ByHandle<Arc<Instance>> = ByHandle(Mutex::new(Vec::new()));
pub static DEVICES: ByHandle<NextDevice> = ByHandle(Mutex::new(Vec::new()));

pub struct Instance {
    pub handle: vk::Instance,
    pub next: NextInstance,
    /// `None` if there is nothing to do, or if reading the policy panicked.
    pub setup: Option<Setup>,
    pub queries: Option<Queries>,
    pub messenger: Option<Messenger>,
    /// Lower layers may call it until the instance is destroyed.
    pub _listener: Option<Listener>,
    pub masks: Masks,
    /// The cards that its drivers are not to open.
    pub closed_cards: Vec<Pci>,
    /// It is taken out while in use, so that no lock is held during a call down.
    pub snapshot: Mutex<Option<Snapshot>>,
}

impl Instance {
    /// `None` if every call is to pass through.
    pub fn active(&self) -> Option<(&Setup, &Queries)> {
        let setup = self.setup.as_ref()?;
        if setup.policy.passthrough {
            return None;
        }
        Some((setup, self.queries.as_ref()?))
    }

    /// Empty if nothing is masked, and after a panic.
    ///
    /// # Safety
    /// `physical` is a valid device of this instance.
    pub unsafe fn mask_of(&self, physical: vk::PhysicalDevice) -> Arc<Mask> {
        let Some((setup, queries)) = self.active() else {
            return Arc::default();
        };
        if !setup.changes_answers() {
            return Arc::default();
        }
        let mask = guarded(&setup.log, "mask", || {
            // SAFETY: the caller's promise.
            unsafe { self.masks.of(setup, queries, physical) }
        });
        mask.unwrap_or_default()
    }
}

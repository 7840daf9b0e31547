//! What we remember of each instance and device.

use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use super::debug::{Listener, Messenger};
use super::masks::Masks;
use super::next::{NextDevice, NextInstance};
use super::setup::Setup;
use super::snapshot::Snapshot;
use crate::probe::Queries;

/// Values by dispatch pointer, which an instance shares with its physical devices.
/// A value is cloned out, so that no lock is held during a call down. The newest entry wins, in case
/// a layer above freed an object without destroying it through us.
pub struct Map<T>(Mutex<Vec<(usize, T)>>);

/// # Safety
/// `handle` is null or a live dispatchable handle. The same holds for each method of `Map`.
unsafe fn key(handle: impl Handle) -> Option<usize> {
    // SAFETY: the loader keeps the dispatch pointer in the first word of every such object.
    unsafe { (handle.as_raw() as usize as *const usize).as_ref().copied() }
}

impl<T: Clone> Map<T> {
    pub unsafe fn get(&self, handle: impl Handle) -> Option<T> {
        // SAFETY: the caller's promise.
        let key = unsafe { key(handle) }?;
        self.0
            .lock()
            .iter()
            .rfind(|(known, _)| *known == key)
            .map(|(_, value)| value.clone())
    }

    pub unsafe fn insert(&self, handle: impl Handle, value: T) {
        // SAFETY: the caller's promise.
        self.0
            .lock()
            .extend(unsafe { key(handle) }.map(|key| (key, value)));
    }

    pub unsafe fn remove(&self, handle: impl Handle) -> Option<T> {
        // SAFETY: the caller's promise.
        let key = unsafe { key(handle) }?;
        let mut entries = self.0.lock();
        let index = entries.iter().rposition(|(known, _)| *known == key)?;
        Some(entries.remove(index).1)
    }
}

pub static INSTANCES: Map<Arc<Instance>> = Map(Mutex::new(Vec::new()));
pub static DEVICES: Map<NextDevice> = Map(Mutex::new(Vec::new()));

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
    /// Taken out while in use.
    pub snapshot: Mutex<Option<Snapshot>>,
}

impl Instance {
    /// `None` if every call is to pass through.
    pub fn active(&self) -> Option<(&Setup, &Queries)> {
        self.watching()
            .filter(|(setup, _)| !setup.policy.passthrough)
    }

    /// The same, but also where we only record.
    pub fn watching(&self) -> Option<(&Setup, &Queries)> {
        self.setup.as_ref().zip(self.queries.as_ref())
    }
}

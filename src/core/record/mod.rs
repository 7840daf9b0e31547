//! The record that the layer keeps of its decisions, and that `vkpick ps` reads from outside.
//!
//! It has one `InstanceRecord` for each kind of instance that the program has made. A program that makes a
//! thousand alike therefore has one, with every device that any of them has used.

pub mod format;
mod limits;

use serde::{Deserialize, Serialize};

use super::device::ids::{Pci, Uuid};
use super::policy::Statement;
use super::text::shortened;
use limits::{MAX_GPUS, MAX_INSTANCES};

/// The remark of an instance whose list Mesa's layer may have sorted again.
pub const BELOW_MESA: &str =
    "Mesa's device-select layer is nearer the program and may change the order";

/// Beyond these, only the devices that are used are kept.
pub const MAX_LISTED: usize = 64;

/// A key and its value, and where that was set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RuleRecord {
    pub key: String,
    pub value: String,
    pub origin: String,
    /// All three, as messages word them.
    pub text: String,
}

impl From<&Statement> for RuleRecord {
    fn from(statement: &Statement) -> Self {
        const MAX_TEXT: usize = 400;
        Self {
            key: statement.key.to_owned(),
            value: shortened(&statement.value.to_string(), MAX_TEXT),
            origin: shortened(&statement.origin.to_string(), MAX_TEXT),
            text: shortened(&statement.to_string(), 2 * MAX_TEXT),
        }
    }
}

/// A device, with those of its facts that the layer had needed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceRecord {
    /// Its place in the system's list, which tells identical GPUs apart.
    pub index: Option<usize>,
    pub name: String,
    pub device_type: String,
    pub ids: (u32, u32),
    pub api: (u32, u32),
    pub uuid: Option<Uuid>,
    pub pci: Option<Pci>,
    pub driver_id: Option<u32>,
    pub memory: Option<u64>,
    /// Its place in the program's list.
    pub place: Option<usize>,
    /// Why it is hidden.
    pub reason: Option<String>,
    pub rule: RuleRecord,
    /// What is masked on it, or is reported otherwise than it is.
    pub changes: Vec<String>,
    /// Present once the program has made a logical device on it: what was enabled and skipped.
    pub usage: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InstanceRecord {
    pub name: Option<String>,
    pub engine: Option<String>,
    pub is_windowed: bool,
    pub passthrough: Option<RuleRecord>,
    pub remarks: Vec<String>,
    /// The visible ones in order, then the hidden ones.
    pub gpus: Vec<DeviceRecord>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The one that changed last is last.
    pub instances: Vec<InstanceRecord>,
}

impl DeviceRecord {
    pub fn is_used(&self) -> bool {
        self.usage.is_some()
    }

    /// Without an address or a UUID, only its place in the system's list tells it from an identical GPU.
    pub fn is_the_same_as(&self, other: &Self) -> bool {
        if self.name != other.name {
            return false;
        }
        match ((self.pci, other.pci), (self.uuid, other.uuid)) {
            ((Some(own), Some(others)), (a, b)) => {
                own == others && (a == b || a.is_none() || b.is_none())
            }
            (_, (Some(own), Some(others))) => own == others,
            _ => self.index == other.index,
        }
    }
}

impl InstanceRecord {
    pub fn used(&self) -> impl Iterator<Item = &DeviceRecord> {
        self.gpus.iter().filter(|gpu| gpu.is_used())
    }

    pub fn is_below_mesa(&self) -> bool {
        self.remarks.iter().any(|remark| remark == BELOW_MESA)
    }

    fn is_like(&self, other: &Self) -> bool {
        self.name == other.name
            && self.engine == other.engine
            && self.is_windowed == other.is_windowed
            && self.passthrough == other.passthrough
    }

    /// Takes a new list. A device that was used stays so, even if it is no longer there.
    pub fn set_gpus(&mut self, gpus: Vec<DeviceRecord>) {
        for earlier in std::mem::replace(&mut self.gpus, gpus) {
            if !earlier.is_used() {
                continue;
            }
            match self
                .gpus
                .iter_mut()
                .find(|gpu| gpu.is_the_same_as(&earlier))
            {
                Some(gpu) => (gpu.pci, gpu.usage) = (earlier.pci, earlier.usage),
                None => self.add_gpu(earlier),
            }
        }
    }

    pub fn put_gpu(&mut self, gpu: DeviceRecord) {
        match self
            .gpus
            .iter_mut()
            .find(|known| known.is_the_same_as(&gpu))
        {
            Some(known) => *known = gpu,
            None => self.add_gpu(gpu),
        }
    }

    fn add_gpu(&mut self, gpu: DeviceRecord) {
        if self.gpus.len() < MAX_GPUS {
            self.gpus.push(gpu);
        }
    }
}

impl Record {
    /// The entry for this kind of instance. It is made from `first` if there is none.
    pub fn entry(&mut self, first: &InstanceRecord) -> &mut InstanceRecord {
        let known = self.instances.iter().position(|known| known.is_like(first));
        let instance = match known {
            Some(index) => self.instances.remove(index),
            None => first.clone(),
        };
        if self.instances.len() == MAX_INSTANCES {
            self.forget_one();
        }
        let last = self.instances.len();
        self.instances.push(instance);
        &mut self.instances[last]
    }

    /// Forgets the oldest instance that is not alone in using some GPU, or else the oldest.
    pub fn forget_one(&mut self) {
        let users = |gpu: &DeviceRecord| {
            self.instances
                .iter()
                .flat_map(InstanceRecord::used)
                .filter(|other| other.is_the_same_as(gpu))
                .count()
        };
        let is_redundant = |instance: &InstanceRecord| instance.used().all(|gpu| users(gpu) > 1);
        let index = self.instances.iter().position(is_redundant).unwrap_or(0);
        if index < self.instances.len() {
            self.instances.remove(index);
        }
    }
}

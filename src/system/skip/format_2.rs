//! Reads the inventory of vkpick 0.2.0. An upgrade by a package runs no command for the user, and
//! must not bring back a driver that crashes.

use serde::Deserialize;

use crate::core::device::ids::{Node, Pci};
use crate::core::device::{self, Heap, Identity};
use crate::core::loader::LoaderVersion;
use crate::core::registry::Bit;
use crate::core::skip::inventory::{self, Manifest, gpus_in};
use crate::system::platform;

pub const FORMAT: &[u8] = b"vkpick drivers 2\n";

#[derive(Deserialize)]
pub struct Inventory {
    loader: LoaderVersion,
    word_size: u32,
    machine: String,
    has_idle_gpu: bool,
    drivers: Vec<Driver>,
}

#[derive(Deserialize)]
struct Driver {
    manifests: Vec<Manifest>,
    outcome: Outcome,
}

#[derive(Deserialize)]
enum Outcome {
    Devices(Vec<Record>),
    Broken(String),
    Unknown(String),
}

#[derive(Deserialize)]
struct Record {
    identity: Identity,
    driver: Option<device::Driver>,
    pci: Option<Pci>,
    nodes: Vec<Node>,
    memory: u64,
    extensions: Vec<String>,
    features: Vec<Bit>,
    robust_after_bind: bool,
    display: Option<bool>,
    boot: bool,
    unreadable: Option<bool>,
}

impl From<Inventory> for inventory::Inventory {
    fn from(old: Inventory) -> Self {
        // The two forms of the stamp agree only in how they name the GPUs.
        let today = platform::machine_stamp();
        let has_same_gpus = gpus_in(&today) == gpus_in(&old.machine);
        Self {
            loader: old.loader,
            word_size: old.word_size,
            machine: if has_same_gpus { today } else { old.machine },
            has_idle_gpu: old.has_idle_gpu,
            drivers: old.drivers.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<Driver> for inventory::Driver {
    fn from(old: Driver) -> Self {
        let outcome = match old.outcome {
            Outcome::Devices(devices) => {
                inventory::Outcome::Devices(devices.into_iter().map(Into::into).collect())
            }
            Outcome::Broken(what) => inventory::Outcome::Broken(what),
            Outcome::Unknown(why) => inventory::Outcome::Unknown(why),
        };
        Self {
            manifests: old.manifests,
            outcome,
        }
    }
}

impl From<Record> for device::Record {
    fn from(old: Record) -> Self {
        Self {
            identity: old.identity,
            driver: old.driver,
            pci: old.pci,
            nodes: old.nodes,
            memory: old.memory,
            heaps: vec![Heap {
                size: old.memory,
                is_device_local: true,
            }],
            extensions: old.extensions,
            features: old.features,
            robust_after_bind: old.robust_after_bind,
            display: old.display,
            boot: old.boot,
            unreadable: old.unreadable.is_some(),
            ..Self::default()
        }
    }
}

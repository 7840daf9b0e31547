//! Reads the inventory of vkpick 0.2.0. An upgrade by a package runs no command for the user, and
//! must not bring back a driver that crashes.

use serde::Deserialize;

use crate::core::device::ids::{Node, Pci};
use crate::core::device::{self, Heap, Identity};
use crate::core::loader::LoaderVersion;
use crate::core::registry::Bit;
use crate::core::skip::inventory::{self, IcdManifest, gpus_in};
use crate::system::platform;

pub const FORMAT: &[u8] = b"vkpick drivers 2\n";

#[derive(Deserialize)]
pub struct InventoryV2 {
    loader: LoaderVersion,
    bitness: u32,
    machine: String,
    has_idle_gpu: bool,
    drivers: Vec<IcdV2>,
}

#[derive(Deserialize)]
struct IcdV2 {
    manifests: Vec<IcdManifest>,
    outcome: IcdStatusV2,
}

#[derive(Deserialize)]
enum IcdStatusV2 {
    Devices(Vec<DeviceInfoV2>),
    Broken(String),
    Unknown(String),
}

#[derive(Deserialize)]
struct DeviceInfoV2 {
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

impl From<InventoryV2> for inventory::Inventory {
    fn from(old: InventoryV2) -> Self {
        // The two forms of the stamp agree only in how they name the GPUs.
        let today = platform::machine_stamp();
        let has_same_gpus = gpus_in(&today) == gpus_in(&old.machine);
        Self {
            loader: old.loader,
            bitness: old.bitness,
            machine: if has_same_gpus { today } else { old.machine },
            has_idle_gpu: old.has_idle_gpu,
            drivers: old.drivers.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<IcdV2> for inventory::Icd {
    fn from(old: IcdV2) -> Self {
        let outcome = match old.outcome {
            IcdStatusV2::Devices(devices) => {
                inventory::IcdStatus::Devices(devices.into_iter().map(Into::into).collect())
            }
            IcdStatusV2::Broken(what) => inventory::IcdStatus::Broken(what),
            IcdStatusV2::Unknown(why) => inventory::IcdStatus::Unknown(why),
        };
        Self {
            manifests: old.manifests,
            outcome,
        }
    }
}

impl From<DeviceInfoV2> for device::DeviceInfo {
    fn from(old: DeviceInfoV2) -> Self {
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

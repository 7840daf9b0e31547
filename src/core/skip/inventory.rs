//! What we know of the drivers.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::core::device::{Device, DeviceInfo};
use crate::core::loader::LoaderVersion;
use crate::core::text::file_name;

/// A file, and text that changes when the file does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamped {
    pub path: String,
    pub stamp: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum IcdStatus {
    Devices(Vec<DeviceInfo>),
    /// What it did when it was inspected, as a verb phrase.
    Broken(String),
    /// Why it could not be inspected.
    Unknown(String),
    /// What it did when it was inspected alone, though it works beside the others. Its devices are unknown.
    FailsOnlyAlone(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IcdManifest {
    pub file: Stamped,
    /// Its `library_path`, as written.
    pub names: String,
    pub library: Option<Stamped>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Icd {
    /// Its own, then the one for its 32-bit build, which may be the same file.
    pub manifests: Vec<IcdManifest>,
    pub outcome: IcdStatus,
}

impl Icd {
    /// The loader filters by file name, in any case.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let mut names = BTreeSet::new();
        for manifest in &self.manifests {
            names.insert(file_name(&manifest.file.path).to_lowercase());
        }
        names.into_iter()
    }

    pub fn is_broken(&self) -> bool {
        matches!(self.outcome, IcdStatus::Broken(_))
    }

    pub fn fails_only_alone(&self) -> bool {
        matches!(self.outcome, IcdStatus::FailsOnlyAlone(_))
    }

    pub fn devices(&self) -> &[DeviceInfo] {
        if let IcdStatus::Devices(devices) = &self.outcome {
            devices
        } else {
            &[]
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory {
    pub loader: LoaderVersion,
    /// That of the command that made it.
    pub bitness: u32,
    /// The GPUs on the bus, and the rights to them.
    pub machine: String,
    /// Whether a GPU on the bus had no device, so that a driver without one may yet get it.
    pub has_idle_gpu: bool,
    pub drivers: Vec<Icd>,
}

/// The part of a machine's stamp that says which GPUs it has, and under which kernel drivers.
pub fn gpus_in(stamp: &str) -> Vec<Vec<&str>> {
    let gpus = stamp.lines().filter(|line| !line.starts_with('/'));
    gpus.map(|line| line.split(' ').take(4).collect()).collect()
}

impl Inventory {
    pub fn devices(&self) -> impl Iterator<Item = &DeviceInfo> {
        self.drivers.iter().flat_map(Icd::devices)
    }

    /// Hands each device that a program sees to the driver that gave its like before. `None` if they are not
    /// the same GPUs, one for one: a layer may have hidden one, and only the command can place a new one.
    pub fn with_devices(mut self, mut seen: Vec<DeviceInfo>) -> Option<Self> {
        for driver in &mut self.drivers {
            let models: Vec<_> = driver.devices().iter().map(model_of).collect();
            let fresh: Vec<DeviceInfo> = seen
                .extract_if(.., |device| models.contains(&model_of(device)))
                .collect();
            if fresh.len() != models.len() {
                return None;
            }
            // A driver that was broken has just let a program live.
            if !matches!(driver.outcome, IcdStatus::Unknown(_)) {
                driver.outcome = IcdStatus::Devices(fresh);
            }
        }
        seen.is_empty().then_some(self)
    }
}

/// What stays the same about a device when its driver is updated.
fn model_of(device: &DeviceInfo) -> impl PartialEq + use<> {
    (
        device.driver_id(),
        device.identity.vendor_id,
        device.identity.device_id,
    )
}

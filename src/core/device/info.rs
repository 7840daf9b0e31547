//! A device as plain data.

use super::ids::{Node, Pci};
use super::{Device, Driver, Heap, Identity, Screen};
use crate::core::registry::{Bit, Feature};

/// Every fact about a device, for deciding without a Vulkan instance.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct DeviceInfo {
    pub identity: Identity,
    pub driver: Option<Driver>,
    pub pci: Option<Pci>,
    pub nodes: Vec<Node>,
    pub memory: u64,
    pub heaps: Vec<Heap>,
    pub max_allocation: Option<u64>,
    pub extensions: Vec<String>,
    /// The first bit of each supported feature.
    pub features: Vec<Bit>,
    pub robust_after_bind: bool,
    pub display: Option<bool>,
    pub screen: Screen,
    pub boot: bool,
    /// Whether its driver fails to list its extensions.
    pub unreadable: bool,
}

impl Device for DeviceInfo {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn driver(&self) -> Option<&Driver> {
        self.driver.as_ref()
    }

    fn pci(&self) -> Option<Pci> {
        self.pci
    }

    fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    fn memory(&self) -> u64 {
        self.memory
    }

    fn heaps(&self) -> Vec<Heap> {
        self.heaps.clone()
    }

    fn max_allocation(&self) -> Option<u64> {
        self.max_allocation
    }

    fn extensions(&self) -> Vec<String> {
        self.extensions.clone()
    }

    fn lists_extension(&self, name: &str) -> bool {
        self.extensions
            .iter()
            .any(|listed| listed.eq_ignore_ascii_case(name))
    }

    fn supports(&self, feature: &Feature) -> bool {
        feature.bits().any(|bit| self.features.contains(&bit))
    }

    fn is_robust_after_bind(&self) -> bool {
        self.robust_after_bind
    }

    fn display(&self) -> Option<bool> {
        self.display
    }

    fn screen(&self) -> Screen {
        self.screen
    }

    fn is_boot_device(&self) -> bool {
        self.boot
    }

    fn has_failed(&self) -> bool {
        self.unreadable
    }
}

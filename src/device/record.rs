//! A device as plain data.

use std::cell::Cell;

use super::ids::{Node, Pci};
use super::{Device, Driver, Identity};
use crate::registry::{Api, Bit, Feature, Structure};

/// Every fact about a device, for deciding without a Vulkan instance.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Record {
    pub identity: Identity,
    pub driver: Option<Driver>,
    pub pci: Option<Pci>,
    pub nodes: Vec<Node>,
    pub memory: u64,
    pub extensions: Vec<String>,
    /// The first bit of each supported feature.
    pub features: Vec<Bit>,
    pub robust_after_bind: bool,
    pub display: Option<bool>,
    pub boot: bool,
    /// Present if its driver fails to list its extensions, and true once a question has needed them.
    /// The layer asks a driver only then, so until then it knows of no failure either.
    pub unreadable: Option<Cell<bool>>,
}

impl Record {
    fn needs_extensions(&self) -> &Self {
        self.unreadable
            .iter()
            .for_each(|is_noticed| is_noticed.set(true));
        self
    }
}

impl Device for Record {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn driver(&self) -> Option<&Driver> {
        let is_core = self.api() >= Api(1, 2);
        if is_core {
            self
        } else {
            self.needs_extensions()
        }
        .driver
        .as_ref()
    }

    fn pci(&self) -> Option<Pci> {
        self.needs_extensions().pci
    }

    fn nodes(&self) -> &[Node] {
        &self.needs_extensions().nodes
    }

    fn memory(&self) -> u64 {
        self.memory
    }

    fn extensions(&self) -> Vec<String> {
        self.needs_extensions().extensions.clone()
    }

    fn lists_extension(&self, name: &str) -> bool {
        self.needs_extensions()
            .extensions
            .iter()
            .any(|listed| listed.eq_ignore_ascii_case(name))
    }

    fn supports(&self, feature: &Feature) -> bool {
        let own = feature.own().and_then(|bit| Structure::find(bit.stype));
        let is_core = own.is_some_and(|structure| structure.needs.are_met(self.api(), |_| false));
        let features = &if is_core {
            self
        } else {
            self.needs_extensions()
        }
        .features;
        feature.bits().any(|bit| features.contains(&bit))
    }

    fn is_robust_after_bind(&self) -> bool {
        self.robust_after_bind
    }

    fn display(&self) -> Option<bool> {
        self.needs_extensions().display
    }

    fn is_boot_device(&self) -> bool {
        self.needs_extensions().boot
    }

    fn has_failed(&self) -> bool {
        self.unreadable.as_ref().is_some_and(Cell::get)
    }
}

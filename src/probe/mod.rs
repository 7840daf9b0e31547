//! Asks a driver for a device's facts, each on first use. The layer and the command share it.

mod extensions;
mod queries;

use std::cell::{Cell, OnceCell, RefCell};

use ash::vk;

use crate::device::ids::{Node, Pci};
use crate::device::{Device, Driver, Identity, Record};
use crate::ffi::{OwnedStruct, text_of};
use crate::platform;
use crate::registry::rules::tied_extension;
use crate::registry::{Api, BASE_FEATURES, Bit, FEATURES, Feature, Structure};
use extensions::Extensions;
use queries::Target;
pub use queries::{EXTENSIONS_GUESS, Queries};

pub struct Probed {
    target: Target,
    identity: Identity,
    driver: OnceCell<Option<Driver>>,
    pci: OnceCell<Option<Pci>>,
    nodes: OnceCell<Vec<Node>>,
    memory: OnceCell<u64>,
    display: OnceCell<Option<bool>>,
    extensions: RefCell<Extensions>,
    /// The booleans of each feature struct asked for so far, by `sType`.
    features: RefCell<Vec<(u32, Vec<u32>)>>,
}

impl Probed {
    /// # Safety
    /// `handle` belongs to the instance of `queries`, and is valid whenever a fact is asked for.
    pub unsafe fn new(queries: &Queries, handle: vk::PhysicalDevice) -> Self {
        // SAFETY: the caller's promise.
        let (target, identity) = unsafe { Target::identify(queries, handle) };
        Self {
            target,
            identity,
            driver: OnceCell::new(),
            pci: OnceCell::new(),
            nodes: OnceCell::new(),
            memory: OnceCell::new(),
            display: OnceCell::new(),
            extensions: RefCell::default(),
            features: RefCell::default(),
        }
    }

    pub fn handle(&self) -> vk::PhysicalDevice {
        self.target.handle
    }

    /// Whether its handle still stands for this device: after a hot-plug, a handle may be reused.
    ///
    /// # Safety
    /// The handle is in the instance's current list.
    pub unsafe fn is_current(&self) -> bool {
        // SAFETY: the caller's promise.
        let (_, identity) = unsafe { Target::identify(&self.target.queries, self.handle()) };
        identity == self.identity
            && self.failure().is_none()
            && self
                .pci
                .get()
                .is_none_or(|known| known.is_none() || *known == self.find_pci())
            && self
                .nodes
                .get()
                .is_none_or(|known| known.is_empty() || *known == self.ask_nodes())
    }

    /// The error of a query that failed, after which the facts given may be wrong.
    pub fn failure(&self) -> Option<vk::Result> {
        self.extensions.borrow().failure()
    }

    /// Asks for everything.
    pub fn record(&self) -> Record {
        let extensions = self.extensions();
        Record {
            identity: self.identity.clone(),
            driver: self.driver().cloned(),
            pci: self.pci(),
            nodes: self.nodes().to_vec(),
            memory: self.memory(),
            extensions,
            features: FEATURES
                .iter()
                .filter(|row| self.supports(row))
                .filter_map(|row| row.bits().next())
                .collect(),
            robust_after_bind: self.is_robust_after_bind(),
            display: self.display(),
            boot: self.is_boot_device(),
            unreadable: self.failure().map(|_| Cell::new(false)),
        }
    }

    fn find_pci(&self) -> Option<Pci> {
        // Without a LUID, an address that is known came from the driver, and the list need not be searched again.
        let is_told = self.pci.get().is_some_and(|_| self.identity.luid.is_none())
            || self.lists_extension("VK_EXT_pci_bus_info");
        is_told
            .then(|| self.ask_pci())
            .flatten()
            .or_else(|| platform::pci_address_of(self.identity.luid?))
    }

    fn ask_pci(&self) -> Option<Pci> {
        // An impossible function number shows whether the driver filled the struct in.
        let mut pci = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default().pci_function(u32::MAX);
        self.target
            .properties(vk::PhysicalDeviceProperties2::default().push_next(&mut pci));
        let function = Some(pci.pci_function).filter(|function| *function != u32::MAX)?;
        Some(Pci {
            domain: pci.pci_domain,
            bus: pci.pci_bus,
            device: pci.pci_device,
            function,
        })
    }

    fn ask_nodes(&self) -> Vec<Node> {
        let mut drm = vk::PhysicalDeviceDrmPropertiesEXT::default();
        self.target
            .properties(vk::PhysicalDeviceProperties2::default().push_next(&mut drm));
        let nodes = [
            (drm.has_primary, drm.primary_major, drm.primary_minor),
            (drm.has_render, drm.render_major, drm.render_minor),
        ];
        nodes
            .into_iter()
            .filter(|node| node.0 != 0)
            .map(|(_, major, minor)| Node { major, minor })
            .collect()
    }

    fn ask_features(&self, structure: &Structure) -> Vec<u32> {
        if structure.stype == BASE_FEATURES {
            return self.target.base_features().into();
        }
        let mut features = OwnedStruct::zeroed(structure.stype, structure.size());
        // SAFETY: it has the type's size and header.
        unsafe { self.target.chained_features(features.header().cast()) };
        features.body().to_vec()
    }

    /// `None` if, at this version, the device does not know the struct.
    fn bit(&self, bit: Bit, api: Api) -> Option<bool> {
        let structure = Structure::find(bit.stype)
            .filter(|it| it.needs.are_met(api, |name| self.lists_extension(name)))?;
        let mut known = self.features.borrow_mut();
        let index = known
            .iter()
            .position(|(stype, _)| *stype == bit.stype)
            .unwrap_or_else(|| {
                known.push((bit.stype, self.ask_features(structure)));
                known.len() - 1
            });
        Some(*known[index].1.get(bit.index)? != 0)
    }
}

impl Device for Probed {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn driver(&self) -> Option<&Driver> {
        let ask = || {
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            if self.has_extension("VK_KHR_driver_properties") {
                self.target
                    .properties(vk::PhysicalDeviceProperties2::default().push_next(&mut driver));
            }
            let id = u32::try_from(driver.driver_id.as_raw())
                .ok()
                .filter(|id| *id != 0)?;
            Some(Driver {
                id,
                info: text_of(&driver.driver_info),
            })
        };
        self.driver.get_or_init(ask).as_ref()
    }

    fn pci(&self) -> Option<Pci> {
        *self.pci.get_or_init(|| self.find_pci())
    }

    fn nodes(&self) -> &[Node] {
        let ask = || {
            self.lists_extension("VK_EXT_physical_device_drm")
                .then(|| self.ask_nodes())
        };
        self.nodes.get_or_init(|| ask().unwrap_or_default())
    }

    fn memory(&self) -> u64 {
        *self.memory.get_or_init(|| self.target.memory())
    }

    fn extensions(&self) -> Vec<String> {
        self.extensions.borrow_mut().all(&self.target)
    }

    fn lists_extension(&self, name: &str) -> bool {
        self.extensions.borrow_mut().contains(&self.target, name)
    }

    fn supports(&self, feature: &Feature) -> bool {
        let own = feature.own().and_then(|bit| self.bit(bit, self.api()));
        let aggregate = || {
            self.bit(
                feature.aggregate()?,
                self.api().min(self.target.queries.instance_api),
            )
        };
        own.or_else(aggregate).unwrap_or_else(|| {
            tied_extension(feature.name()).is_some_and(|name| self.lists_extension(name))
        })
    }

    fn is_robust_after_bind(&self) -> bool {
        let mut indexing = vk::PhysicalDeviceDescriptorIndexingProperties::default();
        if self.has_extension("VK_EXT_descriptor_indexing") {
            self.target
                .properties(vk::PhysicalDeviceProperties2::default().push_next(&mut indexing));
        }
        indexing.robust_buffer_access_update_after_bind != 0
    }

    fn display(&self) -> Option<bool> {
        *self.display.get_or_init(|| platform::drives_display(self))
    }

    fn has_failed(&self) -> bool {
        self.failure().is_some()
    }

    fn is_boot_device(&self) -> bool {
        platform::is_boot_device(self.pci())
    }
}

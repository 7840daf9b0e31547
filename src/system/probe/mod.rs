//! Asks a driver for a device's facts, each on first use. The layer and the command share it.

mod extensions;
mod queries;
mod target;

use std::cell::{OnceCell, RefCell};
use std::sync::{Arc, LazyLock};

use ash::vk;

use super::platform::{self, Screens};
use crate::core::device::ids::{Node, Pci};
use crate::core::device::{Device, DeviceInfo, Driver, Heap, Identity, Screen};
use crate::core::record::DeviceRecord;
use crate::core::registry::rules::tied_extension;
use crate::core::registry::{Api, Bit, FEATURES, Feature, Structure};
use extensions::Extensions;
pub use queries::{ALIAS, CORE, GET_FEATURES2, GET_PROPERTIES2, Queries};
use target::PhysicalDevice;
pub use target::{EXTENSIONS_GUESS, heaps_of, vulkan_type};

pub struct Probed {
    physical: PhysicalDevice,
    identity: Identity,
    driver: OnceCell<Option<Driver>>,
    pci: OnceCell<Option<Pci>>,
    nodes: OnceCell<Vec<Node>>,
    memory: OnceCell<u64>,
    /// Shared between the devices of one list.
    screens: Arc<LazyLock<Screens>>,
    boot: OnceCell<bool>,
    extensions: RefCell<Extensions>,
    /// The booleans of each feature struct asked for so far, by `sType`.
    features: RefCell<Vec<(u32, Vec<u32>)>>,
}

impl Probed {
    /// # Safety
    /// `handle` belongs to the instance of `queries`, and is valid whenever a fact is asked for.
    pub unsafe fn new(queries: &Queries, handle: vk::PhysicalDevice) -> Self {
        // SAFETY: the caller's promise.
        let (physical, identity) = unsafe { PhysicalDevice::identify(queries, handle) };
        let api = Api::from_packed(identity.api_version);
        Self {
            physical,
            identity,
            driver: OnceCell::new(),
            pci: OnceCell::new(),
            nodes: OnceCell::new(),
            memory: OnceCell::new(),
            screens: Arc::new(LazyLock::new(Screens::read)),
            boot: OnceCell::new(),
            extensions: RefCell::new(Extensions::of(api)),
            features: RefCell::default(),
        }
    }

    /// # Safety
    /// As for `new`.
    pub unsafe fn all(queries: &Queries, handles: &[vk::PhysicalDevice]) -> Vec<Self> {
        let screens = Arc::<LazyLock<Screens>>::new(LazyLock::new(Screens::read));
        let probe = |handle: &vk::PhysicalDevice| Self {
            screens: Arc::clone(&screens),
            // SAFETY: the caller's promise.
            ..unsafe { Self::new(queries, *handle) }
        };
        handles.iter().map(probe).collect()
    }

    pub fn handle(&self) -> vk::PhysicalDevice {
        self.physical.handle
    }

    /// Whether its handle still stands for this device: after a hot-plug, a handle may be reused.
    ///
    /// # Safety
    /// The handle is in the instance's current list.
    pub unsafe fn is_current(&self) -> bool {
        // SAFETY: the caller's promise.
        let (_, identity) =
            unsafe { PhysicalDevice::identify(&self.physical.queries, self.handle()) };
        identity == self.identity
            && self.failure().is_none()
            && !self.has_pci_changed()
            && !self.have_nodes_changed()
    }

    /// An address that was never known cannot have changed.
    fn has_pci_changed(&self) -> bool {
        let Some(&Some(known)) = self.pci.get() else {
            return false;
        };
        // Without a LUID the address came from the driver, so its list need not be searched again.
        let current = if self.identity.luid.is_none() {
            self.physical.pci()
        } else {
            self.find_pci()
        };
        current != Some(known)
    }

    fn have_nodes_changed(&self) -> bool {
        let Some(known) = self.nodes.get() else {
            return false;
        };
        !known.is_empty() && *known != self.physical.nodes()
    }

    /// The error of a query that failed, after which the facts given may be wrong.
    pub fn failure(&self) -> Option<vk::Result> {
        self.extensions.borrow().failure()
    }

    /// The facts that have been asked for so far. It asks for no more.
    pub fn as_known(&self) -> DeviceRecord {
        let Api(major, minor) = self.api();
        DeviceRecord {
            name: self.identity.name.clone(),
            device_type: self.identity.device_type.word().to_owned(),
            ids: (self.identity.vendor_id, self.identity.device_id),
            api: (major, minor),
            uuid: self.identity.uuid,
            pci: self.pci.get().copied().flatten(),
            driver_id: self
                .driver
                .get()
                .and_then(|driver| Some(driver.as_ref()?.id)),
            memory: self.memory.get().copied(),
            ..DeviceRecord::default()
        }
    }

    /// Asks for everything.
    pub fn info(&self) -> DeviceInfo {
        let extensions = self.extensions();
        let supported = FEATURES.iter().filter(|row| self.supports(row));
        DeviceInfo {
            identity: self.identity.clone(),
            driver: self.driver().cloned(),
            pci: self.pci(),
            nodes: self.nodes().to_vec(),
            memory: self.memory(),
            heaps: self.heaps(),
            max_allocation: self.max_allocation(),
            extensions,
            features: supported.filter_map(|row| row.bits().next()).collect(),
            robust_after_bind: self.is_robust_after_bind(),
            display: self.display(),
            screen: self.screen(),
            boot: self.is_boot_device(),
            unreadable: self.has_failed(),
        }
    }

    fn find_driver(&self) -> Option<Driver> {
        if !self.has_extension("VK_KHR_driver_properties") {
            return None;
        }
        self.physical.driver()
    }

    /// The driver's word, or else the system's.
    fn find_pci(&self) -> Option<Pci> {
        let is_told = self.lists_extension("VK_EXT_pci_bus_info");
        // Of most devices, nothing else is asked.
        self.extensions.borrow_mut().forget_a_part();
        if is_told && let Some(address) = self.physical.pci() {
            return Some(address);
        }
        platform::pci_address_of(self.identity.luid?)
    }

    fn find_nodes(&self) -> Vec<Node> {
        if !self.lists_extension("VK_EXT_physical_device_drm") {
            return Vec::new();
        }
        self.physical.nodes()
    }

    /// `None` if, at this version, the device does not know the struct.
    fn bit(&self, bit: Option<Bit>, api: Api) -> Option<bool> {
        let bit = bit?;
        let structure = Structure::find(bit.stype)?;
        if !structure
            .needs
            .are_met(api, |name| self.lists_extension(name))
        {
            return None;
        }
        let mut known = self.features.borrow_mut();
        if !known.iter().any(|(stype, _)| *stype == bit.stype) {
            known.push((bit.stype, self.physical.features(structure)));
        }
        let (_, booleans) = known.iter().find(|(stype, _)| *stype == bit.stype)?;
        Some(*booleans.get(bit.index)? != vk::FALSE)
    }
}

impl Device for Probed {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn driver(&self) -> Option<&Driver> {
        self.driver.get_or_init(|| self.find_driver()).as_ref()
    }

    fn pci(&self) -> Option<Pci> {
        *self.pci.get_or_init(|| self.find_pci())
    }

    fn nodes(&self) -> &[Node] {
        self.nodes.get_or_init(|| self.find_nodes())
    }

    fn memory(&self) -> u64 {
        *self.memory.get_or_init(|| {
            let local = self.heaps().into_iter().filter(|heap| heap.is_device_local);
            local.map(|heap| heap.size).fold(0, u64::saturating_add)
        })
    }

    fn heaps(&self) -> Vec<Heap> {
        self.physical.heaps()
    }

    fn max_allocation(&self) -> Option<u64> {
        if !self.has_extension("VK_KHR_maintenance3") {
            return None;
        }
        self.physical.max_allocation()
    }

    fn extensions(&self) -> Vec<String> {
        self.extensions.borrow_mut().all(&self.physical)
    }

    fn lists_extension(&self, name: &str) -> bool {
        self.extensions.borrow_mut().contains(&self.physical, name)
    }

    fn supports(&self, feature: &Feature) -> bool {
        if let Some(is_set) = self.bit(feature.own(), self.api()) {
            return is_set;
        }
        // An aggregate may be asked for only if the instance's version has it too.
        let common_api = self.api().min(self.physical.queries.instance_api);
        if let Some(is_set) = self.bit(feature.aggregate(), common_api) {
            return is_set;
        }
        tied_extension(feature.name()).is_some_and(|name| self.lists_extension(name))
    }

    fn is_robust_after_bind(&self) -> bool {
        self.has_extension("VK_EXT_descriptor_indexing") && self.physical.is_robust_after_bind()
    }

    fn display(&self) -> Option<bool> {
        self.screens.drives_display(self)
    }

    fn has_failed(&self) -> bool {
        self.failure().is_some()
    }

    fn screen(&self) -> Screen {
        self.screens.screen_of(self)
    }

    fn is_boot_device(&self) -> bool {
        *self.boot.get_or_init(|| self.screens.is_boot_device(self))
    }
}

//! The calls to a driver about one device. Nothing here is remembered.
//!
//! Outputs start as zero, and zero means unknown: where the loader emulates a query, it leaves
//! chained structs untouched.

use ash::vk;

use super::queries::{Extended, Queries};
use crate::core::device::ids::{Node, Pci, Uuid};
use crate::core::device::names::DeviceType;
use crate::core::device::{Driver, Heap, Identity};
use crate::core::registry::{Api, BASE_FEATURES, Structure};
use crate::system::ffi::{OwnedStruct, fetch_all, fetch_some, text_of};

/// More than any driver lists, which saves the counting call: on older loaders it is quadratic.
pub const EXTENSIONS_GUESS: u32 = 384;

/// One physical device and the way to ask it.
pub(super) struct PhysicalDevice {
    pub queries: Queries,
    pub handle: vk::PhysicalDevice,
    extended: Option<Extended>,
}

const TYPES: [(DeviceType, vk::PhysicalDeviceType); 4] = [
    (DeviceType::Discrete, vk::PhysicalDeviceType::DISCRETE_GPU),
    (
        DeviceType::Integrated,
        vk::PhysicalDeviceType::INTEGRATED_GPU,
    ),
    (DeviceType::Virtual, vk::PhysicalDeviceType::VIRTUAL_GPU),
    (DeviceType::Cpu, vk::PhysicalDeviceType::CPU),
];

fn device_type(vulkans: vk::PhysicalDeviceType) -> DeviceType {
    let row = TYPES.iter().find(|(_, known)| *known == vulkans);
    row.map_or(DeviceType::Other, |(ours, _)| *ours)
}

pub fn vulkan_type(ours: DeviceType) -> vk::PhysicalDeviceType {
    let row = TYPES.iter().find(|(known, _)| *known == ours);
    row.map_or(vk::PhysicalDeviceType::OTHER, |(_, vulkans)| *vulkans)
}

/// A driver's count may be larger than the array.
pub fn heaps_of(memory: &vk::PhysicalDeviceMemoryProperties) -> Vec<Heap> {
    let heaps = memory
        .memory_heaps
        .iter()
        .take(memory.memory_heap_count as usize);
    let ours = |heap: &vk::MemoryHeap| Heap {
        size: heap.size,
        is_device_local: heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL),
    };
    heaps.map(ours).collect()
}

/// Without the IDs, which take an extended query.
fn basic_identity(properties: &vk::PhysicalDeviceProperties) -> Identity {
    Identity {
        name: text_of(&properties.device_name),
        device_type: device_type(properties.device_type),
        vendor_id: properties.vendor_id,
        device_id: properties.device_id,
        api_version: properties.api_version,
        driver_version: properties.driver_version,
        pipeline_cache_uuid: Uuid(properties.pipeline_cache_uuid),
        uuid: None,
        luid: None,
    }
}

impl PhysicalDevice {
    /// # Safety
    /// `handle` belongs to the instance of `queries`, and is valid whenever the result is used.
    pub unsafe fn identify(queries: &Queries, handle: vk::PhysicalDevice) -> (Self, Identity) {
        let mut properties = vk::PhysicalDeviceProperties::default();
        // SAFETY: the caller's promise.
        unsafe { (queries.properties)(handle, &mut properties) };
        let mut identity = basic_identity(&properties);
        let api = Api::from_packed(properties.api_version);
        let physical = Self {
            queries: *queries,
            handle,
            extended: queries.extended_for(api),
        };
        if queries.has_ids_for(api) {
            physical.add_ids(&mut identity);
        }
        (physical, identity)
    }

    fn add_ids(&self, identity: &mut Identity) {
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        self.fill(&mut ids);
        if ids.device_uuid != [0; vk::UUID_SIZE] {
            identity.uuid = Some(Uuid(ids.device_uuid));
        }
        if ids.device_luid_valid != vk::FALSE && ids.device_luid != [0; vk::LUID_SIZE] {
            identity.luid = Some(ids.device_luid);
        }
    }

    /// Fills a struct of properties, if the device can be asked for one.
    fn fill(&self, properties: &mut impl vk::ExtendsPhysicalDeviceProperties2) {
        let Some(extended) = self.extended else {
            return;
        };
        let mut head = vk::PhysicalDeviceProperties2::default().push_next(properties);
        // SAFETY: the promise made to `identify`; ash's lifetime keeps the chain alive.
        unsafe { (extended.properties)(self.handle, &mut head) };
    }

    pub fn driver(&self) -> Option<Driver> {
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        self.fill(&mut driver);
        let id = u32::try_from(driver.driver_id.as_raw()).ok()?;
        if id == 0 {
            return None;
        }
        Some(Driver {
            id,
            info: text_of(&driver.driver_info),
        })
    }

    pub fn pci(&self) -> Option<Pci> {
        // Zero is a valid address, so an impossible number shows whether the struct was filled in.
        const UNTOUCHED: u32 = u32::MAX;
        let mut pci = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default().pci_function(UNTOUCHED);
        self.fill(&mut pci);
        if pci.pci_function == UNTOUCHED {
            return None;
        }
        Some(Pci {
            domain: pci.pci_domain,
            bus: pci.pci_bus,
            device: pci.pci_device,
            function: pci.pci_function,
        })
    }

    pub fn nodes(&self) -> Vec<Node> {
        let mut drm = vk::PhysicalDeviceDrmPropertiesEXT::default();
        self.fill(&mut drm);
        let mut nodes = Vec::new();
        if drm.has_primary != vk::FALSE {
            nodes.push(Node {
                major: drm.primary_major,
                minor: drm.primary_minor,
            });
        }
        if drm.has_render != vk::FALSE {
            nodes.push(Node {
                major: drm.render_major,
                minor: drm.render_minor,
            });
        }
        nodes
    }

    pub fn is_robust_after_bind(&self) -> bool {
        let mut indexing = vk::PhysicalDeviceDescriptorIndexingProperties::default();
        self.fill(&mut indexing);
        indexing.robust_buffer_access_update_after_bind != vk::FALSE
    }

    /// The booleans of a feature struct.
    pub fn features(&self, structure: &Structure) -> Vec<vk::Bool32> {
        if structure.stype == BASE_FEATURES {
            return self.base_features().into();
        }
        let mut features = OwnedStruct::zeroed(structure.stype, structure.size());
        if let Some(extended) = self.extended {
            let mut head = vk::PhysicalDeviceFeatures2 {
                p_next: features.header().cast(),
                ..Default::default()
            };
            // SAFETY: the promise made to `identify`; the chained struct has its type's size and header.
            unsafe { (extended.features)(self.handle, &mut head) };
        }
        features.body().to_vec()
    }

    fn base_features(&self) -> [vk::Bool32; 55] {
        let mut features = vk::PhysicalDeviceFeatures::default();
        // SAFETY: the promise made to `identify`.
        unsafe { (self.queries.features)(self.handle, &mut features) };
        // SAFETY: the struct is 55 booleans.
        unsafe { std::mem::transmute::<vk::PhysicalDeviceFeatures, [vk::Bool32; 55]>(features) }
    }

    pub fn heaps(&self) -> Vec<Heap> {
        let mut memory = vk::PhysicalDeviceMemoryProperties::default();
        // SAFETY: the promise made to `identify`.
        unsafe { (self.queries.memory)(self.handle, &mut memory) };
        heaps_of(&memory)
    }

    pub fn max_allocation(&self) -> Option<u64> {
        let mut limits = vk::PhysicalDeviceMaintenance3Properties::default();
        self.fill(&mut limits);
        Some(limits.max_memory_allocation_size).filter(|size| *size > 0)
    }

    /// Only with a `limit` can the result be `INCOMPLETE`.
    pub fn extensions(&self, limit: Option<u32>) -> (Vec<vk::ExtensionProperties>, vk::Result) {
        // SAFETY: the promise made to `identify`; both fetchers pass a count and an array of that size.
        let call = |count: &mut u32, items| unsafe {
            (self.queries.extensions)(self.handle, std::ptr::null(), count, items)
        };
        if let Some(limit) = limit {
            return fetch_some(limit, call);
        }
        match fetch_all(EXTENSIONS_GUESS, call) {
            Ok(listed) => (listed, vk::Result::SUCCESS),
            Err(error) => (Vec::new(), error),
        }
    }
}

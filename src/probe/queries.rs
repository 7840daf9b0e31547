//! The physical-device queries, and which of them are legal on an instance.

use std::ffi::c_void;

use ash::vk;

use crate::device::Identity;
use crate::device::ids::Uuid;
use crate::device::names::DeviceType;
use crate::ffi::{command, fetch_all, fetch_some, text_of};
use crate::plan::InstanceTerms;
use crate::plan::instance::{EXTERNAL_MEMORY, PROPERTIES2};
use crate::registry::Api;

/// More than any driver lists, which saves the counting call: on older loaders it is quadratic.
pub const EXTENSIONS_GUESS: u32 = 384;

#[derive(Clone, Copy)]
struct Extended {
    properties: vk::PFN_vkGetPhysicalDeviceProperties2,
    features: vk::PFN_vkGetPhysicalDeviceFeatures2,
}

#[derive(Clone, Copy)]
pub struct Queries {
    pub(super) instance_api: Api,
    properties: vk::PFN_vkGetPhysicalDeviceProperties,
    features: vk::PFN_vkGetPhysicalDeviceFeatures,
    memory: vk::PFN_vkGetPhysicalDeviceMemoryProperties,
    extensions: vk::PFN_vkEnumerateDeviceExtensionProperties,
    core: Option<Extended>,
    khr: Option<Extended>,
    khr_has_ids: bool,
}

impl Queries {
    /// # Safety
    /// `instance` is valid for `lookup`, and was created on these `terms`.
    pub unsafe fn load(
        lookup: vk::PFN_vkGetInstanceProcAddr,
        instance: vk::Instance,
        terms: &InstanceTerms,
    ) -> Option<Self> {
        // SAFETY: each name is that of the field's type.
        unsafe {
            let extended = |legal: bool, properties, features| {
                legal.then_some(())?;
                Some(Extended {
                    properties: command(lookup, instance, properties)?,
                    features: command(lookup, instance, features)?,
                })
            };
            Some(Self {
                instance_api: terms.api,
                properties: command(lookup, instance, c"vkGetPhysicalDeviceProperties")?,
                features: command(lookup, instance, c"vkGetPhysicalDeviceFeatures")?,
                memory: command(lookup, instance, c"vkGetPhysicalDeviceMemoryProperties")?,
                extensions: command(lookup, instance, c"vkEnumerateDeviceExtensionProperties")?,
                core: extended(
                    terms.api >= Api(1, 1),
                    c"vkGetPhysicalDeviceProperties2",
                    c"vkGetPhysicalDeviceFeatures2",
                ),
                khr: extended(
                    terms.enables(PROPERTIES2),
                    c"vkGetPhysicalDeviceProperties2KHR",
                    c"vkGetPhysicalDeviceFeatures2KHR",
                ),
                khr_has_ids: terms.enables(EXTERNAL_MEMORY),
            })
        }
    }
}

/// One physical device and the way to ask it.
pub(super) struct Target {
    pub queries: Queries,
    pub handle: vk::PhysicalDevice,
    extended: Option<Extended>,
}

const TYPES: [(vk::PhysicalDeviceType, DeviceType); 4] = [
    (vk::PhysicalDeviceType::DISCRETE_GPU, DeviceType::Discrete),
    (
        vk::PhysicalDeviceType::INTEGRATED_GPU,
        DeviceType::Integrated,
    ),
    (vk::PhysicalDeviceType::VIRTUAL_GPU, DeviceType::Virtual),
    (vk::PhysicalDeviceType::CPU, DeviceType::Cpu),
];

// Outputs start as zero, and zero means unknown: where the loader emulates a query, it leaves
// chained structs untouched.
impl Target {
    /// # Safety
    /// `handle` belongs to the instance of `queries`, and is valid whenever the result is used.
    pub unsafe fn identify(queries: &Queries, handle: vk::PhysicalDevice) -> (Self, Identity) {
        let mut basics = vk::PhysicalDeviceProperties::default();
        // SAFETY: the caller's promise.
        unsafe { (queries.properties)(handle, &mut basics) };
        let is_modern = Api::from_packed(basics.api_version) >= Api(1, 1);
        let target = Self {
            queries: *queries,
            handle,
            extended: queries.core.filter(|_| is_modern).or(queries.khr),
        };
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        if is_modern || queries.khr_has_ids {
            target.properties(vk::PhysicalDeviceProperties2::default().push_next(&mut ids));
        }
        let device_type = TYPES.iter().find(|(known, _)| *known == basics.device_type);
        let identity = Identity {
            name: text_of(&basics.device_name),
            device_type: device_type.map_or(DeviceType::Other, |(_, ours)| *ours),
            vendor_id: basics.vendor_id,
            device_id: basics.device_id,
            api_version: basics.api_version,
            driver_version: basics.driver_version,
            pipeline_cache_uuid: Uuid(basics.pipeline_cache_uuid),
            uuid: Some(Uuid(ids.device_uuid)).filter(|uuid| *uuid != Uuid::default()),
            luid: Some(ids.device_luid)
                .filter(|luid| ids.device_luid_valid != 0 && *luid != [0; 8]),
        };
        (target, identity)
    }

    /// Fills the structs that are chained to `head`, if the device can be asked for them.
    pub fn properties(&self, mut head: vk::PhysicalDeviceProperties2<'_>) {
        if let Some(extended) = self.extended {
            // SAFETY: the promise made to `identify`; ash's lifetime keeps the chain alive.
            unsafe { (extended.properties)(self.handle, &mut head) };
        }
    }

    /// # Safety
    /// `features` points to a feature struct with its header set.
    pub unsafe fn chained_features(&self, features: *mut c_void) {
        if let Some(extended) = self.extended {
            let mut head = vk::PhysicalDeviceFeatures2 {
                p_next: features,
                ..Default::default()
            };
            // SAFETY: the caller's promise, and the one made to `identify`.
            unsafe { (extended.features)(self.handle, &mut head) };
        }
    }

    pub fn base_features(&self) -> [u32; 55] {
        let mut features = vk::PhysicalDeviceFeatures::default();
        // SAFETY: the promise made to `identify`; the struct is 55 booleans.
        unsafe {
            (self.queries.features)(self.handle, &mut features);
            std::mem::transmute::<vk::PhysicalDeviceFeatures, [u32; 55]>(features)
        }
    }

    pub fn memory(&self) -> u64 {
        let mut memory = vk::PhysicalDeviceMemoryProperties::default();
        // SAFETY: the promise made to `identify`.
        unsafe { (self.queries.memory)(self.handle, &mut memory) };
        let heaps = memory
            .memory_heaps
            .iter()
            .take(memory.memory_heap_count as usize);
        let local = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        local.fold(0, |sum, heap| sum.saturating_add(heap.size))
    }

    /// Only with a `limit` can the result be `INCOMPLETE`.
    pub fn extensions(&self, limit: Option<u32>) -> (Vec<vk::ExtensionProperties>, vk::Result) {
        // SAFETY: the promise made to `identify`; both fetchers pass a count and an array of that size.
        let call = |count: &mut u32, items| unsafe {
            (self.queries.extensions)(self.handle, std::ptr::null(), count, items)
        };
        match limit {
            Some(limit) => fetch_some(limit, call),
            None => match fetch_all(EXTENSIONS_GUESS, call) {
                Ok(listed) => (listed, vk::Result::SUCCESS),
                Err(error) => (Vec::new(), error),
            },
        }
    }
}

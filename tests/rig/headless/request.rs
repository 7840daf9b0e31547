//! Builds a `VkDeviceCreateInfo` of any shape, in read-only memory.

use std::ffi::c_void;
use std::ptr::null;

use ash::vk;
use serde::Deserialize;

use crate::platform;
use crate::session::{Session, c_string};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// The indices that are set in `pEnabledFeatures`; without it the pointer is null.
    base: Option<Vec<usize>>,
    /// Each struct's type, how many words follow its header, and which of them are 1.
    chain: Vec<(i32, usize, Vec<usize>)>,
    extensions: Vec<String>,
    /// Make one device of all the physical devices.
    group: bool,
}

const ARENA_BYTES: usize = 1 << 16;

struct Arena {
    start: *mut u8,
    used: usize,
}

impl Arena {
    unsafe fn new() -> Self {
        Self {
            start: platform::map(ARENA_BYTES),
            used: 0,
        }
    }

    /// Directly after what was put last, if that keeps it aligned.
    unsafe fn put<T: Copy>(&mut self, items: &[T]) -> *const T {
        let offset = self.used.next_multiple_of(align_of::<T>());
        self.used = offset + size_of_val(items);
        assert!(self.used <= ARENA_BYTES);
        let place = self.start.add(offset).cast::<T>();
        place.copy_from_nonoverlapping(items.as_ptr(), items.len());
        place
    }

    unsafe fn put_bits(&mut self, words: usize, set: &[usize]) -> *const u32 {
        self.put(
            &(0..words)
                .map(|index| u32::from(set.contains(&index)))
                .collect::<Vec<_>>(),
        )
    }
}

impl Request {
    pub unsafe fn create(
        &self,
        session: &Session,
        devices: &[vk::PhysicalDevice],
        index: usize,
    ) -> Result<vk::Device, vk::Result> {
        let mut arena = Arena::new();
        let mut head: *const c_void = null();
        for (stype, words, set) in self.chain.iter().rev() {
            let header = vk::BaseInStructure {
                s_type: vk::StructureType::from_raw(*stype),
                p_next: head.cast(),
                ..Default::default()
            };
            head = arena.put(&[header]).cast();
            arena.put_bits(*words, set);
        }
        // First in the chain, because the loader itself writes to the struct before this one.
        if self.group {
            head = arena
                .put(&[vk::DeviceGroupDeviceCreateInfo {
                    p_next: head,
                    ..Default::default()
                }
                .physical_devices(devices)])
                .cast();
        }
        let names: Vec<_> = self
            .extensions
            .iter()
            .map(|name| arena.put(c_string(name).as_bytes_with_nul()).cast())
            .collect();
        let queue = vk::DeviceQueueCreateInfo {
            queue_count: 1,
            p_queue_priorities: arena.put(&[1.0]),
            ..Default::default()
        };
        let info = vk::DeviceCreateInfo {
            p_next: head,
            queue_create_info_count: 1,
            p_queue_create_infos: arena.put(&[queue]),
            enabled_extension_count: names.len() as u32,
            pp_enabled_extension_names: arena.put(&names),
            p_enabled_features: self
                .base
                .as_ref()
                .map_or(null(), |set| arena.put_bits(55, set).cast()),
            ..Default::default()
        };
        let info = arena.put(&[info]);
        assert!(platform::make_read_only(arena.start, ARENA_BYTES));
        let (create, mut device) = (session.instance.fp_v1_0().create_device, vk::Device::null());
        let result = create(devices[index], info, session.raw_allocator(), &mut device);
        platform::unmap(arena.start, ARENA_BYTES);
        result.result_with_success(device)
    }
}

//! Creates instances and devices, and judges what is asked for.

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use ash::vk::{self, Handle};
use serde_json::json;

use crate::LOADER_MAGIC;
use crate::features::{FEATURES2, FUTURE, STRUCTS, chain, name_at};
use crate::machine::{Gpu, is_recording, machine, record};

/// A physical device: the loader's word, its index, and the instance's minor version.
pub struct Slot(UnsafeCell<[usize; 3]>);

impl Slot {
    pub fn as_ptr(&self) -> *const [usize; 3] {
        self.0.get()
    }
}

#[repr(C)]
pub struct Instance {
    loader_word: usize,
    pub slots: Vec<Slot>,
    /// As in Mesa, the GPUs are looked for once.
    pub opened: OnceLock<Option<Vec<u32>>>,
}

unsafe fn slot(handle: vk::PhysicalDevice) -> [usize; 3] {
    *(handle.as_raw() as *const [usize; 3])
}

/// Aborts on a device that was unplugged, as a real driver may.
pub unsafe fn gpu(handle: vk::PhysicalDevice) -> &'static Gpu {
    &machine().gpus()[slot(handle)[1]]
}

unsafe fn names<'a>(first: *const *const c_char, count: u32) -> Vec<&'a str> {
    (0..count as usize)
        .map(|index| CStr::from_ptr(*first.add(index)).to_str().unwrap())
        .collect()
}

unsafe fn record_call(
    event: &str,
    allocator: *const vk::AllocationCallbacks<'_>,
    mut details: serde_json::Value,
) {
    details["event"] = json!(event);
    details["allocator"] = json!(
        allocator
            .as_ref()
            .map(|callbacks| callbacks.p_user_data as usize)
    );
    record(details);
}

pub unsafe extern "system" fn instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Instance,
) -> vk::Result {
    let minor = (*info)
        .p_application_info
        .as_ref()
        .map_or(0, |application| {
            vk::api_version_minor(application.api_version)
        });
    let extensions = names(
        (*info).pp_enabled_extension_names,
        (*info).enabled_extension_count,
    );
    record_call("instance", allocator, json!({ "extensions": extensions }));
    if let Some(error) = machine().fault("vkCreateInstance", false) {
        return error;
    }
    let slots = (0..machine().slots())
        .map(|index| Slot(UnsafeCell::new([LOADER_MAGIC, index, minor as usize])))
        .collect();
    *out = vk::Instance::from_raw(Box::into_raw(Box::new(Instance {
        loader_word: LOADER_MAGIC,
        slots,
        opened: OnceLock::new(),
    })) as u64);
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn destroy_instance(
    instance: vk::Instance,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    record_call("destroy instance", allocator, json!({}));
    drop(Box::from_raw(instance.as_raw() as *mut Instance));
}

#[derive(Default)]
struct Request<'a> {
    /// Without the loader's own structs.
    chain: Vec<i32>,
    has_base_features: bool,
    features: Vec<&'static str>,
    extensions: Vec<&'a str>,
    future_words: Vec<u32>,
    members: Vec<&'static Gpu>,
}

impl Request<'_> {
    unsafe fn read(handle: vk::PhysicalDevice, info: &vk::DeviceCreateInfo<'_>) -> Self {
        let mut request = Self {
            has_base_features: !info.p_enabled_features.is_null(),
            extensions: names(
                info.pp_enabled_extension_names,
                info.enabled_extension_count,
            ),
            members: vec![gpu(handle)],
            ..Self::default()
        };
        if request.has_base_features {
            request.read_bits(FEATURES2, info.p_enabled_features.cast());
        }
        for (stype, node, body) in chain(info.p_next)
            .into_iter()
            .filter(|(stype, ..)| *stype != 48)
        {
            request.chain.push(stype);
            request.read_bits(stype, body);
            if stype == FUTURE {
                request.future_words = std::slice::from_raw_parts(body, 4).to_vec();
            } else if stype == vk::StructureType::DEVICE_GROUP_DEVICE_CREATE_INFO.as_raw() {
                let group = &*node.cast::<vk::DeviceGroupDeviceCreateInfo<'_>>();
                request.members = (0..group.physical_device_count as usize)
                    .map(|index| gpu(*group.p_physical_devices.add(index)))
                    .collect();
            }
        }
        request
    }

    unsafe fn read_bits(&mut self, stype: i32, body: *const u32) {
        let words = STRUCTS
            .iter()
            .find(|known| known.stype == stype)
            .map_or(0, |known| known.words);
        let set = (0..words).filter(|index| *body.add(*index) != 0);
        self.features.extend(
            set.map(|index| name_at(stype, index).unwrap_or("a feature that no device has")),
        );
    }

    /// Breaches of valid usage, at Vulkan 1.`minor`.
    fn violations(&self, minor: u32) -> Vec<String> {
        let enables = |name: &str| self.extensions.contains(&name);
        let mut broken = Vec::new();
        let mut rule = |holds: bool, what: String| broken.extend((!holds).then_some(what));
        rule(
            !(self.has_base_features && self.chain.contains(&FEATURES2)),
            "Features2 beside pEnabledFeatures".into(),
        );
        for known in STRUCTS
            .iter()
            .filter(|known| self.chain.contains(&known.stype))
        {
            rule(
                self.chain
                    .iter()
                    .filter(|stype| **stype == known.stype)
                    .count()
                    == 1,
                format!("{} twice", known.stype),
            );
            rule(
                !self.chain.contains(&known.absorbed_by),
                format!("{} beside its aggregate", known.stype),
            );
            rule(
                minor >= known.core || enables(known.extension),
                format!("{} without its extension", known.stype),
            );
        }
        for name in &self.extensions {
            rule(
                self.extensions
                    .iter()
                    .filter(|other| *other == name)
                    .count()
                    == 1,
                format!("{name} twice"),
            );
            rule(
                minor >= 1
                    || !name.ends_with("bit_storage")
                    || enables("VK_KHR_storage_buffer_storage_class"),
                format!("{name} without its dependency"),
            );
        }
        let needs_push_bit = enables("VK_KHR_push_descriptor") && self.chain.contains(&55);
        rule(
            !needs_push_bit || self.features.contains(&"pushDescriptor"),
            "VK_KHR_push_descriptor without its bit".into(),
        );
        broken
    }

    fn refusal(&self) -> Option<vk::Result> {
        self.members.iter().find_map(|gpu| {
            let is_refused = |name: &&str| gpu.refuses.iter().any(|refused| refused == name);
            let code = if self
                .extensions
                .iter()
                .any(|name| !gpu.lists(name) || is_refused(name))
            {
                vk::Result::ERROR_EXTENSION_NOT_PRESENT
            } else if self
                .features
                .iter()
                .any(|name| !gpu.supports(name) || is_refused(name))
            {
                vk::Result::ERROR_FEATURE_NOT_PRESENT
            } else {
                return None;
            };
            Some(gpu.refusal.map_or(code, vk::Result::from_raw))
        })
    }
}

pub unsafe extern "system" fn device(
    handle: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Device,
) -> vk::Result {
    crate::debug::say(c"a device\nwas created\x1b");
    let mut request = Request::read(handle, &*info);
    let refusal = machine()
        .fault("vkCreateDevice", false)
        .or_else(|| request.refusal());
    if is_recording() {
        for what in request.violations(gpu(handle).api[1].min(slot(handle)[2] as u32)) {
            record(json!({ "event": "violation", "what": what }));
        }
        request.features.sort_unstable();
        request.extensions.sort_unstable();
        let details = json!({
            "device": gpu(handle).label(),
            "chain": request.chain,
            "base": request.has_base_features,
            "features": request.features,
            "extensions": request.extensions,
            "future": request.future_words,
            "refused": refusal.is_some(),
        });
        record_call("device", allocator, details);
    }
    refusal.unwrap_or_else(|| {
        *out = vk::Device::from_raw(Box::into_raw(Box::new(LOADER_MAGIC)) as u64);
        vk::Result::SUCCESS
    })
}

pub unsafe extern "system" fn destroy_device(
    device: vk::Device,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    record_call("destroy device", allocator, json!({}));
    drop(Box::from_raw(device.as_raw() as *mut usize));
}

/// The device doubles as its one queue. The validation layer asks for it.
pub unsafe extern "system" fn queue(device: vk::Device, _: u32, _: u32, out: *mut vk::Queue) {
    *out = vk::Queue::from_raw(device.as_raw());
}

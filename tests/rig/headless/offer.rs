//! What a physical device offers, by every query, and a device with all of it.

use std::ptr::{null, null_mut};

use ash::vk;
use serde_json::{Value, json};

use crate::look::with_each_length;
use crate::session::{Session, c_string};

/// A feature struct's type, its number of booleans, and the sets of extensions that each provide it.
pub type Wanted = (i32, usize, Vec<Vec<String>>);

const HEADER_WORDS: usize = size_of::<vk::BaseOutStructure<'_>>() / 4;
/// These may not be enabled beside their successors.
const SUPERSEDED: [&str; 2] = [
    "VK_EXT_buffer_device_address",
    "VK_AMD_negative_viewport_height",
];

struct Chain(Vec<(i32, usize, Vec<u64>)>);

impl Chain {
    unsafe fn new(structs: impl Iterator<Item = (i32, usize)>) -> Self {
        let mut chain = Self(
            structs
                .map(|(stype, words)| (stype, words, vec![0; HEADER_WORDS + words]))
                .collect(),
        );
        let mut next = null_mut();
        for (stype, _, memory) in chain.0.iter_mut().rev() {
            let header = memory.as_mut_ptr().cast::<vk::BaseOutStructure<'_>>();
            ((*header).s_type, (*header).p_next) = (vk::StructureType::from_raw(*stype), next);
            next = header;
        }
        chain
    }

    fn head<T>(&mut self) -> *mut T {
        self.0[0].2.as_mut_ptr().cast()
    }

    /// By type, the indices that are set.
    unsafe fn report(&self) -> Value {
        let body = |memory: &[u64], words| {
            set_bits(memory.as_ptr().cast::<u32>().add(HEADER_WORDS), words)
        };
        Value::Object(
            self.0
                .iter()
                .map(|(stype, words, memory)| (stype.to_string(), body(memory, *words)))
                .collect(),
        )
    }
}

unsafe fn set_bits(first: *const u32, words: usize) -> Value {
    (0..words).filter(|index| *first.add(*index) != 0).collect()
}

fn names(listed: &[vk::ExtensionProperties]) -> Vec<String> {
    listed
        .iter()
        .map(|it| {
            it.extension_name_as_c_str()
                .unwrap()
                .to_string_lossy()
                .into_owned()
        })
        .collect()
}

unsafe fn query(
    wanted: &[Wanted],
    extensions: &[String],
    device: vk::PhysicalDevice,
    call: vk::PFN_vkGetPhysicalDeviceFeatures2,
) -> Chain {
    let is_provided = |sets: &[Vec<String>]| {
        sets.iter()
            .any(|set| set.iter().all(|name| extensions.contains(name)))
    };
    let provided = wanted
        .iter()
        .filter(|(.., sets)| is_provided(sets))
        .map(|(stype, words, _)| (*stype, *words));
    let mut chain = Chain::new(
        [(vk::StructureType::PHYSICAL_DEVICE_FEATURES_2.as_raw(), 55)]
            .into_iter()
            .chain(provided),
    );
    call(device, chain.head());
    chain
}

/// The instance must have VK_KHR_get_physical_device_properties2.
pub unsafe fn offer(
    entry: &ash::Entry,
    session: &Session,
    device: vk::PhysicalDevice,
    wanted: &[Wanted],
) -> Value {
    let instance = &session.instance;
    let list = |layer| {
        let call = instance.fp_v1_0().enumerate_device_extension_properties;
        names(&with_each_length(
            Default::default(),
            |it: &vk::ExtensionProperties| it.extension_name,
            |count, out| call(device, layer, count, out),
        ))
    };
    let alias = ash::khr::get_physical_device_properties2::Instance::new(entry, instance)
        .fp()
        .get_physical_device_features2_khr;
    let extensions = list(null());
    assert_eq!(extensions, list(c"".as_ptr()));
    let base = instance.get_physical_device_features(device);
    json!({
        "base": set_bits((&raw const base).cast(), 55),
        "core": query(wanted, &extensions, device, instance.fp_v1_1().get_physical_device_features2).report(),
        "alias": query(wanted, &extensions, device, alias).report(),
        "extensions": extensions,
    })
}

/// A program of Vulkan 1.0 has no `core`.
pub unsafe fn glance(
    session: &Session,
    device: vk::PhysicalDevice,
    wanted: &[Wanted],
    api: Option<u32>,
) -> Result<Value, vk::Result> {
    let instance = &session.instance;
    let extensions = names(&instance.enumerate_device_extension_properties(device)?);
    let base = instance.get_physical_device_features(device);
    let mut offer =
        json!({ "base": set_bits((&raw const base).cast(), 55), "extensions": extensions });
    if api >= Some(1) {
        let call = instance.fp_v1_1().get_physical_device_features2;
        offer["core"] = query(wanted, &extensions, device, call).report();
    }
    Ok(offer)
}

/// Makes a device with every extension and feature on offer, and reports them.
pub unsafe fn take_all(
    session: &Session,
    device: vk::PhysicalDevice,
    wanted: &[Wanted],
) -> Result<Value, vk::Result> {
    let instance = &session.instance;
    let offered = names(&instance.enumerate_device_extension_properties(device)?);
    let extensions: Vec<String> = offered
        .iter()
        .filter(|name| !SUPERSEDED.contains(&name.as_str()))
        .cloned()
        .collect();
    let mut chain = query(
        wanted,
        &extensions,
        device,
        instance.fp_v1_1().get_physical_device_features2,
    );
    let texts: Vec<_> = extensions.iter().map(|name| c_string(name)).collect();
    let pointers: Vec<_> = texts.iter().map(|name| name.as_ptr()).collect();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo {
        p_next: chain.head::<std::ffi::c_void>(),
        ..Default::default()
    };
    let info = info
        .queue_create_infos(&queues)
        .enabled_extension_names(&pointers);
    instance
        .create_device(device, &info, None)?
        .destroy_device(None);
    Ok(json!({ "extensions": offered, "core": chain.report() }))
}

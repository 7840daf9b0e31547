//! Enumeration and the physical-device queries.

use std::ffi::c_char;

use ash::vk::{self, Handle};

use crate::create::{Instance, gpu};
use crate::features::{FEATURES2, STRUCTS, chain, name_at};
use crate::machine::{Gpu, extension, fill, machine, record};

pub fn log_query(gpu: &Gpu, what: &str) {
    if machine().logs_queries {
        record(serde_json::json!({ "event": "query", "what": format!("{}: {what}", gpu.label()) }));
    }
}

/// The two-call protocol, and the faults that the fixture asks for.
unsafe fn list<T, Out>(
    call: &str,
    items: &[T],
    count: *mut u32,
    out: *mut Out,
    write: impl Fn(&T, *mut Out),
) -> vk::Result {
    if let Some(error) = machine().fault(call, out.is_null()) {
        *count = 0;
        return error;
    }
    if out.is_null() {
        let misses_one = call != "static" && items.len() > 1 && machine().undercounts_now();
        *count = items.len() as u32 - u32::from(misses_one);
        return vk::Result::SUCCESS;
    }
    *count = (*count).min(items.len() as u32);
    items
        .iter()
        .take(*count as usize)
        .enumerate()
        .for_each(|(index, item)| write(item, out.add(index)));
    if (*count as usize) < items.len() {
        vk::Result::INCOMPLETE
    } else {
        vk::Result::SUCCESS
    }
}

unsafe fn copy<T: Copy>(call: &str, items: &[T], count: *mut u32, out: *mut T) -> vk::Result {
    list(call, items, count, out, |item, slot| slot.write(*item))
}

pub unsafe extern "system" fn instance_extensions(
    _: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let names = [
        "VK_KHR_get_physical_device_properties2",
        "VK_KHR_external_memory_capabilities",
        "VK_KHR_device_group_creation",
        "VK_EXT_debug_utils",
        "VK_EXT_debug_report",
        "VK_KHR_surface",
        crate::platform::WINDOW_SURFACE,
    ];
    let is_missing = |name: &&str| machine().missing.iter().any(|missing| missing == name);
    copy(
        "static",
        &names
            .into_iter()
            .filter(|name| !is_missing(name))
            .map(extension)
            .collect::<Vec<_>>(),
        count,
        out,
    )
}

unsafe fn handles(instance: vk::Instance) -> Vec<vk::PhysicalDevice> {
    let instance = &*(instance.as_raw() as *const Instance);
    let opened = instance.opened.get_or_init(crate::nodes::open_all);
    let is_found = |gpu: &Gpu| {
        let is_among = |buses: &Vec<u32>| gpu.bus.is_some_and(|bus| buses.contains(&bus));
        opened.as_ref().is_none_or(is_among)
    };
    instance
        .slots
        .iter()
        .zip(machine().gpus())
        .filter(|(_, gpu)| is_found(gpu))
        .map(|(slot, _)| vk::PhysicalDevice::from_raw(slot.as_ptr() as u64))
        .collect()
}

pub unsafe extern "system" fn devices(
    instance: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDevice,
) -> vk::Result {
    let trigger = machine().crash_if_set.as_ref().and_then(std::env::var_os);
    if machine().crash || trigger.is_some() {
        std::process::abort();
    }
    if machine().hang {
        hang();
    }
    copy("vkEnumeratePhysicalDevices", &handles(instance), count, out)
}

pub unsafe extern "system" fn groups(
    instance: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceGroupProperties<'_>,
) -> vk::Result {
    let mut groups: Vec<Vec<vk::PhysicalDevice>> = Vec::new();
    for handle in handles(instance) {
        match groups.iter_mut().find(|members| {
            gpu(handle).group.is_some() && gpu(members[0]).group == gpu(handle).group
        }) {
            Some(members) => members.push(handle),
            None => groups.push(vec![handle]),
        }
    }
    list(
        "vkEnumeratePhysicalDeviceGroups",
        &groups,
        count,
        out,
        |members, slot| {
            let slot = &mut *slot;
            slot.physical_device_count = members.len() as u32;
            slot.physical_devices[..members.len()].copy_from_slice(members);
            slot.subset_allocation = (members.len() > 1).into();
        },
    )
}

pub unsafe extern "system" fn device_extensions(
    handle: vk::PhysicalDevice,
    _: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    if crate::machine::is_recording() {
        record(serde_json::json!({ "event": "extensions" }));
    }
    log_query(gpu(handle), "extensions");
    if let Some(error) = gpu(handle).extensions_error {
        return vk::Result::from_raw(error);
    }
    copy(
        "vkEnumerateDeviceExtensionProperties",
        &gpu(handle).extensions,
        count,
        out,
    )
}

pub unsafe extern "system" fn properties(
    handle: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties,
) {
    let gpu = gpu(handle);
    log_query(gpu, "properties");
    let types = ["other", "integrated", "discrete", "virtual", "cpu"];
    let mut properties = vk::PhysicalDeviceProperties {
        api_version: vk::make_api_version(0, gpu.api[0], gpu.api[1], gpu.api[2]),
        driver_version: gpu.driver.1,
        vendor_id: gpu.id[0],
        device_id: gpu.id[1],
        device_type: vk::PhysicalDeviceType::from_raw(
            types.iter().position(|name| *name == gpu.r#type).unwrap() as i32,
        ),
        ..Default::default()
    };
    properties.limits.max_storage_buffer_range = u32::MAX;
    properties.limits.max_uniform_buffer_range = 3 << 29;
    fill(
        &mut properties.device_name,
        if gpu.name_bytes.is_empty() {
            gpu.name.as_bytes()
        } else {
            &gpu.name_bytes
        },
    );
    properties
        .pipeline_cache_uuid
        .iter_mut()
        .zip(gpu.label().bytes())
        .for_each(|(slot, byte)| *slot = byte);
    out.write(properties);
}

/// As a real driver does, it skips a struct that it does not know. Asking for one is recorded.
pub fn knows(gpu: &Gpu, core: u32, extension: &str) -> bool {
    let is_known = gpu.api[1] >= core || gpu.lists(extension);
    if !is_known {
        record(
            serde_json::json!({ "event": "violation", "what": format!("queried the struct of {extension}, core in 1.{core}") }),
        );
    }
    is_known
}

pub unsafe extern "system" fn properties2(
    handle: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties2<'_>,
) {
    let gpu = gpu(handle);
    properties(handle, &raw mut (*out).properties);
    for (stype, node, _) in chain((*out).p_next) {
        match vk::StructureType::from_raw(stype) {
            vk::StructureType::PHYSICAL_DEVICE_ID_PROPERTIES => {
                log_query(gpu, "IDs");
                let ids = &mut *node.cast::<vk::PhysicalDeviceIDProperties<'_>>();
                let by_place = gpu
                    .bus
                    .map_or(gpu.id[1] as u8 | 0x80, |bus| (bus as u8).wrapping_add(0xa0));
                ids.device_uuid = [gpu.uuid.unwrap_or(by_place); 16];
                ids.device_uuid[15] ^= (gpu.bus.unwrap_or(0) >> 8) as u8;
                (ids.device_luid_valid, ids.device_luid) =
                    (gpu.luid.is_some().into(), [gpu.luid.unwrap_or(0); 8]);
            }
            vk::StructureType::PHYSICAL_DEVICE_DRIVER_PROPERTIES
                if knows(gpu, 2, "VK_KHR_driver_properties") =>
            {
                log_query(gpu, "driver");
                let driver = &mut *node.cast::<vk::PhysicalDeviceDriverProperties<'_>>();
                driver.driver_id = vk::DriverId::from_raw(gpu.driver.0);
                fill(&mut driver.driver_name, b"simulated");
                fill(&mut driver.driver_info, gpu.driver.2.as_bytes());
            }
            vk::StructureType::PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT
                if gpu.bus.is_some() || knows(gpu, 99, "VK_EXT_pci_bus_info") =>
            {
                log_query(gpu, "address");
                let pci = &mut *node.cast::<vk::PhysicalDevicePCIBusInfoPropertiesEXT<'_>>();
                (
                    pci.pci_domain,
                    pci.pci_bus,
                    pci.pci_device,
                    pci.pci_function,
                ) = (0, gpu.bus.unwrap(), 0, 0);
            }
            vk::StructureType::PHYSICAL_DEVICE_DRM_PROPERTIES_EXT
                if knows(gpu, 99, "VK_EXT_physical_device_drm") =>
            {
                log_query(gpu, "nodes");
                let drm = &mut *node.cast::<vk::PhysicalDeviceDrmPropertiesEXT<'_>>();
                (drm.has_primary, drm.primary_major, drm.primary_minor) =
                    (vk::TRUE, 226, gpu.card.unwrap());
                (drm.has_render, drm.render_major, drm.render_minor) =
                    (vk::TRUE, 226, 128 + gpu.card.unwrap());
            }
            other => crate::memory::write_limit(gpu, other, node),
        }
    }
}

unsafe fn write_features(gpu: &Gpu, stype: i32, body: *mut u32) {
    log_query(gpu, "features");
    if let Some(known) = STRUCTS
        .iter()
        .find(|known| known.stype == stype && knows(gpu, known.core, known.extension))
    {
        (0..known.words).for_each(|index| {
            body.add(index).write(
                name_at(stype, index)
                    .is_some_and(|name| gpu.supports(name))
                    .into(),
            )
        });
    }
}

pub unsafe extern "system" fn features(
    handle: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures,
) {
    write_features(gpu(handle), FEATURES2, out.cast());
}

pub unsafe extern "system" fn features2(
    handle: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures2<'_>,
) {
    for (stype, _, body) in chain(out.cast()) {
        write_features(gpu(handle), stype, body);
    }
}

pub unsafe extern "system" fn queue_families(
    _: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    let family = vk::QueueFamilyProperties {
        queue_flags: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE,
        queue_count: 1,
        ..Default::default()
    };
    let _ = copy("static", &[family], count, out);
}

pub unsafe extern "system" fn tools(
    _: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceToolProperties<'_>,
) -> vk::Result {
    list("static", &["simulator"], count, out, |name, slot| {
        fill(&mut (*slot).name, name.as_bytes())
    })
}

pub unsafe extern "system" fn format(
    _: vk::PhysicalDevice,
    _: vk::Format,
    out: *mut vk::FormatProperties,
) {
    out.write(vk::FormatProperties::default());
}

pub unsafe extern "system" fn image_format() -> vk::Result {
    vk::Result::ERROR_FORMAT_NOT_SUPPORTED
}

/// If the process has a time limit, that is cut to a second, so that no test waits for it.
fn hang() -> ! {
    #[cfg(unix)]
    // SAFETY: alarm has no conditions.
    unsafe {
        libc::alarm(libc::alarm(0).min(1));
    }
    loop {
        std::thread::park();
    }
}

//! vkCreateDevice and vkDestroyDevice.

use std::time::SystemTime;

use ash::vk;

use super::abi::{Cursor, walk};
use super::chain::{Rebuilt, read_request, rebuild};
use super::guard::guarded;
use super::neighbours::Neighbour;
use super::next::NextDevice;
use super::physical::mask_of;
use super::setup::Setup;
use super::state::{DEVICES, INSTANCES, Instance};
use crate::device::Device;
use crate::ffi::{command, slice_at};
use crate::log::Log;
use crate::plan::{Additions, plan};
use crate::platform;
use crate::policy::{Key, LogLevel};
use crate::probe::{Probed, Queries};
use crate::text::file_name;
use crate::text::joined;

/// Drivers refuse a feature with several codes, so every other error earns the retry.
const NOT_A_REFUSAL: [vk::Result; 4] = [
    vk::Result::SUCCESS,
    vk::Result::ERROR_OUT_OF_HOST_MEMORY,
    vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
    vk::Result::ERROR_DEVICE_LOST,
];

/// The physical devices behind the new device.
///
/// # Safety
/// `info` is valid.
unsafe fn member_handles(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
) -> Vec<vk::PhysicalDevice> {
    // SAFETY: the caller's promise; the loader has unwrapped the group's handles to our level.
    let group = unsafe {
        let node = walk(info.p_next)
            .find(|(stype, _)| *stype == vk::StructureType::DEVICE_GROUP_DEVICE_CREATE_INFO);
        let group = node.map(|(_, node)| &*node.cast::<vk::DeviceGroupDeviceCreateInfo<'_>>());
        group.map_or(&[][..], |group| {
            slice_at(group.p_physical_devices, group.physical_device_count)
        })
    };
    std::iter::once(physical)
        .chain(group.iter().copied().filter(|member| *member != physical))
        .collect()
}

/// A copy of the request with our additions; `None` if there are none.
///
/// # Safety
/// `physical` and `info` are valid, and `info` outlives the result.
unsafe fn improve<'a>(
    instance: &Instance,
    (setup, queries): (&Setup, &Queries),
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'a>,
) -> Option<(Rebuilt<'a>, Additions)> {
    // SAFETY: the caller's promise.
    let (handles, request) = unsafe { (member_handles(physical, info), read_request(info)) };
    let snapshot = instance.snapshot.lock().take();
    // The facts from the enumeration save listing a device's extensions again.
    let known = snapshot
        .as_ref()
        .and_then(|snapshot| snapshot.find(physical));
    // SAFETY: the handles of a valid request are current.
    let known = known.filter(|(device, _)| handles.len() == 1 && unsafe { device.is_current() });
    let fresh: Vec<Probed>;
    let members = match known {
        Some((device, _)) => std::slice::from_ref(device),
        None => {
            // SAFETY: as above, and they are used only in this call.
            fresh = handles
                .iter()
                .map(|handle| unsafe { Probed::new(queries, *handle) })
                .collect();
            &fresh
        }
    };
    let (log, name) = (&setup.log, members[0].name());
    if let Some(rule) = known.and_then(|(_, verdict)| verdict.last_resort.as_ref()) {
        log.warn(format_args!(
            "running on {name} despite {rule}, as nothing else is left; `vkpick doctor` may say why"
        ));
    }
    let is_ordered_by_flag =
        setup.policy.is_set_by_flag(Key::Prefer) || setup.policy.is_set_by_flag(Key::Order);
    if let (true, Some(snapshot), Some((device, _))) = (is_ordered_by_flag, &snapshot, known)
        && let Some(first) = snapshot.passed_over_for(device)
    {
        log.warn(format_args!(
            "the program took {name}, although {} came first; add --insist to hide it",
            first.name()
        ));
    }
    // SAFETY: as above.
    let masks: Vec<_> = handles
        .iter()
        .map(|handle| unsafe { mask_of(instance, *handle) })
        .collect();
    let plan = plan(
        &setup.policy,
        &setup.terms,
        members,
        &masks.iter().map(|mask| &**mask).collect::<Vec<_>>(),
        &request,
    );
    plan.skipped
        .iter()
        .for_each(|(what, why)| log.info(format_args!("skipped {what} on {name}: {why}")));
    // After a failed query, a quirk that should have matched may not have.
    let is_sound = members.iter().all(|member| member.failure().is_none());
    *instance.snapshot.lock() = snapshot;
    if plan.additions.is_empty() || !is_sound {
        return None;
    }
    // SAFETY: the caller's promise.
    unsafe { rebuild(info, &request, &plan.additions) }.zip(Some(plan.additions))
}

/// Whether the program asks for a masked feature. The loader has checked its extensions already.
///
/// # Safety
/// `physical` and `info` are valid.
unsafe fn is_forbidden(
    instance: &Instance,
    log: &Log,
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
) -> bool {
    // SAFETY: the caller's promise.
    let (request, masks) = unsafe {
        (
            read_request(info),
            member_handles(physical, info)
                .into_iter()
                .map(|member| mask_of(instance, member))
                .collect::<Vec<_>>(),
        )
    };
    let removal = masks.iter().find_map(|mask| mask.forbids(&request));
    removal
        .inspect(|removal| {
            log.error(format_args!(
                "the program asks for a masked feature: {removal}"
            ))
        })
        .is_some()
}

fn report(
    Setup {
        log, validation, ..
    }: &Setup,
    additions: &Additions,
    refusal: Option<vk::Result>,
) {
    let names = joined(additions.names(), ", ");
    match refusal {
        Some(error) => log.warn(format_args!(
            "the driver refused {names} (VkResult {}); the device has only what the program asked for",
            error.as_raw()
        )),
        None => log.info(format_args!("enabled {names}")),
    }
    if refusal.is_none()
        && matches!(validation, Neighbour::Below(_))
        && !additions.features.is_empty()
    {
        log.warn(format_args!(
            "features were added above the validation layer, so it cannot tell if the program forgot one; \
             to test that, set VKPICK_FEATURES to nothing"
        ));
    }
}

fn record(log: &Log, device: &Probed) {
    let program = platform::executables().pop().unwrap_or_default();
    log.info(format_args!(
        "{}: process {} ({}) made a device on {}, PCI address {}",
        humantime::format_rfc3339_seconds(SystemTime::now()),
        std::process::id(),
        file_name(&program),
        device.name(),
        device
            .pci()
            .map_or("unknown".to_owned(), |address| address.to_string()),
    ));
}

pub unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Device,
) -> vk::Result {
    // SAFETY: Vulkan's contract and the loader's. The link is advanced before its node is copied.
    let below = unsafe {
        INSTANCES.get(physical).and_then(|instance| {
            let (cursor, link) =
                Cursor::advance((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO)?;
            let create = command::<vk::PFN_vkCreateDevice>(
                link.get_instance_proc_addr?,
                instance.handle,
                c"vkCreateDevice",
            )?;
            Some((instance, cursor, create, link.get_device_proc_addr?))
        })
    };
    let Some((instance, cursor, create_below, lookup)) = below else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    if let Some((
        Setup {
            log,
            has_masks: true,
            ..
        },
        _,
    )) = instance.active()
    {
        // SAFETY: Vulkan's contract.
        if guarded(log, "mask", || unsafe {
            is_forbidden(&instance, log, physical, &*info)
        }) == Some(true)
        {
            return vk::Result::ERROR_FEATURE_NOT_PRESENT;
        }
    }
    let improved = instance.active().and_then(|active| {
        // SAFETY: Vulkan's contract.
        Some((
            active.0,
            guarded(&active.0.log, "plan", || unsafe {
                improve(&instance, active, physical, &*info)
            })??,
        ))
    });

    // SAFETY: Vulkan's contract. `out` carries loader data inward, so the retry needs it as it came.
    unsafe {
        let inward = *out;
        let mut result = create_below(
            physical,
            improved
                .as_ref()
                .map_or(info, |(_, (rebuilt, _))| &rebuilt.info),
            allocator,
            out,
        );
        if let Some((setup, (_, additions))) = &improved {
            // If `out` changed, a lower layer failed after the driver said yes, and may have freed that data.
            let refusal =
                Some(result).filter(|result| !NOT_A_REFUSAL.contains(result) && *out == inward);
            if refusal.is_some() {
                cursor.rewind();
                result = create_below(physical, info, allocator, out);
            }
            if result == vk::Result::SUCCESS {
                guarded(&setup.log, "report", || report(setup, additions, refusal));
            }
        }
        if result == vk::Result::SUCCESS {
            DEVICES.insert(*out, NextDevice::load(lookup, *out));
            if let Some((setup, queries)) = instance
                .watching()
                .filter(|(setup, _)| setup.log.shows(LogLevel::Info))
            {
                guarded(&setup.log, "record", || {
                    record(&setup.log, &Probed::new(queries, physical))
                });
            }
        }
        result
    }
}

pub unsafe extern "system" fn destroy(
    handle: vk::Device,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: Vulkan's contract. The entry goes first, because its key may be reused at once.
    unsafe {
        if let Some(destroy_below) = DEVICES.remove(handle).and_then(|next| next.destroy) {
            destroy_below(handle, allocator);
        }
    }
}

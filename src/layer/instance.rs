//! vkCreateInstance and vkDestroyInstance.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use super::abi::Cursor;
use super::chain::Names;
use super::debug::Listener;
use super::guard::guarded;
use super::next::{Next, NextQueries};
use super::setup::{Neighbour, prepare};
use super::state::{INSTANCES, Instance};
use crate::ffi::command;
use crate::log::Log;
use crate::probe::Queries;

pub unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let mut info = unsafe { *info };
    // SAFETY: the loader's contract. Of a null instance, only this one command may be asked.
    let below = unsafe {
        Cursor::advance(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO).and_then(
            |(_, link)| {
                let lookup = link.get_instance_proc_addr?;
                Some((
                    link,
                    lookup,
                    command::<vk::PFN_vkCreateInstance>(
                        lookup,
                        vk::Instance::null(),
                        c"vkCreateInstance",
                    )?,
                ))
            },
        )
    };
    let Some((link, lookup, create_below)) = below else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };

    // SAFETY: Vulkan's contract.
    let setup = guarded(&Log::default(), "policy", || unsafe {
        prepare(&info, link)
    })
    .flatten();
    let added = setup
        .as_ref()
        .map_or(&[][..], |setup| &setup.added_extensions);
    // SAFETY: Vulkan's contract.
    let names = unsafe {
        Names::extended(
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
            added,
        )
    };
    info.pp_enabled_extension_names = names.as_ptr();
    info.enabled_extension_count = names.count();
    // Chained here, it also hears what is said while the instance is created and destroyed.
    let mut listener = setup
        .as_ref()
        .and_then(|setup| Listener::new(setup.policy.debug, &setup.log));
    if let Some(listener) = &mut listener {
        info.p_next = listener.chain_before(info.p_next);
    }

    // SAFETY: a valid request with valid additions. `out` carries loader data inward, so it is the caller's.
    let result = unsafe { create_below(&info, allocator, out) };
    if result != vk::Result::SUCCESS {
        return result;
    }
    // SAFETY: `out` now holds a live instance, and each name is that of its field's type.
    unsafe {
        let handle = *out;
        // Only then: a layer in between would be handed devices that it has never seen.
        let is_mesa_next = setup
            .as_ref()
            .is_some_and(|setup| setup.mesa == Neighbour::Below(0));
        let past_mesa = link.lower_layers().nth(1).filter(|_| is_mesa_next);
        let next = Next {
            lookup,
            destroy: command(lookup, handle, c"vkDestroyInstance"),
            devices: command(lookup, handle, c"vkEnumeratePhysicalDevices"),
            devices_past_mesa: past_mesa
                .and_then(|it| command(it, handle, c"vkEnumeratePhysicalDevices")),
            groups: [
                c"vkEnumeratePhysicalDeviceGroups",
                c"vkEnumeratePhysicalDeviceGroupsKHR",
            ]
            .map(|name| command(lookup, handle, name)),
            tools: [
                c"vkGetPhysicalDeviceToolProperties",
                c"vkGetPhysicalDeviceToolPropertiesEXT",
            ]
            .map(|name| command(lookup, handle, name)),
            queries: setup
                .as_ref()
                .filter(|setup| setup.has_masks)
                .map(|_| NextQueries::load(lookup, handle))
                .unwrap_or_default(),
        };
        let queries = setup
            .as_ref()
            .and_then(|setup| Queries::load(lookup, handle, &setup.terms));
        let messenger = listener.and_then(|listener| listener.attach(lookup, handle, allocator));
        INSTANCES.insert(
            handle,
            Arc::new(Instance {
                handle,
                next,
                setup,
                queries,
                messenger,
                masks: Default::default(),
                snapshot: Mutex::new(None),
            }),
        );
    }
    result
}

pub unsafe extern "system" fn destroy(
    handle: vk::Instance,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: Vulkan's contract. The entry goes first, because its key may be reused at once.
    unsafe {
        let Some(instance) = INSTANCES.remove(handle) else {
            return;
        };
        if let Some(messenger) = &instance.messenger {
            messenger.detach(handle, allocator);
        }
        if let Some(destroy_below) = instance.next.destroy {
            destroy_below(handle, allocator);
        }
    }
}

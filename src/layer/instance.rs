//! vkCreateInstance and vkDestroyInstance.
//!
//! Creating an instance takes three steps: read the policy, call down with our additions, and
//! remember the instance for the other hooks.
//!
//! Say that a Vulkan 1.0 program has `debug = "utils"`. A copy of its request goes down with
//! VK_EXT_debug_utils, the extensions that we need to ask about devices, and our listener in front of
//! its chain. Once that succeeds we look up the next layer's commands, and attach a messenger.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use super::abi::{Cursor, LayerLink};
use super::chain::Names;
use super::debug::Listener;
use super::guard::guarded;
use super::masks::Masks;
use super::neighbours::Neighbour;
use super::next::{Changeable, NextInstance};
use super::setup::{Setup, prepare};
use super::skip::{cards, loss};
use super::state::{INSTANCES, Instance};
use crate::system::ffi::command;
use crate::system::log::Log;
use crate::system::probe::Queries;

/// The way to the next layer, while an instance is created.
struct InstanceLink<'a> {
    link: &'a LayerLink,
    lookup: vk::PFN_vkGetInstanceProcAddr,
    create: vk::PFN_vkCreateInstance,
}

impl InstanceLink<'_> {
    /// # Safety
    /// `info` is what the loader passed to this call, and the result is used only during it.
    unsafe fn find(info: &vk::InstanceCreateInfo<'_>) -> Option<Self> {
        let node_type = vk::StructureType::LOADER_INSTANCE_CREATE_INFO;
        // SAFETY: the caller's promise.
        let (_, link) = unsafe { Cursor::advance(info.p_next, node_type) }?;
        let lookup = link.get_instance_proc_addr?;
        // SAFETY: the loader's contract. This is the one command that may be asked of a null instance.
        let create = unsafe { command(lookup, vk::Instance::null(), c"vkCreateInstance") }?;
        Some(Self {
            link,
            lookup,
            create,
        })
    }

    /// # Safety
    /// `handle` is the instance that `create` has just made.
    unsafe fn commands(&self, handle: vk::Instance, setup: Option<&Setup>) -> NextInstance {
        // SAFETY: the caller's promise.
        let mut next = unsafe { NextInstance::load(self.lookup, handle) };
        let Some(setup) = setup else {
            return next;
        };
        // Mesa's layer must come right after ours. One in between would be handed devices that it has
        // never seen.
        if setup.mesa == Neighbour::Below(0)
            && let Some(past_mesa) = self.link.lower_layers().nth(1)
        {
            // SAFETY: that layer took part in making the instance, and the name is that of the type.
            next.devices_past_mesa =
                unsafe { command(past_mesa, handle, c"vkEnumeratePhysicalDevices") };
        }
        if setup.changes_answers() {
            // SAFETY: the caller's promise.
            next.changeable = unsafe { Changeable::load(self.lookup, handle) };
        }
        next
    }
}

pub unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let mut info = unsafe { *info };
    // SAFETY: the loader's contract.
    let Some(below) = (unsafe { InstanceLink::find(&info) }) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let prepared = guarded(&Log::default(), "policy", || {
        // SAFETY: Vulkan's contract.
        unsafe { prepare(&info, below.link) }
    });
    let setup = prepared.flatten();

    let mut added_extensions: &[&str] = &[];
    let mut listener = None;
    if let Some(setup) = &setup {
        added_extensions = &setup.added_extensions;
        listener = Listener::new(setup.policy.debug, Arc::clone(&setup.log));
    }
    // SAFETY: Vulkan's contract.
    let names = unsafe {
        Names::extended(
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
            added_extensions,
        )
    };
    info.pp_enabled_extension_names = names.as_ptr();
    info.enabled_extension_count = names.count();
    // In the chain, it also hears what is said while the instance is created and destroyed.
    if let Some(listener) = &mut listener {
        info.p_next = listener.chain_before(info.p_next);
    }

    // SAFETY: a valid request with valid additions. `out` carries loader data inward, so it must be
    // the caller's own pointer.
    let result = unsafe { (below.create)(&info, allocator, out) };
    if result == vk::Result::SUCCESS {
        // SAFETY: `out` now holds the new instance, which has the listener's extension.
        unsafe { remember(*out, &below, setup, listener, allocator) };
    } else if let Some(setup) = &setup {
        loss::report(&setup.log, &setup.policy, "instance");
    }
    result
}

/// # Safety
/// `below` has just made `handle`, with this allocator and the extensions of `setup`.
unsafe fn remember(
    handle: vk::Instance,
    below: &InstanceLink<'_>,
    setup: Option<Setup>,
    listener: Option<Listener>,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: the caller's promise.
    let next = unsafe { below.commands(handle, setup.as_ref()) };
    let (mut queries, mut closed_cards) = (None, None);
    if let Some(setup) = &setup {
        // SAFETY: the caller's promise.
        queries = unsafe { Queries::load(below.lookup, handle, &setup.config) };
        closed_cards = guarded(&setup.log, "choice of cards", || {
            cards::choose(&setup.policy, &setup.config, &setup.log)
        });
    }
    let mut messenger = None;
    if let Some(listener) = &listener {
        // SAFETY: the caller's promise, and the instance keeps the listener.
        messenger = unsafe { listener.attach(below.lookup, handle, allocator) };
    }
    let instance = Instance {
        handle,
        next,
        setup,
        queries,
        messenger,
        _listener: listener,
        masks: Masks::default(),
        closed_cards: closed_cards.unwrap_or_default(),
        snapshot: Mutex::new(None),
    };
    // SAFETY: the instance is live.
    unsafe { INSTANCES.insert(handle, Arc::new(instance)) };
}

pub unsafe extern "system" fn destroy(
    handle: vk::Instance,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // The entry goes first, because its key may be reused as soon as the instance is gone.
    // SAFETY: Vulkan's contract.
    let Some(instance) = (unsafe { INSTANCES.remove(handle) }) else {
        return;
    };
    if let Some(messenger) = &instance.messenger {
        // SAFETY: Vulkan's contract. The entry is gone, so this happens once.
        unsafe { messenger.detach(handle, allocator) };
    }
    if let Some(destroy_below) = instance.next.destroy {
        // SAFETY: Vulkan's contract. `instance` keeps the listener's log alive during the call.
        unsafe { destroy_below(handle, allocator) };
    }
}

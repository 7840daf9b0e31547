//! vkEnumeratePhysicalDevices and vkEnumeratePhysicalDeviceGroups.
//!
//! Every call fetches the whole list from below, even one that only counts, so that a hot-plug is
//! seen. The policy then hides and orders the devices, and only that result is cut to fit the caller.
//!
//! Say that the system lists llvmpipe, an Iris and an RTX, and the policy leaves the RTX and then the
//! Iris. A program that counts is told 2. One with room for a single device gets the RTX and
//! VK_INCOMPLETE. The decision is kept, and is used again while the system's list stays the same.

use ash::vk;

use super::guard::guarded;
use super::setup::Setup;
use super::skip::loss;
use super::snapshot::Snapshot;
use super::state::{INSTANCES, Instance};
use super::usage;
use crate::core::decide::groups::regroup;
use crate::system::ffi::{answer, fetch_all};
use crate::system::platform::with_cards_closed;
use crate::system::probe::{Probed, Queries};

type Enumerated<T> = Result<Vec<T>, vk::Result>;
type GroupProperties = vk::PhysicalDeviceGroupProperties<'static>;

const FAILED: vk::Result = vk::Result::ERROR_INITIALIZATION_FAILED;
/// Each call costs the loader time quadratic in the devices, so one call should do.
const DEVICES_GUESS: u32 = 1024;

/// A device group as the program is to see it.
struct ShownGroup {
    members: Vec<vk::PhysicalDevice>,
    allows_subsets: bool,
}

pub unsafe extern "system" fn devices(
    handle: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDevice,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let list = match unsafe { INSTANCES.get(handle) } {
        Some(instance) => visible_devices(&instance),
        None => Err(FAILED),
    };
    // SAFETY: Vulkan's contract.
    unsafe { answer(list, count, out, |device, slot| slot.write(*device)) }
}

pub unsafe extern "system" fn groups<const SPELLING: usize>(
    handle: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceGroupProperties<'_>,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    let list = match unsafe { INSTANCES.get(handle) } {
        Some(instance) => visible_groups(&instance, SPELLING),
        None => Err(FAILED),
    };
    // SAFETY: Vulkan's contract.
    unsafe { answer(list, count, out, |group, slot| write_group(group, slot)) }
}

/// The slot keeps the header that the caller gave it.
///
/// # Safety
/// `slot` may be written.
unsafe fn write_group(group: &ShownGroup, slot: *mut vk::PhysicalDeviceGroupProperties<'_>) {
    let members = &group.members;
    let padded = std::array::from_fn(|index| members.get(index).copied().unwrap_or_default());
    // Vulkan forbids it for a group of one.
    let allows_subsets = group.allows_subsets && members.len() > 1;
    // SAFETY: the caller's promise.
    unsafe {
        (*slot).physical_device_count = members.len() as u32;
        (*slot).physical_devices = padded;
        (*slot).subset_allocation = allows_subsets.into();
    }
}

fn visible_devices(instance: &Instance) -> Enumerated<vk::PhysicalDevice> {
    let (setup, queries) = instance.active().ok_or(FAILED)?;
    let system = with_cards_closed(&instance.closed_cards, || system_devices(instance, setup));
    if !system.as_ref().is_ok_and(|handles| !handles.is_empty()) {
        loss::report(&setup.log, &setup.policy, "device");
    }
    let system = system?;
    let decided = guarded(&setup.log, "decision", || {
        // SAFETY: the list was fetched just now, under the loader's lock.
        unsafe { apply_policy(instance, setup, queries, &system) }
    });
    let visible = match decided {
        Some(visible) => visible?,
        None => system,
    };
    // The loader fails in this way with no GPU. An empty list with VK_SUCCESS crashes Mesa's layer.
    if visible.is_empty() {
        return Err(FAILED);
    }
    Ok(visible)
}

/// # Safety
/// `system` is the instance's current list.
unsafe fn apply_policy(
    instance: &Instance,
    setup: &Setup,
    queries: &Queries,
    system: &[vk::PhysicalDevice],
) -> Enumerated<vk::PhysicalDevice> {
    let last = instance.snapshot.lock().take();
    let snapshot = match last {
        // SAFETY: the caller's promise.
        Some(last) if unsafe { last.describes(system) } => last,
        _ => {
            // SAFETY: the caller's promise.
            let fresh = unsafe { Snapshot::take(setup, queries, system) }?;
            fresh.report(setup);
            instance.masks.renew(setup, fresh.visible_devices());
            guarded(&setup.log, "record", || {
                usage::note_list(instance, setup, &fresh)
            });
            fresh
        }
    };
    let visible = snapshot.visible_devices().map(Probed::handle).collect();
    *instance.snapshot.lock() = Some(snapshot);
    Ok(visible)
}

fn system_devices(instance: &Instance, setup: &Setup) -> Enumerated<vk::PhysicalDevice> {
    let handles = fetch_devices(instance, instance.next.devices.ok_or(FAILED)?)?;
    // Mesa's layer may have cut the list to its own pick, which the policy need not accept. Then we
    // fetch the whole list from past that layer, and put its pick first.
    if setup.policy.external.mesa_single_device_variable.is_some()
        && let [pick] = handles[..]
        && let Some(past_mesa) = instance.next.devices_past_mesa
    {
        let mut all = fetch_devices(instance, past_mesa)?;
        if let Some(place) = all.iter().position(|handle| *handle == pick) {
            all[..=place].rotate_right(1);
        }
        return Ok(all);
    }
    Ok(handles)
}

fn fetch_devices(
    instance: &Instance,
    list_below: vk::PFN_vkEnumeratePhysicalDevices,
) -> Enumerated<vk::PhysicalDevice> {
    fetch_all(DEVICES_GUESS, |count, items| {
        let room = *count;
        // SAFETY: an `Instance` is used only while its handle lives, and `fetch_all` sizes the array.
        let result = unsafe { list_below(instance.handle, count, items) };
        // A layer that filters may say this although the array had room. Asking again changes nothing.
        if result == vk::Result::INCOMPLETE && (1..room).contains(count) {
            return vk::Result::SUCCESS;
        }
        result
    })
}

fn visible_groups(instance: &Instance, spelling: usize) -> Enumerated<ShownGroup> {
    let (setup, _) = instance.active().ok_or(FAILED)?;
    // Devices first: the loader fails on a group with a device that it has not yet listed.
    let visible = visible_devices(instance)?;
    let system = system_groups(instance, spelling)?;
    let regrouped = guarded(&setup.log, "grouping", || groups_of(&visible, &system));
    Ok(regrouped.unwrap_or_else(|| system.iter().map(unchanged).collect()))
}

fn system_groups(instance: &Instance, spelling: usize) -> Enumerated<GroupProperties> {
    let list_below = instance.next.groups[spelling].ok_or(FAILED)?;
    fetch_all(0, |count, items| {
        // SAFETY: an `Instance` is used only while its handle lives, and `fetch_all` sizes the array.
        unsafe { list_below(instance.handle, count, items) }
    })
}

/// The system's groups, with only the visible devices and in their order.
fn groups_of(visible: &[vk::PhysicalDevice], system: &[GroupProperties]) -> Vec<ShownGroup> {
    let system_members: Vec<_> = system.iter().map(members).collect();
    let mut shown = Vec::new();
    for group in regroup(visible, &system_members) {
        let source = group.source.and_then(|index| system.get(index));
        shown.push(ShownGroup {
            members: group.members,
            allows_subsets: source.is_some_and(|source| source.subset_allocation != 0),
        });
    }
    shown
}

fn unchanged(group: &GroupProperties) -> ShownGroup {
    ShownGroup {
        members: members(group).to_vec(),
        allows_subsets: group.subset_allocation != 0,
    }
}

/// A driver's count may be larger than the array.
fn members(group: &GroupProperties) -> &[vk::PhysicalDevice] {
    let count = group.physical_device_count as usize;
    group
        .physical_devices
        .get(..count)
        .unwrap_or(&group.physical_devices)
}

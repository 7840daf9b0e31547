//! vkEnumeratePhysicalDevices and vkEnumeratePhysicalDeviceGroups.

use ash::vk;

use super::guard::guarded;
use super::setup::Setup;
use super::snapshot::Snapshot;
use super::state::{INSTANCES, Instance};
use crate::decide::groups::regroup;
use crate::ffi::{answer, fetch_all};
use crate::probe::Probed;

type Listed<T> = Result<Vec<T>, vk::Result>;
type GroupProperties = vk::PhysicalDeviceGroupProperties<'static>;

const FAILED: vk::Result = vk::Result::ERROR_INITIALIZATION_FAILED;
/// Each call costs the loader time quadratic in the devices, so one call should do.
const DEVICES_GUESS: u32 = 1024;

fn members(group: &GroupProperties) -> &[vk::PhysicalDevice] {
    &group.physical_devices[..group
        .physical_devices
        .len()
        .min(group.physical_device_count as usize)]
}

impl Instance {
    fn system_groups(&self, spelling: usize) -> Listed<GroupProperties> {
        let call = self.next.groups[spelling].ok_or(FAILED)?;
        // SAFETY: an `Instance` is used only while its handle lives; `fetch_all` sizes the array.
        fetch_all(0, |count, items| unsafe { call(self.handle, count, items) })
    }

    fn fetch_devices(
        &self,
        call: vk::PFN_vkEnumeratePhysicalDevices,
    ) -> Listed<vk::PhysicalDevice> {
        fetch_all(DEVICES_GUESS, |count, items| {
            let room = *count;
            // SAFETY: as in `system_groups`.
            match unsafe { call(self.handle, count, items) } {
                // A layer that filters may say this although the array had room. Asking again changes nothing.
                vk::Result::INCOMPLETE if (1..room).contains(count) => vk::Result::SUCCESS,
                result => result,
            }
        })
    }

    fn system_devices(&self, setup: &Setup) -> Listed<vk::PhysicalDevice> {
        let mut handles = self.fetch_devices(self.next.devices.ok_or(FAILED)?)?;
        // Mesa's layer may have cut the list to its own pick, which the policy need not accept.
        if let ([pick], Some(call)) = (&handles[..], self.next.devices_past_mesa)
            && setup.policy.foreign.cuts_mesa_list
        {
            let pick = *pick;
            handles = self.fetch_devices(call)?;
            if let Some(place) = handles.iter().position(|handle| *handle == pick) {
                handles[..=place].rotate_right(1);
            }
        }
        Ok(handles)
    }

    /// Asks for the whole list on every call, so that a hot-plug is seen.
    fn visible_devices(&self) -> Listed<vk::PhysicalDevice> {
        let (setup, queries) = self.active().ok_or(FAILED)?;
        let handles = self.system_devices(setup)?;
        let chosen = guarded(&setup.log, "decision", || {
            let last = self.snapshot.lock().take();
            // SAFETY: `handles` was fetched just now, under the loader's lock.
            let snapshot = unsafe {
                match last.filter(|last| last.describes(&handles)) {
                    Some(last) => last,
                    None => Snapshot::take(setup, queries, &handles).inspect(|fresh| {
                        fresh.report(setup);
                        self.masks.renew(setup, fresh.visible_devices());
                    })?,
                }
            };
            let visible = snapshot.visible_devices().map(Probed::handle).collect();
            *self.snapshot.lock() = Some(snapshot);
            Ok(visible)
        });
        // As the loader does with no GPU. An empty list with VK_SUCCESS crashes Mesa's layer.
        chosen.unwrap_or(Ok(handles)).and_then(|visible| {
            if visible.is_empty() {
                Err(FAILED)
            } else {
                Ok(visible)
            }
        })
    }

    fn visible_groups(&self, spelling: usize) -> Listed<(Vec<vk::PhysicalDevice>, bool)> {
        // Devices first: the loader fails on a group with a device that it has not yet listed.
        let visible = self.visible_devices()?;
        let system = self.system_groups(spelling)?;
        let groups = regroup(&visible, &system.iter().map(members).collect::<Vec<_>>());
        let allows_subsets = |source: Option<usize>| {
            source
                .and_then(|index| system.get(index))
                .is_some_and(|it| it.subset_allocation != 0)
        };
        Ok(groups
            .into_iter()
            .map(|group| (group.members, allows_subsets(group.source)))
            .collect())
    }
}

pub unsafe extern "system" fn devices(
    handle: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDevice,
) -> vk::Result {
    // SAFETY: Vulkan's contract.
    unsafe {
        let list = INSTANCES
            .get(handle)
            .ok_or(FAILED)
            .and_then(|instance| instance.visible_devices());
        answer(list, count, out, |device, slot| slot.write(*device))
    }
}

pub unsafe extern "system" fn groups<const SPELLING: usize>(
    handle: vk::Instance,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceGroupProperties<'_>,
) -> vk::Result {
    // SAFETY: Vulkan's contract. Each slot keeps the header that the caller gave it.
    unsafe {
        let list = INSTANCES
            .get(handle)
            .ok_or(FAILED)
            .and_then(|instance| instance.visible_groups(SPELLING));
        answer(list, count, out, |(members, allows_subsets), slot| {
            (*slot).physical_device_count = members.len() as u32;
            (*slot).physical_devices =
                std::array::from_fn(|index| members.get(index).copied().unwrap_or_default());
            (*slot).subset_allocation = (*allows_subsets && members.len() > 1).into();
        })
    }
}

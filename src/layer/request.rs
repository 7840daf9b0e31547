//! What the policy makes of a program's request for a device: it forbids it, or adds to it.

use ash::vk;

use super::abi::walk;
use super::chain::{Rebuilt, read_request, rebuild};
use super::setup::Setup;
use super::snapshot::Snapshot;
use super::state::Instance;
use crate::core::device::Device;
use crate::core::plan::{Additions, Mask, Request, plan};
use crate::core::policy::{Authority, Key, Policy, Value};
use crate::system::ffi::slice_at;
use crate::system::log::Log;
use crate::system::probe::{Probed, Queries};

/// A copy of a request with our additions.
pub struct ExtendedRequest<'a> {
    pub rebuilt: Rebuilt<'a>,
    pub additions: Additions,
}

/// Whether the program asks for a masked feature. The loader has checked its extensions already.
///
/// # Safety
/// `physical` and `info` are valid.
pub unsafe fn is_forbidden(
    instance: &Instance,
    log: &Log,
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
) -> bool {
    // SAFETY: the caller's promise.
    let request = unsafe { read_request(info) };
    // SAFETY: the caller's promise.
    for member in unsafe { member_handles(physical, info) } {
        // SAFETY: the members of a valid request are valid.
        let mask = unsafe { instance.mask_of(member) };
        if let Some(removal) = mask.forbids(&request) {
            log.error(format_args!(
                "the program asks for a masked feature: {removal}"
            ));
            return true;
        }
    }
    false
}

/// `None` if there is nothing to add.
///
/// # Safety
/// `physical` and `info` are valid, and `info` outlives the result.
pub unsafe fn with_additions<'a>(
    instance: &Instance,
    setup: &Setup,
    queries: &Queries,
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'a>,
    notes: &mut Vec<String>,
) -> Option<ExtendedRequest<'a>> {
    // SAFETY: the caller's promise.
    let request = unsafe { read_request(info) };
    // SAFETY: the caller's promise.
    let handles = unsafe { member_handles(physical, info) };

    let snapshot = instance.snapshot.lock().take();
    // The facts from the enumeration save listing the device's extensions again.
    // SAFETY: the members of a valid request are in the current list.
    let known = snapshot
        .as_ref()
        .and_then(|snapshot| unsafe { lone_member(snapshot, &handles) });
    if let (Some(snapshot), Some(device)) = (&snapshot, known) {
        warn_of_last_resort(setup, snapshot, device);
    }
    let members = match known {
        Some(device) => std::slice::from_ref(device),
        // SAFETY: the members of a valid request are valid, and these are used only in this call.
        None => &unsafe { Probed::all(queries, &handles) },
    };
    // SAFETY: the members of a valid request are valid.
    let additions = unsafe { plan_additions(instance, setup, members, &request, notes) };
    *instance.snapshot.lock() = snapshot;

    let additions = additions?;
    // SAFETY: the caller's promise.
    let rebuilt = unsafe { rebuild(info, &request, &additions) }?;
    Some(ExtendedRequest { rebuilt, additions })
}

/// The snapshot's entry for a device that is made on one GPU, unless a hot-plug has outdated it.
///
/// # Safety
/// `handles` are in the instance's current list.
unsafe fn lone_member<'a>(
    snapshot: &'a Snapshot,
    handles: &[vk::PhysicalDevice],
) -> Option<&'a Probed> {
    let [handle] = handles else {
        return None;
    };
    let (device, _) = snapshot.find(*handle)?;
    // SAFETY: the caller's promise.
    unsafe { device.is_current() }.then_some(device)
}

/// The physical devices behind the new device: `physical`, and then the rest of its group.
///
/// # Safety
/// `info` is valid.
pub unsafe fn member_handles(
    physical: vk::PhysicalDevice,
    info: &vk::DeviceCreateInfo<'_>,
) -> Vec<vk::PhysicalDevice> {
    const GROUP: vk::StructureType = vk::StructureType::DEVICE_GROUP_DEVICE_CREATE_INFO;
    let mut handles = vec![physical];
    // SAFETY: the caller's promise.
    let mut chain = unsafe { walk(info.p_next) };
    if let Some((_, node)) = chain.find(|(stype, _)| *stype == GROUP) {
        // SAFETY: the node has this type.
        let group = unsafe { &*node.cast::<vk::DeviceGroupDeviceCreateInfo<'_>>() };
        // SAFETY: the caller's promise. The loader has unwrapped these handles to our level.
        let members = unsafe { slice_at(group.p_physical_devices, group.physical_device_count) };
        handles.extend(members.iter().filter(|member| **member != physical));
    }
    handles
}

/// `None` if there is nothing to add, or if the plan cannot be trusted.
///
/// # Safety
/// The members are valid devices of this instance.
unsafe fn plan_additions(
    instance: &Instance,
    setup: &Setup,
    members: &[Probed],
    request: &Request,
    notes: &mut Vec<String>,
) -> Option<Additions> {
    // SAFETY: the caller's promise.
    let mask_of = |member: &Probed| unsafe { instance.mask_of(member.handle()) };
    let shared_masks: Vec<_> = members.iter().map(mask_of).collect();
    let masks: Vec<&Mask> = shared_masks.iter().map(AsRef::as_ref).collect();
    let plan = plan(&setup.policy, &setup.config, members, &masks, request);
    let name = members[0].name();
    for (what, why) in &plan.skipped {
        let sentence = format!("skipped {what} on {name}: {why}");
        if is_named_in_a_variable(&setup.policy, what) {
            setup.log.warn(format_args!("{sentence}"));
        } else {
            setup.log.info(format_args!("{sentence}"));
        }
        notes.push(format!("skipped {what}: {why}"));
    }
    // After a failed query, a quirk that should have matched may not have.
    let has_failure = members.iter().any(|member| member.failure().is_some());
    if has_failure || plan.additions.is_empty() {
        return None;
    }
    Some(plan.additions)
}

/// A group names nothing in particular, and a file speaks to every program.
fn is_named_in_a_variable(policy: &Policy, name: &str) -> bool {
    [Key::Features, Key::Extensions].into_iter().any(|key| {
        let rule = policy.statement(key);
        let mut texts = rule.value.items().iter().flat_map(Value::text);
        rule.authority() == Authority::Variable && texts.any(|it| it.eq_ignore_ascii_case(name))
    })
}

/// Warns if the program is about to run on a device that `avoid` would have hidden.
fn warn_of_last_resort(setup: &Setup, snapshot: &Snapshot, device: &Probed) {
    let Setup { policy, log, .. } = setup;
    let name = device.name();
    if let Some((_, verdict)) = snapshot.find(device.handle())
        && let Some(rule) = &verdict.last_resort
    {
        let log = log.prompted_if(policy.is_written(Key::Avoid));
        log.warn(format_args!(
            "running on {name} despite {rule}, as nothing else is left; `vkpick doctor` may say why"
        ));
    }
}

//! An instance's devices, and the decision about them.

use ash::vk;

use super::neighbours::Neighbour;
use super::setup::Setup;
use super::stale_inventory;
use crate::decide::{Decision, Reason, Verdict, decide, number, outranks};
use crate::device::Device;
use crate::policy::LogLevel;
use crate::probe::{Probed, Queries};

const OUT_OF_MEMORY: [vk::Result; 2] = [
    vk::Result::ERROR_OUT_OF_HOST_MEMORY,
    vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
];

/// The last decision, with the facts that it rests on.
pub struct Snapshot {
    devices: Vec<Probed>,
    decision: Decision,
}

impl Snapshot {
    /// # Safety
    /// `handles` is the instance's current list.
    pub unsafe fn take(
        setup: &Setup,
        queries: &Queries,
        handles: &[vk::PhysicalDevice],
    ) -> Result<Self, vk::Result> {
        // SAFETY: the caller's promise. Later, a device is asked only after `is_current`.
        let devices: Vec<Probed> = handles
            .iter()
            .map(|handle| unsafe { Probed::new(queries, *handle) })
            .collect();
        let mut decision = decide(&setup.policy, &devices);
        if setup.log.shows(LogLevel::Info) || decision.visible.is_empty() {
            number(&mut decision, &setup.policy, &devices);
        }
        // SAFETY: as above. They are asked apart, so that the decision's own facts stay as they are.
        let record =
            |handle: &vk::PhysicalDevice| unsafe { Probed::new(queries, *handle) }.record();
        stale_inventory::refresh(&setup.log, || handles.iter().map(record).collect());
        match devices
            .iter()
            .filter_map(Probed::failure)
            .find(|error| OUT_OF_MEMORY.contains(error))
        {
            Some(error) => Err(error),
            None => Ok(Self { devices, decision }),
        }
    }

    pub fn visible_devices(&self) -> impl Iterator<Item = &Probed> {
        self.decision
            .visible
            .iter()
            .map(|index| &self.devices[*index])
    }

    /// # Safety
    /// `handles` is the instance's current list.
    pub unsafe fn describes(&self, handles: &[vk::PhysicalDevice]) -> bool {
        // SAFETY: the first test shows that each handle is in the current list.
        self.devices
            .iter()
            .map(Probed::handle)
            .eq(handles.iter().copied())
            && self
                .devices
                .iter()
                .all(|device| unsafe { device.is_current() })
    }

    pub fn report(&self, Setup { log, mesa, .. }: &Setup) {
        let Self { devices, decision } = self;
        decision
            .notes
            .iter()
            .for_each(|note| log.warn(format_args!("{note}")));
        for (place, index) in decision.listing().enumerate() {
            let (name, verdict) = (devices[index].name(), &decision.verdicts[index]);
            let is_unreadable = verdict.hidden == Some(Reason::Unreadable);
            if is_unreadable || log.shows(LogLevel::Info) {
                match decision.reason(index, devices) {
                    Some(reason) if is_unreadable => {
                        log.warn(format_args!("hidden: {name}: {reason}"))
                    }
                    Some(reason) => log.info(format_args!("hidden: {name}: {reason}")),
                    None => log.info(format_args!("device {place}: {name}, by {}", verdict.rule)),
                }
            }
        }
        if decision.visible.is_empty() && !devices.is_empty() {
            log.error(format_args!("{}", decision.explain_empty(devices)));
        }
        if *mesa == Neighbour::Above && decision.visible.len() > 1 {
            log.warn(format_args!(
                "Mesa's device-select layer is nearer the program and may change the order; \
                 set NODEVICE_SELECT=1 or, outside a container, start the program with `vkpick run`"
            ));
        }
    }

    /// The first device, if the program has passed it over for one of a better type.
    pub fn passed_over_for(&self, device: &Probed) -> Option<&Probed> {
        Some(&self.devices[*self.decision.visible.first()?]).filter(|first| outranks(device, first))
    }

    pub fn find(&self, handle: vk::PhysicalDevice) -> Option<(&Probed, &Verdict)> {
        self.devices
            .iter()
            .zip(&self.decision.verdicts)
            .find(|(device, _)| device.handle() == handle)
    }
}

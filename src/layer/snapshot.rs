//! An instance's devices, and the decision about them.

use ash::vk;

use super::neighbours::Neighbour;
use super::setup::Setup;
use super::skip::{loss, stale_inventory};
use crate::core::decide::{Decision, Reason, Verdict, decide, number};
use crate::core::device::Device;
use crate::core::policy::{LogLevel, Source};
use crate::core::record::{BELOW_MESA, DeviceRecord};
use crate::system::log::Log;
use crate::system::manifests::loader_settings;
use crate::system::platform::OWN;
use crate::system::probe::{Probed, Queries};

const OUT_OF_MEMORY: [vk::Result; 2] = [
    vk::Result::ERROR_OUT_OF_HOST_MEMORY,
    vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
];

/// The last decision, with the facts that it rests on.
pub struct Snapshot {
    pub devices: Vec<Probed>,
    pub decision: Decision,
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
        let probe = || unsafe { Probed::all(queries, handles) };
        let devices = probe();
        let mut decision = decide(&setup.policy, &devices);
        // Only messages need the numbers.
        if setup.log.shows(LogLevel::Info) || decision.visible.is_empty() {
            number(&mut decision, &setup.policy, &devices);
        }
        // The inventory asks for every fact. It probes anew, so that a failure there cannot touch the decision.
        if !setup.config.has_only_basic_queries() {
            stale_inventory::refresh(&setup.log, || probe().iter().map(Probed::info).collect());
        }
        for error in devices.iter().filter_map(Probed::failure) {
            if OUT_OF_MEMORY.contains(&error) {
                return Err(error);
            }
        }
        Ok(Self { devices, decision })
    }

    pub fn visible_devices(&self) -> impl Iterator<Item = &Probed> {
        self.decision
            .visible
            .iter()
            .map(|index| &self.devices[*index])
    }

    /// Whether the instance still has the same devices, in the same order.
    ///
    /// # Safety
    /// `handles` is the instance's current list.
    pub unsafe fn describes(&self, handles: &[vk::PhysicalDevice]) -> bool {
        let known_handles = self.devices.iter().map(Probed::handle);
        if !known_handles.eq(handles.iter().copied()) {
            return false;
        }
        // SAFETY: each handle is in the current list, as was just shown.
        let is_current = |device: &Probed| unsafe { device.is_current() };
        self.devices.iter().all(is_current)
    }

    pub fn report(&self, setup: &Setup) {
        let Self { devices, decision } = self;
        let log = &setup.log;
        for note in &decision.notes {
            let log = log.prompted_if(note.is_by_a_rule_of(&setup.policy));
            log.warn(format_args!("{note}"));
        }
        if let Some(override_outcome) = &decision.override_outcome {
            log.info(format_args!("{override_outcome}"));
        }
        for (place, index) in decision.listing().enumerate() {
            self.report_device(log, place, index);
        }
        if decision.visible.is_empty() && !devices.is_empty() {
            let why = decision.explain_empty(devices);
            let is_by_rule = |verdict: &Verdict| verdict.rule.origin.source != Source::BuiltIn;
            let log = log.prompted_if(decision.verdicts.iter().any(is_by_rule));
            match loss::advice(&setup.policy) {
                Some(advice) => log.error(format_args!("{why}. {advice}")),
                None => log.error(format_args!("{why}")),
            }
        }
        if setup.mesa == Neighbour::Above && decision.visible.len() > 1 {
            let cure = match loader_settings(&OWN).next() {
                Some(file) => format!("or take it out of any list of layers in {}", file.display()),
                None => "or, outside a container, start the program with `vkpick run`".to_owned(),
            };
            log.unprompted()
                .warn(format_args!("{BELOW_MESA}; set NODEVICE_SELECT=1 {cure}"));
        }
    }

    /// `index` is the device's place in the system's list, and `place` its place in ours.
    fn report_device(&self, log: &Log, place: usize, index: usize) {
        let verdict = &self.decision.verdicts[index];
        let is_unreadable = verdict.hidden == Some(Reason::Unreadable);
        if !is_unreadable && !log.shows(LogLevel::Info) {
            return;
        }
        let name = self.devices[index].name();
        match self.decision.reason(index, &self.devices) {
            Some(reason) if is_unreadable => log
                .unprompted()
                .warn(format_args!("hidden: {name}: {reason}")),
            Some(reason) => log.info(format_args!("hidden: {name}: {reason}")),
            None => log.info(format_args!("device {place}: {name}, by {}", verdict.rule)),
        }
    }

    /// A device and its verdict, for the record.
    pub fn describe(&self, index: usize) -> DeviceRecord {
        DeviceRecord {
            index: Some(index),
            place: self
                .decision
                .visible
                .iter()
                .position(|visible| *visible == index),
            reason: self.decision.reason(index, &self.devices),
            rule: (&*self.decision.verdicts[index].rule).into(),
            ..self.devices[index].as_known()
        }
    }

    pub fn find(&self, handle: vk::PhysicalDevice) -> Option<(&Probed, &Verdict)> {
        self.devices
            .iter()
            .zip(&self.decision.verdicts)
            .find(|(device, _)| device.handle() == handle)
    }
}

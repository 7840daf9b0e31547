//! Each device's mask.
//!
//! The loader holds no lock during a feature query, so several threads may want a mask at once. A mask
//! is therefore shared, and never changes once it is made.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use super::setup::Setup;
use crate::core::device::Device;
use crate::core::plan::Mask;
use crate::core::policy::{Authority, Key, LogLevel};
use crate::system::probe::{Probed, Queries};

#[derive(Default)]
pub struct Masks(Mutex<Vec<(vk::PhysicalDevice, Arc<Mask>)>>);

impl Masks {
    /// To be called for each new list of devices, since a hot-plug may reuse a handle.
    pub fn renew<'a>(&self, setup: &Setup, devices: impl Iterator<Item = &'a Probed>) {
        if !setup.changes_answers() {
            return;
        }
        let mut masks = Vec::new();
        for device in devices {
            let mask = Mask::new(&setup.policy, setup.config.api, device);
            if setup.log.shows(LogLevel::Info) {
                for removal in mask.hidden() {
                    setup
                        .log
                        .info(format_args!("masked on {}: {removal}", device.name()));
                }
                for change in mask.caps.changes(device) {
                    setup.log.info(format_args!("{} {change}", device.name()));
                }
            }
            // After a failed query the mask may be wrong, so it is made again when it is needed.
            if device.failure().is_none() {
                masks.push((device, Arc::new(mask)));
            }
        }
        report_idle_rules(setup, &masks);
        let by_handle = masks
            .into_iter()
            .map(|(device, mask)| (device.handle(), mask));
        *self.0.lock() = by_handle.collect();
    }

    /// # Safety
    /// `handle` is a valid device of the instance of `queries`.
    pub unsafe fn of(
        &self,
        setup: &Setup,
        queries: &Queries,
        handle: vk::PhysicalDevice,
    ) -> Arc<Mask> {
        if let Some(mask) = self.kept(handle) {
            return mask;
        }
        // SAFETY: the caller's promise.
        let device = unsafe { Probed::new(queries, handle) };
        Arc::new(Mask::new(&setup.policy, setup.config.api, &device))
    }

    /// What is capped and masked on a listed device, as sentences.
    pub fn describe(&self, device: &Probed) -> Vec<String> {
        const MAX_NAMED: usize = 32;
        let Some(mask) = self.kept(device.handle()) else {
            return Vec::new();
        };
        let mut sentences: Vec<String> = mask
            .caps
            .changes(device)
            .iter()
            .map(ToString::to_string)
            .collect();
        sentences.extend(
            mask.hidden()
                .take(MAX_NAMED)
                .map(|removal| format!("masks {removal}")),
        );
        sentences
    }

    fn kept(&self, handle: vk::PhysicalDevice) -> Option<Arc<Mask>> {
        let masks = self.0.lock();
        let (_, mask) = masks.iter().find(|(known, _)| *known == handle)?;
        Some(Arc::clone(mask))
    }
}

/// Names each rule that masks nothing on any device.
fn report_idle_rules(setup: &Setup, masks: &[(&Probed, Arc<Mask>)]) {
    let Setup { policy, log, .. } = setup;
    for rule in policy.mask.iter().map(|rule| &rule.statement) {
        if masks.iter().any(|(_, mask)| mask.effective.contains(rule)) {
            continue;
        }
        // Only a flag earns a warning. A file may well be written for other machines too.
        if policy.is_set_by_flag(Key::Mask) && rule.authority() == Authority::Variable {
            log.warn(format_args!("{rule} masks nothing"));
        } else {
            log.info(format_args!("{rule} masks nothing"));
        }
    }
}

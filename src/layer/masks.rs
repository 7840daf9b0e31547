//! Each device's mask. Feature queries run without the loader's lock, so a mask is never taken out
//! of here, and never changes.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use super::setup::Setup;
use crate::device::Device;
use crate::plan::Mask;
use crate::policy::{Key, LogLevel, Tier};
use crate::probe::{Probed, Queries};

#[derive(Default)]
pub struct Masks(Mutex<Vec<(vk::PhysicalDevice, Arc<Mask>)>>);

impl Masks {
    /// To be called for each new list of devices, since a hot-plug may reuse a handle.
    pub fn renew<'a>(
        &self,
        Setup {
            policy,
            log,
            terms,
            has_masks,
            ..
        }: &Setup,
        devices: impl Iterator<Item = &'a Probed>,
    ) {
        if !has_masks {
            return;
        }
        let mut masks = Vec::new();
        for device in devices {
            let mask = Mask::new(policy, terms.api, device);
            if log.shows(LogLevel::Info) {
                mask.hidden().for_each(|removal| {
                    log.info(format_args!("masked on {}: {removal}", device.name()))
                });
            }
            masks.extend((!device.has_failed()).then(|| (device.handle(), Arc::new(mask))));
        }
        let is_effective = |rule| masks.iter().any(|(_, mask)| mask.effective.contains(rule));
        for rule in policy
            .mask
            .iter()
            .map(|rule| &rule.statement)
            .filter(|rule| !is_effective(rule))
        {
            // A file may well be written for other machines too.
            match policy.is_set_by_flag(Key::Mask) && rule.tier() == Tier::Variable {
                true => log.warn(format_args!("{rule} masks nothing")),
                false => log.info(format_args!("{rule} masks nothing")),
            }
        }
        *self.0.lock() = masks;
    }

    /// # Safety
    /// `handle` is a valid device of the instance of `queries`.
    pub unsafe fn of(
        &self,
        (setup, queries): (&Setup, &Queries),
        handle: vk::PhysicalDevice,
    ) -> Arc<Mask> {
        let known = self
            .0
            .lock()
            .iter()
            .find(|(known, _)| *known == handle)
            .map(|(_, mask)| mask.clone());
        known.unwrap_or_else(|| {
            // SAFETY: the caller's promise.
            let device = unsafe { Probed::new(queries, handle) };
            Mask::new(&setup.policy, setup.terms.api, &device).into()
        })
    }
}

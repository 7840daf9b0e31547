//! Gathers the GPUs that have no Vulkan device by their causes. A variable or a layer is named only if the
//! GPU appears without it.

use vkpick::system::manifests::DRIVERS;

use super::causes::first_broken_link;
use super::left_out::{DRIVER_PICKERS, attempts, without};
use super::packages::offering_lavapipe;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::manifests::{self, Manifest};
use crate::probe::Enumeration;
use crate::probe::bus::{Gpu, describe, gpus_without_device};

#[derive(Default)]
pub struct MissingGpus {
    /// Each cause once, with the GPUs that it is about.
    pub causes: Vec<(Diagnostic, Vec<Gpu>)>,
    /// The variables among those causes.
    pub variables: Vec<&'static str>,
}

impl MissingGpus {
    fn add(&mut self, cause: Diagnostic, gpu: Gpu) {
        match self.causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, gpus)) => gpus.push(gpu),
            None => self.causes.push((cause, vec![gpu])),
        }
    }

    pub fn has_cause(&self, kind: Kind) -> bool {
        self.causes.iter().any(|(cause, _)| cause.kind == kind)
    }

    pub fn findings(&self) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        for (cause, gpus) in &self.causes {
            let lack = if cause.kind == Kind::NoDriver {
                "driver"
            } else {
                "device"
            };
            findings.push(Diagnostic {
                cause: format!("{} no Vulkan {lack}: {}", describe(gpus), cause.cause),
                ..cause.clone()
            });
        }
        findings
    }
}

pub fn explain(context: &Context, found: &Enumeration) -> MissingGpus {
    let devices = &found.devices;
    let mut missing = MissingGpus::default();
    let gpus = gpus_without_device(devices);
    if gpus.is_empty() {
        return missing;
    }
    let attempts = attempts(context, found);
    let mut unpicked = context.clone();
    if DRIVER_PICKERS
        .iter()
        .any(|name| context.environment.has(name))
    {
        unpicked = context
            .in_environment(without(context, &DRIVER_PICKERS))
            .probing_anew();
    }
    let mut drivers = manifests::find(&DRIVERS, &context.environment);
    drivers.extend(manifests::find(&DRIVERS, &unpicked.environment));
    drivers.retain(Manifest::is_native);
    for gpu in gpus {
        if let Some(attempt) = attempts
            .iter()
            .find(|attempt| gpu.is_among(&attempt.devices))
        {
            missing.variables.extend(&attempt.variables);
            missing.add(attempt.cause.clone(), gpu);
        } else if let Some(family) = gpu.family() {
            let mut cause = first_broken_link(&unpicked, &gpu, family, &drivers, devices);
            // A virtual machine's or a board's GPU may never get a driver.
            if devices.is_empty() && !gpu.is_a_pcs() {
                cause = offering_lavapipe(cause);
            }
            missing.add(cause, gpu);
        }
    }
    missing
}

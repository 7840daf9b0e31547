//! Steers the compute runtimes. Only those of the chosen GPUs' vendors are touched.
//!
//! Their variables are also how a scheduler hands out GPUs. So one that is inherited is replaced only
//! by a list that is certain to lie within it.

use vkpick::core::decide::runtimes::{count, granted, names};
use vkpick::core::device::Device;
use vkpick::core::device::names::{driver, vendor};
use vkpick::core::env_vars::{
    CUDA_VARIABLE, HIP_VARIABLE, LEVEL_ZERO_VARIABLE, ROCM_ORDINAL, ROCR_VARIABLE,
};
use vkpick::core::text::joined;

use super::{ChosenGpus, Switch};
use crate::report::remarks::name_and_address;

impl ChosenGpus<'_> {
    fn chosen_of(&self, vendor_id: u32) -> Vec<usize> {
        let is_its = |index: &usize| {
            let device = &self.devices[*index];
            device.identity.vendor_id == vendor_id && !device.is_software()
        };
        self.chosen.iter().copied().filter(is_its).collect()
    }

    /// The value for a vendor's variable. `None`, with a warning, if that must stay as it is.
    fn list_for(
        &self,
        vendor_id: u32,
        gpus: &[usize],
        variable: &str,
        switch: &mut Switch,
    ) -> Option<String> {
        let allocation = self.context.sources().allocation();
        if let Some(granted) = granted(vendor_id, &allocation, self.devices) {
            let variables = joined(&granted.variables, " and ");
            if !granted.is_exact {
                switch.warn(format!(
                    "{variables} stays as it is, since to replace it might give more than it does"
                ));
                return None;
            }
            if let Some(left_out) = gpus.iter().find(|gpu| !granted.entries.contains(gpu)) {
                let name = name_and_address(&self.devices[*left_out]);
                switch.warn(format!("{variables} leaves out {name}; it stays as it is, since a scheduler may have set it"));
                return None;
            }
        }
        let Some(names) = names(vendor_id, &allocation, self.devices, gpus) else {
            switch.warn(format!(
                "{variable} is not set, because it is not known how its runtime counts these GPUs"
            ));
            return None;
        };
        Some(names.join(","))
    }
}

/// HIP reads CUDA's variable unless it has its own. This has it take all that ROCm gives it.
fn keep_hip_from_cudas_variable(gpus: usize, switch: &mut Switch) {
    if gpus > 0 {
        switch.environment.set(HIP_VARIABLE, joined(0..gpus, ","));
    }
}

pub(super) fn steer_cuda(gpus_to_use: &ChosenGpus<'_>, switch: &mut Switch) {
    let mut gpus = gpus_to_use.chosen_of(vendor::NVIDIA);
    gpus.retain(|gpu| gpus_to_use.devices[*gpu].has_driver(driver::NVIDIA));
    if gpus.is_empty() {
        return;
    }
    let Some(list) = gpus_to_use.list_for(vendor::NVIDIA, &gpus, CUDA_VARIABLE, switch) else {
        return;
    };
    if !switch.environment.has(HIP_VARIABLE) && !switch.environment.has(CUDA_VARIABLE) {
        keep_hip_from_cudas_variable(
            count(
                vendor::AMD,
                &gpus_to_use.context.sources().allocation(),
                gpus_to_use.devices,
            ),
            switch,
        );
    }
    switch.environment.set(CUDA_VARIABLE, &list);
}

/// Whether these GPUs are certain to be among those that ROCm's OpenCL gets.
fn is_within_ordinal(gpus_to_use: &ChosenGpus<'_>, gpus: &[usize]) -> bool {
    let context = gpus_to_use.context;
    let Some(ordinal) = context.environment.get(ROCM_ORDINAL) else {
        return true;
    };
    // It counts as HIP's variable does.
    let as_hips = context.with_variables(&[(HIP_VARIABLE.to_owned(), ordinal)]);
    granted(
        vendor::AMD,
        &as_hips.sources().allocation(),
        gpus_to_use.devices,
    )
    .is_some_and(|granted| granted.is_exact && gpus.iter().all(|gpu| granted.entries.contains(gpu)))
}

pub(super) fn steer_rocm(gpus_to_use: &ChosenGpus<'_>, switch: &mut Switch) {
    let gpus = gpus_to_use.chosen_of(vendor::AMD);
    if gpus.is_empty() {
        return;
    }
    if !is_within_ordinal(gpus_to_use, &gpus) {
        switch.warn(format!(
            "{ROCM_ORDINAL} stays as it is, since a scheduler may have set it, so ROCm is not moved"
        ));
        return;
    }
    let Some(list) = gpus_to_use.list_for(vendor::AMD, &gpus, ROCR_VARIABLE, switch) else {
        return;
    };
    switch.environment.set(ROCR_VARIABLE, &list);
    // These count within that list, so their old numbers would now be wrong.
    switch.environment.unset(HIP_VARIABLE);
    switch.environment.unset(ROCM_ORDINAL);
    if switch.environment.has(CUDA_VARIABLE) {
        keep_hip_from_cudas_variable(gpus.len(), switch);
    }
}

pub(super) fn steer_level_zero(gpus_to_use: &ChosenGpus<'_>, switch: &mut Switch) {
    let gpus = gpus_to_use.chosen_of(vendor::INTEL);
    if !gpus.is_empty()
        && let Some(list) = gpus_to_use.list_for(vendor::INTEL, &gpus, LEVEL_ZERO_VARIABLE, switch)
    {
        switch.environment.set(LEVEL_ZERO_VARIABLE, &list);
    }
}

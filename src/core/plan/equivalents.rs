//! Finds what survives a mask and lets a program do the same thing by another name.
//!
//! Under `mask = "VK_EXT_robustness2"`, a device may still list `VK_KHR_robustness2`. Under
//! `mask = "VK_KHR_shader_float16_int8"`, a Vulkan 1.2 program still has `shaderFloat16`. The device
//! is sound either way, but the user probably meant those to go too.

use std::collections::BTreeSet;

use super::Mask;
use super::mask::MaskedItem;
use crate::core::device::Device;
use crate::core::policy::Statement;
use crate::core::registry::rules::{EQUIVALENTS, tied_extension};
use crate::core::registry::{Api, Extension, FEATURES, Feature};
use crate::core::text::joined;

/// What one rule leaves, on any number of devices.
pub struct Survivors<'a> {
    rule: &'a Statement,
    equivalents: BTreeSet<String>,
    core_features: BTreeSet<&'static str>,
}

impl<'a> Survivors<'a> {
    pub fn of(rule: &'a Statement) -> Self {
        Self {
            rule,
            equivalents: BTreeSet::new(),
            core_features: BTreeSet::new(),
        }
    }

    /// `api` is the program's Vulkan version.
    pub fn look_at(&mut self, device: &impl Device, mask: &Mask, api: Api) {
        let api = api.min(mask.caps.api(device.api()));
        for removal in mask.hidden() {
            let MaskedItem::Extension(gone) = &removal.item else {
                continue;
            };
            if *removal.rule != *self.rule || removal.follows.is_some() {
                continue;
            }
            self.add_equivalents(device, mask, gone);
            if Extension::named(gone).is_some_and(|extension| extension.is_core_in(api)) {
                self.add_core_features(device, mask, gone);
            }
        }
    }

    fn add_equivalents(&mut self, device: &impl Device, mask: &Mask, gone: &str) {
        for name in device.extensions() {
            if are_equivalents(gone, &name) && mask.extension(&name).is_none() {
                self.equivalents.insert(name);
            }
        }
    }

    fn add_core_features(&mut self, device: &impl Device, mask: &Mask, gone: &str) {
        for feature in &FEATURES {
            if gives(gone, feature) && mask.feature(feature).is_none() && device.supports(feature) {
                self.core_features.insert(feature.name());
            }
        }
    }

    /// Empty if nothing survives.
    pub fn sentences(&self) -> Vec<String> {
        let rule = self.rule;
        let mut sentences = Vec::new();
        if !self.equivalents.is_empty() {
            let names = joined(&self.equivalents, ", ");
            sentences.push(format!(
                "{rule} leaves {names}, which a program can use instead; mask that too"
            ));
        }
        if !self.core_features.is_empty() {
            let names = joined(&self.core_features, ", ");
            sentences.push(format!("{rule} leaves {names}, which the Vulkan version has without an extension; mask that too"));
        }
        sentences
    }
}

fn are_equivalents(left: &str, right: &str) -> bool {
    without_vendor(left) == without_vendor(right)
        || EQUIVALENTS.contains(&(left, right))
        || EQUIVALENTS.contains(&(right, left))
}

/// `robustness2` for `VK_EXT_robustness2`.
fn without_vendor(extension: &str) -> &str {
    extension.splitn(3, '_').nth(2).unwrap_or(extension)
}

fn gives(extension: &str, feature: &Feature) -> bool {
    match feature.own_structure() {
        Some(structure) => structure.needs.extensions().any(|name| name == extension),
        None => tied_extension(feature.name()) == Some(extension),
    }
}

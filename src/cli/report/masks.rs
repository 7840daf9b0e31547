//! What the user should know about the `mask` rules.

use vkpick::core::device::Device;
use vkpick::core::plan::Mask;
use vkpick::core::policy::keys::mask::{Masked, POINTER_TO_DENY};
use vkpick::core::policy::{MaskRule, Policy};
use vkpick::core::registry::EXTENSIONS;
use vkpick::core::text::nearest;

use super::view::View;

/// A hint for a rule whose pattern matches no extension of the registry. Other rules get none.
fn hint_for_unknown_extension(rule: &MaskRule) -> Option<String> {
    let Masked::Extensions(pattern) = &rule.what else {
        return None;
    };
    let names: Vec<&str> = EXTENSIONS
        .iter()
        .map(|extension| extension.name())
        .collect();
    if names.iter().any(|name| pattern.matches(name)) {
        return None;
    }
    let written = rule.statement.value.text().ok()?;
    let (distance, name) = nearest(written, &names)?;
    if distance <= 3 {
        Some(format!("did you mean `{name}`?"))
    } else {
        Some(POINTER_TO_DENY.to_owned())
    }
}

/// What can be said without a device.
pub fn warnings(policy: &Policy) -> Vec<String> {
    let mut warnings = Vec::new();
    for rule in policy.mask_rules() {
        let statement = &rule.statement;
        if let Some(hint) = hint_for_unknown_extension(rule) {
            warnings.push(format!(
                "{statement} matches no extension that vkpick knows; {hint}"
            ));
        }
    }
    warnings
}

/// Names the rules that mask nothing on the visible devices, then the masks that cannot be enforced.
pub fn remarks(view: &View) -> Vec<String> {
    let masks: Vec<Mask> = view.visible().map(|device| view.mask(device)).collect();
    let mut remarks = Vec::new();
    for rule in view.policy.mask_rules() {
        let statement = &rule.statement;
        if view.policy.passthrough || masks.iter().any(|mask| mask.effective.contains(statement)) {
            continue;
        }
        let hint = hint_for_unknown_extension(rule).map(|hint| format!("; {hint}"));
        remarks.push(format!(
            "{statement} masks nothing{}",
            hint.unwrap_or_default()
        ));
    }
    for (device, mask) in view.visible().zip(&masks) {
        for removal in mask.hidden().filter(|removal| removal.is_mandatory) {
            remarks.push(format!(
                "{} is masked, but mandatory on {} with its Vulkan {}, so programs may use it without asking",
                removal.item.name(),
                device.name(),
                mask.caps.api(device.api())
            ));
        }
    }
    remarks
}

//! What the user should know about the `mask` rules.

use vkpick::core::device::Device;
use vkpick::core::plan::Mask;
use vkpick::core::plan::equivalents::Survivors;
use vkpick::core::policy::keys::mask::{Masked, POINTER_TO_DENY};
use vkpick::core::policy::{MaskRule, Policy, Selector};
use vkpick::core::registry::{Api, EXTENSIONS, Feature};
use vkpick::core::text::nearest;

use super::view::View;

const UNASKED: &str = "so programs may use it without asking, and a request for it is let through";

/// From this version on, a device must have one of the features. The last column says so in words.
const ONE_IS_MANDATORY: [(Api, &[&str], &str); 2] = [
    (
        Api(1, 0),
        &[
            "textureCompressionBC",
            "textureCompressionETC2",
            "textureCompressionASTC_LDR",
        ],
        "one set of compressed textures",
    ),
    (
        Api(1, 4),
        &["hostImageCopy"],
        "it, or else a second queue for transfers",
    ),
];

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
        let Masked::Features(names) = &rule.what else {
            continue;
        };
        for feature in names.iter().flat_map(|name| Feature::named(name)) {
            if let Some(since) = feature.mandatory_since() {
                let name = feature.name();
                warnings.push(format!(
                    "{statement}: {name} is mandatory from Vulkan {since}, {UNASKED}"
                ));
            }
        }
    }
    warnings
}

/// Says that a rule masks nothing, and what may have been meant.
fn masks_nothing(rule: &MaskRule, view: &View) -> String {
    let statement = &rule.statement;
    let names_a_device = Selector::parse(&statement.value, |_| None)
        .is_ok_and(|selector| !selector.select(&view.devices).is_empty());
    if names_a_device {
        return format!("{statement} masks nothing; {POINTER_TO_DENY}");
    }
    match hint_for_unknown_extension(rule) {
        Some(hint) => format!("{statement} masks nothing; {hint}"),
        None => format!("{statement} masks nothing"),
    }
}

/// Names each masked feature that was the device's way to meet a demand with several choices.
fn last_choices(device: &impl Device, mask: &Mask) -> Vec<String> {
    let api = mask.caps.api(device.api());
    let is_left = |name: &&str| {
        !mask.hides(name) && Feature::standard(name).is_some_and(|feature| device.supports(feature))
    };
    let mut remarks = Vec::new();
    for (since, choices, demand) in ONE_IS_MANDATORY {
        if api >= since
            && !choices.iter().any(is_left)
            && let Some(name) = choices.iter().find(|name| mask.hides(name))
        {
            remarks.push(format!(
                "{name} is masked on {}, but Vulkan {api} demands {demand}",
                device.name()
            ));
        }
    }
    remarks
}

/// Names the rules that mask nothing on the visible devices or leave an equivalent, then the masks that
/// cannot be enforced.
pub fn remarks(view: &View) -> Vec<String> {
    let masks: Vec<Mask> = view.visible().map(|device| view.mask(device)).collect();
    let mut remarks = Vec::new();
    if !view.policy.passthrough {
        for rule in view.policy.mask_rules() {
            let has_effect = masks
                .iter()
                .any(|mask| mask.effective.contains(&rule.statement));
            if !has_effect {
                remarks.push(masks_nothing(rule, view));
            }
            let mut survivors = Survivors::of(&rule.statement);
            for (device, mask) in view.visible().zip(&masks) {
                survivors.look_at(device, mask, view.policy.api.unwrap_or(device.api()));
            }
            remarks.extend(survivors.sentences());
        }
    }
    for (device, mask) in view.visible().zip(&masks) {
        remarks.extend(last_choices(device, mask));
        for removal in mask.hidden() {
            if removal.is_mandatory {
                remarks.push(format!(
                    "{} is masked, but mandatory on {} with its Vulkan {}, {UNASKED}",
                    removal.item.name(),
                    device.name(),
                    mask.caps.api(device.api())
                ));
            }
        }
    }
    remarks
}

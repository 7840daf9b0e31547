//! What the user should know about the `mask` rules.

use vkpick::device::Device;
use vkpick::plan::Mask;
use vkpick::policy::mask::{Masked, POINTER_TO_DENY};
use vkpick::policy::{MaskRule, Policy, Selector};
use vkpick::registry::{EXTENSIONS, Feature};
use vkpick::text::nearest;

use crate::report::view::View;

const UNASKED: &str = "so programs may use it without asking, and a request for it is let through";

/// For a rule that names no extension of the registry.
fn suggestion(rule: &MaskRule) -> Option<String> {
    let Masked::Extensions(pattern) = &rule.what else {
        return None;
    };
    let names: Vec<&str> = EXTENSIONS
        .iter()
        .map(|extension| extension.name())
        .collect();
    (!names.iter().any(|name| pattern.matches(name))).then_some(())?;
    Some(match nearest(rule.statement.value.text().ok()?, &names)? {
        (0..=3, name) => format!("did you mean `{name}`?"),
        _ => POINTER_TO_DENY.to_owned(),
    })
}

/// What can be said without a device.
pub fn warnings(policy: &Policy) -> Vec<String> {
    let mut warnings = Vec::new();
    for rule @ MaskRule { what, statement } in policy.mask_rules() {
        warnings.extend(
            suggestion(rule)
                .map(|hint| format!("{statement} matches no extension that vkpick knows; {hint}")),
        );
        let Masked::Features(names) = what else {
            continue;
        };
        for row in names.iter().flat_map(|name| Feature::named(name)) {
            let name = row.name();
            warnings.extend(row.mandatory_since().map(|since| {
                format!("{statement}: {name} is mandatory from Vulkan {since}, {UNASKED}")
            }));
        }
    }
    warnings
}

pub fn remarks(view: &View) -> Vec<String> {
    let masks: Vec<(_, Mask)> = view
        .visible()
        .map(|device| (device, view.mask(device)))
        .collect();
    let is_idle = |rule: &&MaskRule| {
        !masks
            .iter()
            .any(|(_, mask)| mask.effective.contains(&rule.statement))
    };
    let idle = view
        .policy
        .mask_rules()
        .filter(|_| !view.policy.passthrough)
        .filter(is_idle)
        .map(|rule| {
            let as_selector = Selector::parse(&rule.statement.value, |_| None);
            let names_a_device =
                as_selector.is_ok_and(|selector| !selector.select(&view.devices).is_empty());
            let hint = if names_a_device {
                Some(POINTER_TO_DENY.to_owned())
            } else {
                suggestion(rule)
            };
            format!(
                "{} masks nothing{}",
                rule.statement,
                hint.map(|hint| format!("; {hint}")).unwrap_or_default()
            )
        });
    let mandatory = masks.iter().flat_map(|(device, mask)| {
        mask.hidden()
            .filter(|removal| removal.is_mandatory)
            .map(|removal| {
                format!(
                    "{} is masked, but mandatory on {} with its Vulkan {}, {UNASKED}",
                    removal.item.name(),
                    device.name(),
                    device.api()
                )
            })
    });
    idle.chain(mandatory).collect()
}

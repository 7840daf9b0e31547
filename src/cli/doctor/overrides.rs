//! Findings about what can overrule the policy files.

use vkpick::policy::foreign::{FORCE_DEFAULT, LAUNCH_VARIABLES, LOADER_ID_FILTERS};
use vkpick::policy::keys::{Affects, KEYS};

use super::{Finding, finding};
use crate::manifests;

const OVERRIDES: [(&str, &[&str]); 5] = [
    (
        "decides which drivers are loaded, before the policy applies",
        &["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"],
    ),
    ("hides devices whatever the policy says, and lifts `avoid`, `dedupe` and `limit`", &LOADER_ID_FILTERS),
    ("hides devices whatever the policy says", &["__VK_LAYER_NV_optimus"]),
    ("replaces the folders where the layer is installed", &["VK_IMPLICIT_LAYER_PATH"]),
    ("overrides the policy's `limit`", &[FORCE_DEFAULT]),
];

fn effect(name: &str) -> Option<String> {
    if let Some(key) =
        KEYS.iter().find(|key| key.row().affects != Affects::Messages && key.variable() == name)
    {
        return Some(format!("overrides the policy's `{key}`"));
    }
    if LAUNCH_VARIABLES.iter().any(|(known, _)| *known == name) {
        return Some("overrides the policy's `prefer` and `order`".to_owned());
    }
    OVERRIDES.iter().find(|(_, names)| names.contains(&name)).map(|(effect, _)| (*effect).to_owned())
}

pub(super) fn findings() -> Vec<Finding> {
    let variables =
        vkpick::platform::variables_starting_with("").into_iter().filter(|(_, value)| !value.is_empty());
    let variables = variables.filter_map(|(name, value)| {
        Some(finding(
            format!("{name}={value} {}", effect(&name)?),
            format!("unset {name}, unless you mean it"),
        ))
    });
    let settings_file = manifests::loader_settings().map(|file| {
        finding(
            format!("the loader settings file {} can reorder or drop layers and devices", file.display()),
            "quit vkconfig, or remove the file",
        )
    });
    variables.chain(settings_file).collect()
}

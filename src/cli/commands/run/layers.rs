//! Sets the variables that make the loader add our layer, and any others, to one program.

use std::env;
use std::process::Command;

use anyhow::{Result, bail};
use vkpick::loader::search::{EXPLICIT_LAYERS, IMPLICIT_LAYERS};
use vkpick::log::Log;
use vkpick::platform::tooling;
use vkpick::text::joined;
use vkpick::{LAYER_NAME, settings};

use crate::install::location::Location;
use crate::install::{cache, payload};
use crate::output;
use crate::survey::{inspect, manifests};

pub const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";

const OLD_VALIDATION: &str = "VK_LAYER_LUNARG_standard_validation";

fn listed(variable: &str, separator: &str) -> Vec<String> {
    env::var(variable)
        .unwrap_or_default()
        .split(separator)
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}

/// As an implicit layer, from a folder that is searched before Mesa's: a named one would come after it.
pub fn enable_layer(command: &mut Command) -> Result<()> {
    let folder = cache::unpack()?;
    let [first, last] = cache::ROOTS.map(|root| folder.join(root));
    let is_installed = [false, true]
        .into_iter()
        .flat_map(Location::live)
        .any(|location| !location.manifests().is_empty());
    let too_old = |oldest: [u32; 3]| {
        Some((
            inspect::installed_loader().filter(|loader| *loader < oldest)?,
            oldest,
        ))
    };
    if let Some((loader, oldest)) = tooling::OLDEST_LOADER_FOR_RUN
        .filter(|_| !is_installed)
        .and_then(too_old)
    {
        let [loader, oldest] = [loader, oldest].map(|version| joined(version, "."));
        bail!(
            "without an install, `run` takes Vulkan loader {oldest}, and this is {loader}; use `vkpick install --opt-in` first"
        );
    }
    if tooling::loader_ignores_user()
        && !Location::live(true).is_ok_and(|location| !location.manifests().is_empty())
    {
        output::warn(
            &"this terminal is elevated, so the Vulkan loader may ignore the layer; use an ordinary one, or `vkpick install --system --opt-in`",
        );
    }
    tooling::add_layer(command, &first, is_installed.then_some(&*last));
    if is_installed {
        // An opt-in install may have a 32-bit layer that this binary lacks.
        command.env(payload::ENABLE, "1");
    }
    // Forcing the layer on would also force an opt-in install's explicit manifest, which lies below Mesa's layer.
    let (ours, others): (Vec<_>, Vec<_>) = manifests::find(&EXPLICIT_LAYERS)
        .into_iter()
        .partition(|layer| layer.name() == LAYER_NAME);
    if !ours.is_empty() {
        // With `first`, which holds no manifest itself, the list is never empty.
        command.env(
            "VK_LAYER_PATH",
            env::join_paths(others.iter().map(|layer| &layer.path).chain([&first]))?,
        );
    }
    Ok(())
}

/// Has the loader add the installed ones of the `wanted` layers below ours.
pub fn enable_other_layers(command: &mut Command, wanted: &[&str], log: &Log) {
    let mut named = listed("VK_INSTANCE_LAYERS", tooling::LIST_SEPARATOR);
    let mut forced = listed("VK_LOADER_LAYERS_ENABLE", ",");
    // Naming ours would move it below Mesa's.
    named.retain(|name| name != LAYER_NAME);
    // A program may turn implicit layers off for itself, as Blender does. This beats that.
    if !settings::is_disabled() && !forced.iter().any(|name| name == LAYER_NAME) {
        forced.push(LAYER_NAME.to_owned());
    }
    for name in wanted {
        let name = if name.eq_ignore_ascii_case(OLD_VALIDATION) {
            VALIDATION
        } else {
            name
        };
        let installed = [
            (IMPLICIT_LAYERS, &mut forced),
            (EXPLICIT_LAYERS, &mut named),
        ]
        .into_iter()
        .find_map(|(kind, list)| {
            manifests::find(&kind)
                .iter()
                .find(|layer| layer.name().eq_ignore_ascii_case(name))
                .map(|layer| (layer.name().to_owned(), list))
        });
        match installed {
            Some((name, list)) => list.extend(Some(name).filter(|name| !list.contains(name))),
            None => log.warn(format_args!(
                "the layer {name} is not installed; running without it"
            )),
        }
    }
    for (variable, names, separator) in [
        ("VK_INSTANCE_LAYERS", named, tooling::LIST_SEPARATOR),
        ("VK_LOADER_LAYERS_ENABLE", forced, ","),
    ] {
        match names.is_empty() {
            true => command.env_remove(variable),
            false => command.env(variable, names.join(separator)),
        };
    }
}

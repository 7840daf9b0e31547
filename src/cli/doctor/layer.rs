//! Findings about our own layer.

use std::{env, fs};

use vkpick::platform::host;
use vkpick::{LAYER_NAME, settings};

use super::{Finding, finding};
use crate::manifests::{IMPLICIT_LAYERS, Manifest, filter_covers};
use crate::payload::{ENABLE, VERSION, VERSION_FIELD};

const MESA_LAYER: &str = "VK_LAYER_MESA_device_select";

fn stale(manifest: &Manifest) -> Option<Finding> {
    // A distribution may name the library and leave its place to the dynamic linker.
    let library = manifest.library().filter(|library| library.is_absolute())?;
    let fix = if host::install_folders(true).is_some_and(|(root, _)| manifest.path.starts_with(root)) {
        "upgrade its package, or run `sudo vkpick install --system` with the flags that it had"
    } else {
        "run `vkpick install` with the flags that it had"
    };
    let state = match (fs::File::open(&library), manifest.text(VERSION_FIELD)) {
        (Err(error), _) => format!("cannot be read: {error}"),
        _ if host::word_size(&library).is_none() => "is damaged".to_owned(),
        (_, Some(VERSION)) => return None,
        (_, version) => format!("is version {}, and this command is {VERSION}", version.unwrap_or("0.1.0")),
    };
    Some(finding(format!("the installed layer is stale: {} {state}", library.display()), fix))
}

fn is_filtered_out(layer: &str) -> bool {
    let is_spared =
        ["VK_LOADER_LAYERS_ENABLE", "VK_LOADER_LAYERS_ALLOW"].iter().any(|name| filter_covers(name, layer));
    filter_covers("VK_LOADER_LAYERS_DISABLE", layer) && !is_spared
}

pub(super) fn findings(drivers: &[Manifest]) -> Vec<Finding> {
    let layers = IMPLICIT_LAYERS.find();
    let is_ours = |layer: &Manifest| layer.name() == LAYER_NAME && layer.is_native();
    let Some(our_place) = layers.iter().position(is_ours) else {
        return vec![finding(
            "the vkpick layer is not installed",
            "run `vkpick install`, or start programs with `vkpick run`",
        )];
    };
    let ours = || layers.iter().filter(|layer| is_ours(layer));
    let is_named = env::var("VK_INSTANCE_LAYERS").is_ok_and(|names| names.contains(LAYER_NAME));
    let mesa_is_on = env::var_os("NODEVICE_SELECT").is_none() && !is_filtered_out(MESA_LAYER);
    let mesa_place = layers.iter().position(|layer| layer.name() == MESA_LAYER).filter(|_| mesa_is_on);
    let serves_32_bits = |manifest: &Manifest| manifest.word_size() == Some(32);
    let checks = [
        (
            settings::is_disabled(),
            "the layer is disabled by VKPICK_DISABLE, whatever its value",
            "unset VKPICK_DISABLE".to_owned(),
        ),
        (
            is_filtered_out(LAYER_NAME),
            "the layer is disabled by VK_LOADER_LAYERS_DISABLE",
            format!("unset it, or set VK_LOADER_LAYERS_ENABLE={LAYER_NAME}"),
        ),
        (
            ours().all(Manifest::awaits_opt_in)
                && !is_named
                && !filter_covers("VK_LOADER_LAYERS_ENABLE", LAYER_NAME),
            "the layer is installed as opt-in, and is off here",
            format!("set {ENABLE}=1, or run `vkpick install` without --opt-in"),
        ),
        (
            layers[our_place].awaits_opt_in() && !ours().all(Manifest::awaits_opt_in),
            "the system's opt-in install is found before yours, so newer loaders leave the layer off",
            "run `vkpick install` again".to_owned(),
        ),
        (
            mesa_place.is_some_and(|mesa_place| mesa_place < our_place),
            "the layer is below Mesa's device-select layer, whose manifest is found first, so Mesa has the last word on order",
            "set NODEVICE_SELECT=1, or use `vkpick install` or `vkpick run`, which come before it".to_owned(),
        ),
        (
            mesa_place.is_some() && is_named,
            "VK_INSTANCE_LAYERS names the layer, which can put it below Mesa's device-select layer",
            format!("use {ENABLE}=1 instead, or set NODEVICE_SELECT=1"),
        ),
        (
            drivers.iter().any(serves_32_bits)
                && !layers.iter().any(|layer| layer.name() == LAYER_NAME && serves_32_bits(layer)),
            "there are 32-bit drivers but no 32-bit vkpick layer, so 32-bit games are not covered",
            "install the x86-64 .deb or tarball, which carries both layers".to_owned(),
        ),
    ];
    let failed =
        checks.into_iter().filter(|(is_so, ..)| *is_so).map(|(_, problem, fix)| finding(problem, fix));
    ours().filter_map(stale).chain(failed).collect()
}

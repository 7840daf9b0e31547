//! Findings about our own layer.

use std::{env, fs};

use vkpick::loader::search::IMPLICIT_LAYERS;
use vkpick::platform::tooling;
use vkpick::{LAYER_NAME, settings};

use super::finding::{Finding, finding, note};
use crate::install::location::Location;
use crate::install::payload::{ENABLE, VERSION};
use crate::survey::manifests::{self, Manifest};

const MESA_LAYER: &str = "VK_LAYER_MESA_device_select";

/// The start of a layer's name, what it does, and the variable that turns it off.
const VENDOR_LAYERS: &[(&str, &str, &str)] = &[
    (
        "VK_LAYER_AMD_switchable_graphics",
        "drops or reorders devices",
        "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1",
    ),
    (
        "VK_LAYER_NV_optimus",
        "reorders or hides devices",
        "DISABLE_LAYER_NV_OPTIMUS_1",
    ),
];

fn stale(manifest: &Manifest) -> Option<Finding> {
    // A distribution may name the library and leave its place to the dynamic linker.
    let library = manifest.library().filter(|library| library.is_absolute())?;
    let fix = if tooling::install_folders(true)
        .is_some_and(|(root, _)| manifest.path.starts_with(root))
    {
        "upgrade its package, or run `vkpick install --system` as an administrator, with the flags that it had"
    } else {
        "run `vkpick install` with the flags that it had"
    };
    let state = match (fs::File::open(&library), manifest.vkpick_version.as_deref()) {
        (Err(error), _) => format!("cannot be read: {error}"),
        _ if tooling::word_size(&library).is_none() => "is damaged".to_owned(),
        (_, Some(VERSION)) => return None,
        (_, version) => format!(
            "is version {}, and this command is {VERSION}",
            version.unwrap_or("0.1.0")
        ),
    };
    Some(finding(
        format!(
            "the installed layer is stale: {} {state}",
            library.display()
        ),
        fix,
    ))
}

/// Whether a loader filter, such as `VK_LOADER_LAYERS_DISABLE`, covers an implicit layer.
fn filter_covers(variable: &str, layer: &str) -> bool {
    let covers = |glob: &str| {
        matches!(glob, "~all~" | "~implicit~")
            || wildmatch::WildMatch::new_case_insensitive(glob).matches(layer)
    };
    env::var(variable).is_ok_and(|filter| filter.split(',').any(covers))
}

fn is_filtered_out(layer: &str) -> bool {
    let is_spared = ["VK_LOADER_LAYERS_ENABLE", "VK_LOADER_LAYERS_ALLOW"]
        .iter()
        .any(|name| filter_covers(name, layer));
    filter_covers("VK_LOADER_LAYERS_DISABLE", layer) && !is_spared
}

fn is_ours(layer: &Manifest) -> bool {
    layer.name() == LAYER_NAME && layer.is_native()
}

fn is_named() -> bool {
    env::var("VK_INSTANCE_LAYERS").is_ok_and(|names| names.contains(LAYER_NAME))
}

fn switched_off(layers: &[Manifest]) -> Option<Finding> {
    let awaits_opt_in = layers
        .iter()
        .filter(|layer| is_ours(layer))
        .all(Manifest::awaits_opt_in)
        && !is_named()
        && !filter_covers("VK_LOADER_LAYERS_ENABLE", LAYER_NAME);
    if settings::is_disabled() {
        Some(note(
            "the layer is disabled by VKPICK_DISABLE, whatever its value",
            "to turn it on, unset VKPICK_DISABLE",
        ))
    } else if is_filtered_out(LAYER_NAME) {
        let fix = format!("to turn it on, unset that or set VK_LOADER_LAYERS_ENABLE={LAYER_NAME}");
        Some(note(
            "the layer is disabled by VK_LOADER_LAYERS_DISABLE",
            fix,
        ))
    } else {
        let fix =
            format!("to turn it on, set {ENABLE}=1, or run `vkpick install` without --opt-in");
        (awaits_opt_in && layers.iter().any(is_ours))
            .then(|| note("the layer is installed as opt-in, and is off here", fix))
    }
}

pub(super) fn is_off_on_purpose() -> bool {
    switched_off(&manifests::find(&IMPLICIT_LAYERS)).is_some()
}

fn vendor_layers(layers: &[Manifest], our_place: usize) -> impl Iterator<Item = Finding> {
    VENDOR_LAYERS
        .iter()
        .filter_map(move |(prefix, effect, switch)| {
            let is_on = |layer: &Manifest| {
                layer.is_native() && !layer.awaits_opt_in() && !is_filtered_out(layer.name())
            };
            let place = layers
                .iter()
                .position(|layer| layer.name().starts_with(prefix) && is_on(layer));
            let place = place.filter(|_| env::var_os(switch).is_none())?;
            let is_above = place < our_place;
            // It is no fault where the system puts it there, or where the user has switched it on.
            let is_fault =
                is_above && !tooling::VENDOR_LAYERS_COME_FIRST && !layers[place].is_opt_in();
            let when = if is_above {
                "after vkpick, so it has the last word"
            } else {
                "before vkpick sees them"
            };
            let problem = format!("{} {effect} {when}", layers[place].name());
            Some(Finding {
                is_fault,
                ..finding(problem, format!("set {switch}=1"))
            })
        })
}

/// `loader` is its version, if it could be asked.
pub(super) fn findings(drivers: &[Manifest], loader: Option<[u32; 3]>) -> Vec<Finding> {
    let layers = manifests::find(&IMPLICIT_LAYERS);
    let Some(our_place) = layers.iter().position(is_ours) else {
        return vec![finding(
            "the vkpick layer is not installed",
            "run `vkpick install`, or start programs with `vkpick run`",
        )];
    };
    let ours = || layers.iter().filter(|layer| is_ours(layer));
    let is_before = |version: [u32; 3]| loader.is_some_and(|loader| loader < version);
    let mesa_is_on = env::var_os("NODEVICE_SELECT").is_none() && !is_filtered_out(MESA_LAYER);
    let mesa_place = layers
        .iter()
        .position(|layer| layer.name() == MESA_LAYER)
        .filter(|_| mesa_is_on);
    // Such a loader searches the user's folder last.
    let is_last = is_before([1, 2, 191])
        && Location::live(false)
            .is_ok_and(|location| ours().all(|it| it.path.starts_with(&location.root)));
    let serves_32_bits = |manifest: &Manifest| manifest.word_size() == Some(32);
    let has_32_bits = layers
        .iter()
        .any(|layer| layer.name() == LAYER_NAME && serves_32_bits(layer));
    let checks = [
        (
            layers[our_place].awaits_opt_in() && !ours().all(Manifest::awaits_opt_in),
            finding(
                "the system's opt-in install is found before yours, so newer loaders leave the layer off",
                "run `vkpick install` again",
            ),
        ),
        (
            mesa_place.is_some_and(|mesa_place| mesa_place < our_place || is_last),
            finding(
                "the layer is below Mesa's device-select layer, whose manifest is found first, so Mesa has the last word on order",
                "set NODEVICE_SELECT=1, or use `vkpick run` or `vkpick install --system`, which come before it",
            ),
        ),
        (
            mesa_place.is_some() && is_named(),
            finding(
                "VK_INSTANCE_LAYERS names the layer, which can put it below Mesa's device-select layer",
                format!("use {ENABLE}=1 instead, or set NODEVICE_SELECT=1"),
            ),
        ),
        (
            tooling::loader_ignores_user()
                && Location::live(true).is_ok_and(|location| location.manifests().is_empty()),
            note(
                "this terminal is elevated, so its programs get no user's layer",
                "use an ordinary one, or `vkpick install --system`",
            ),
        ),
        (
            has_32_bits && is_before([1, 2, 169]),
            finding(
                "this loader keeps only one manifest of a name, so either 32-bit or 64-bit programs lack the layer",
                "update the loader, or remove VkLayer_vkpick_32.json",
            ),
        ),
        (
            drivers.iter().any(serves_32_bits) && !has_32_bits,
            note(
                "there are 32-bit drivers but no 32-bit vkpick layer, so 32-bit games are not covered",
                "the x86-64 .deb, tarball and zip carry both layers",
            ),
        ),
    ];
    let failed = checks
        .into_iter()
        .filter_map(|(is_so, finding)| is_so.then_some(finding));
    ours()
        .filter_map(stale)
        .chain(switched_off(&layers))
        .chain(failed)
        .chain(vendor_layers(&layers, our_place))
        .collect()
}

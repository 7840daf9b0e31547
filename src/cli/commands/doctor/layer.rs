//! Findings about our own layer.

use std::path::Path;
use std::{env, fs};

use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{
    ALLOW_LAYERS, DISABLE_LAYERS, DISABLE_MESA_LAYER, ENABLE_LAYERS, INSTANCE_LAYERS, VKPICK_ENABLE,
};
use vkpick::core::loader::LoaderVersion;
use vkpick::system::manifests::IMPLICIT_LAYERS;
use vkpick::system::platform::tooling;
use vkpick::system::settings;

use super::finding::{Finding, finding, note};
use crate::install::location::{Location, system_has_install};
use crate::install::payload::{VERSION, files_behind};
use crate::probe::manifests::{self, Manifest};

const MESA_LAYER: &str = "VK_LAYER_MESA_device_select";

/// A GPU vendor's layer that changes the list of devices.
struct VendorLayer {
    name_prefix: &'static str,
    effect: &'static str,
    /// The variable that turns it off.
    switch: &'static str,
}

const VENDOR_LAYERS: [VendorLayer; 2] = [
    VendorLayer {
        name_prefix: "VK_LAYER_AMD_switchable_graphics",
        effect: "drops or reorders devices",
        switch: "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1",
    },
    VendorLayer {
        name_prefix: "VK_LAYER_NV_optimus",
        effect: "reorders or hides devices",
        switch: "DISABLE_LAYER_NV_OPTIMUS_1",
    },
];

/// What is wrong with an installed library, whose manifest gives this version.
fn library_defect(library: &Path, version: Option<&str>) -> Option<String> {
    if let Err(error) = fs::File::open(library) {
        return Some(format!("cannot be read: {error}"));
    }
    if tooling::bitness(library).is_none() {
        return Some("is damaged".to_owned());
    }
    // Only the first release left it out.
    let version = version.unwrap_or("0.1.0");
    if version != VERSION {
        return Some(format!(
            "is version {version}, and this command is {VERSION}"
        ));
    }
    None
}

fn how_to_reinstall(manifest: &Manifest) -> &'static str {
    let is_system =
        tooling::install_directories(true).is_some_and(|(root, _)| manifest.path.starts_with(root));
    if is_system {
        "upgrade its package, or run `vkpick install --system` as an administrator, with the flags that it had"
    } else {
        "run `vkpick install` with the flags that it had"
    }
}

fn stale(manifest: &Manifest) -> Option<Finding> {
    // A distribution may name the library and leave its place to the dynamic linker.
    let library = manifest.library().filter(|library| library.is_absolute())?;
    let library = files_behind(library).swap_remove(0);
    let defect = library_defect(&library, manifest.vkpick_version.as_deref())?;
    let problem = format!(
        "the installed layer is stale: {} {defect}",
        library.display()
    );
    Some(finding(problem, how_to_reinstall(manifest)))
}

/// It is a fault whatever this machine's loader is, since programs bundle their own.
fn harmful_hook(manifest: &Manifest) -> Option<Finding> {
    if manifest.name() != LAYER_NAME || !manifest.hooks_version_query() {
        return None;
    }
    let problem = format!(
        "{} is an old manifest, with which Vulkan loaders before {} lose other layers",
        manifest.path.display(),
        LoaderVersion::SURVIVES_A_VERSION_HOOK
    );
    Some(finding(problem, how_to_reinstall(manifest)))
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
    let is_spared = filter_covers(ENABLE_LAYERS, layer) || filter_covers(ALLOW_LAYERS, layer);
    filter_covers(DISABLE_LAYERS, layer) && !is_spared
}

fn is_ours(layer: &Manifest) -> bool {
    layer.name() == LAYER_NAME && layer.is_native()
}

fn is_named() -> bool {
    env::var(INSTANCE_LAYERS).is_ok_and(|names| names.contains(LAYER_NAME))
}

fn ours(layers: &[Manifest]) -> impl Iterator<Item = &Manifest> {
    layers.iter().filter(|layer| is_ours(layer))
}

fn awaits_opt_in(layers: &[Manifest]) -> bool {
    let is_forced = is_named() || filter_covers(ENABLE_LAYERS, LAYER_NAME);
    !is_forced && layers.iter().any(is_ours) && ours(layers).all(Manifest::awaits_opt_in)
}

fn switched_off(layers: &[Manifest]) -> Option<Finding> {
    if settings::is_disabled() {
        return Some(note(
            "the layer is disabled by VKPICK_DISABLE, whatever its value",
            "to turn it on, unset VKPICK_DISABLE",
        ));
    }
    if is_filtered_out(LAYER_NAME) {
        return Some(note(
            "the layer is disabled by VK_LOADER_LAYERS_DISABLE",
            format!("to turn it on, unset that or set VK_LOADER_LAYERS_ENABLE={LAYER_NAME}"),
        ));
    }
    if awaits_opt_in(layers) {
        return Some(note(
            "the layer is installed as opt-in, and is off here",
            format!(
                "to turn it on, set {VKPICK_ENABLE}=1, or run `vkpick install` without --opt-in"
            ),
        ));
    }
    None
}

pub(super) fn is_off_on_purpose() -> bool {
    switched_off(&manifests::find(&IMPLICIT_LAYERS)).is_some()
}

/// The implicit layers of a machine that has ours.
struct Installed {
    /// In the order in which the loader finds them. The first is nearest to the program.
    layers: Vec<Manifest>,
    our_place: usize,
    loader: Option<LoaderVersion>,
}

impl Installed {
    fn loader_is_before(&self, version: LoaderVersion) -> bool {
        self.loader.is_some_and(|loader| loader < version)
    }

    fn is_only_in_users_directory(&self) -> bool {
        let Ok(user) = Location::live(false) else {
            return false;
        };
        ours(&self.layers).all(|layer| layer.path.starts_with(&user.root))
    }

    fn shadowed_by_opt_in(&self) -> Option<Finding> {
        let first_is_off = self.layers[self.our_place].awaits_opt_in();
        let another_is_on = ours(&self.layers).any(|layer| !layer.awaits_opt_in());
        if first_is_off && another_is_on {
            return Some(finding(
                "the system's opt-in install is found before yours, so newer loaders leave the layer off",
                "run `vkpick install` again",
            ));
        }
        None
    }

    /// `None` if Mesa's layer is missing or off.
    fn mesa_place(&self) -> Option<usize> {
        if env::var_os(DISABLE_MESA_LAYER).is_some() || is_filtered_out(MESA_LAYER) {
            return None;
        }
        self.layers
            .iter()
            .position(|layer| layer.name() == MESA_LAYER)
    }

    fn below_mesa(&self) -> Vec<Finding> {
        let Some(mesa_place) = self.mesa_place() else {
            return Vec::new();
        };
        let mut findings = Vec::new();
        let is_last = self.loader_is_before(LoaderVersion::SEARCHES_HOME_BEFORE_USR)
            && self.is_only_in_users_directory();
        if mesa_place < self.our_place || is_last {
            findings.push(finding(
                "the layer is below Mesa's device-select layer, whose manifest is found first, so Mesa has the last word on order",
                "set NODEVICE_SELECT=1, or use `vkpick run` or `vkpick install --system`, which come before it",
            ));
        }
        if is_named() {
            findings.push(finding(
                "VK_INSTANCE_LAYERS names the layer, which can put it below Mesa's device-select layer",
                format!("use {VKPICK_ENABLE}=1 instead, or set NODEVICE_SELECT=1"),
            ));
        }
        findings
    }

    fn uncovered_bitness(&self, drivers: &[Manifest]) -> Option<Finding> {
        let is_32_bit = |manifest: &Manifest| manifest.bitness() == Some(32);
        let our_manifests = || {
            self.layers
                .iter()
                .filter(|layer| layer.name() == LAYER_NAME)
        };
        let has_32_bit_layer = our_manifests().any(Manifest::serves_32_bit_programs);
        if our_manifests().any(is_32_bit)
            && self.loader_is_before(LoaderVersion::KEEPS_MANIFESTS_OF_ONE_NAME)
        {
            return Some(finding(
                "this loader keeps only one manifest of a name, so either 32-bit or 64-bit programs lack the layer",
                "update the loader, or remove VkLayer_vkpick_32.json",
            ));
        }
        if !has_32_bit_layer && drivers.iter().any(is_32_bit) {
            return Some(note(
                "there are 32-bit drivers but no 32-bit vkpick layer, so 32-bit games are not covered",
                "the x86-64 .deb, tarball and zip carry both layers",
            ));
        }
        None
    }

    fn interference_by(&self, vendor: &VendorLayer) -> Option<Finding> {
        if env::var_os(vendor.switch).is_some() {
            return None;
        }
        let is_on = |layer: &Manifest| {
            layer.is_native() && !layer.awaits_opt_in() && !is_filtered_out(layer.name())
        };
        let place = self
            .layers
            .iter()
            .position(|layer| layer.name().starts_with(vendor.name_prefix) && is_on(layer))?;
        let layer = &self.layers[place];
        let is_above = place < self.our_place;
        let when = if is_above {
            "after vkpick, so it has the last word"
        } else {
            "before vkpick sees them"
        };
        let problem = format!("{} {} {when}", layer.name(), vendor.effect);
        let fix = format!("set {}=1", vendor.switch);
        // It is no fault where the system puts it there, or where the user has switched it on.
        let is_problem = is_above && !tooling::VENDOR_LAYERS_COME_FIRST && !layer.is_opt_in();
        Some(finding(problem, fix).problem_if(is_problem))
    }
}

fn elevated_terminal() -> Option<Finding> {
    if tooling::loader_ignores_user() && !system_has_install() {
        return Some(note(
            "this terminal is elevated, so its programs get no user's layer",
            "use an ordinary one, or `vkpick install --system`",
        ));
    }
    None
}

/// `loader` is its version, if it could be asked.
pub(super) fn findings(drivers: &[Manifest], loader: Option<LoaderVersion>) -> Vec<Finding> {
    let layers = manifests::find(&IMPLICIT_LAYERS);
    let Some(our_place) = layers.iter().position(is_ours) else {
        return vec![finding(
            "the vkpick layer is not installed",
            "run `vkpick install`, or start programs with `vkpick run`",
        )];
    };
    let mut findings: Vec<Finding> = ours(&layers).filter_map(stale).collect();
    findings.extend(layers.iter().filter_map(harmful_hook));
    findings.extend(switched_off(&layers));

    let installed = Installed {
        layers,
        our_place,
        loader,
    };
    findings.extend(installed.shadowed_by_opt_in());
    findings.extend(installed.below_mesa());
    findings.extend(elevated_terminal());
    findings.extend(installed.uncovered_bitness(drivers));
    for vendor in &VENDOR_LAYERS {
        findings.extend(installed.interference_by(vendor));
    }
    findings
}

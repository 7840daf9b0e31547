//! A model of the Vulkan loader: which implicit layers it finds for a program, and which it turns on.

mod settings;
pub mod status;

use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{
    ADD_IMPLICIT_LAYER_PATH, ALLOW_LAYERS, DISABLE_LAYERS, ENABLE_LAYERS, IMPLICIT_LAYER_PATH,
    INSTANCE_LAYERS,
};
use vkpick::core::loader::LoaderVersion;
use vkpick::core::policy::external::amd_layer;
use vkpick::system::manifests::{IMPLICIT_LAYERS, loader_settings};
use vkpick::system::platform::{Environment, tooling};

use crate::manifests::{self, Manifest};
use settings::SettingsFile;

pub const MESA_LAYER: &str = "VK_LAYER_MESA_device_select";

/// A GPU vendor's layer that changes the list of devices.
pub struct VendorLayer {
    pub name_prefix: &'static str,
    pub effect: &'static str,
    /// The variable that turns it off.
    pub switch: &'static str,
}

pub const VENDOR_LAYERS: [VendorLayer; 2] = [
    VendorLayer {
        name_prefix: amd_layer::NAME_PREFIX,
        effect: "drops or reorders devices",
        switch: amd_layer::OFF_SWITCH,
    },
    VendorLayer {
        name_prefix: "VK_LAYER_NV_optimus",
        effect: "reorders or hides devices",
        switch: "DISABLE_LAYER_NV_OPTIMUS_1",
    },
];

/// The first loader that heeds each variable.
const HEEDED_SINCE: [(&str, LoaderVersion); 5] = [
    (DISABLE_LAYERS, LoaderVersion::HAS_LAYER_FILTERS),
    (ENABLE_LAYERS, LoaderVersion::HAS_LAYER_FILTERS),
    (ALLOW_LAYERS, LoaderVersion::HAS_ALLOWED_LAYERS),
    (IMPLICIT_LAYER_PATH, LoaderVersion::HAS_IMPLICIT_LAYER_PATH),
    (
        ADD_IMPLICIT_LAYER_PATH,
        LoaderVersion::HAS_IMPLICIT_LAYER_PATH,
    ),
];

/// The implicit layers in one environment.
pub struct Layers {
    /// In the order in which the loader finds them. The first is nearest to the program.
    pub manifests: Vec<Manifest>,
    pub settings: Option<SettingsFile>,
    /// Without the variables that this loader is too old for.
    environment: Environment,
}

impl Layers {
    /// `loader` gives the loader's version, and is asked only where that matters.
    pub fn find(environment: &Environment, loader: impl Fn() -> Option<LoaderVersion>) -> Self {
        let is_before = |version| loader().is_some_and(|loader| loader < version);
        let mut environment = environment.clone();
        for (variable, since) in HEEDED_SINCE {
            if environment.has(variable) && is_before(since) {
                environment.unset(variable);
            }
        }
        let mut settings = None;
        if let Some(path) = loader_settings(&environment)
            && !is_before(LoaderVersion::HAS_SETTINGS_FILE)
        {
            settings = Some(SettingsFile::read(path));
        }
        Self {
            manifests: manifests::find(&IMPLICIT_LAYERS, &environment),
            settings,
            environment,
        }
    }

    /// Of either bitness.
    pub fn ours(&self) -> impl Iterator<Item = &Manifest> {
        self.manifests
            .iter()
            .filter(|layer| layer.name() == LAYER_NAME)
    }

    pub fn has_ours_before(&self, place: usize) -> bool {
        let mut earlier = self.manifests[..place].iter();
        earlier.any(|layer| layer.name() == LAYER_NAME && layer.is_native())
    }

    /// Whether a filter, such as `VK_LOADER_LAYERS_DISABLE`, covers an implicit layer.
    fn filter_covers(&self, variable: &str, layer: &str) -> bool {
        let covers = |glob: &str| {
            matches!(glob, "~all~" | "~implicit~")
                || wildmatch::WildMatch::new_case_insensitive(glob).matches(layer)
        };
        let filter = self.environment.get(variable).unwrap_or_default();
        filter.split(',').any(covers)
    }

    fn is_filtered_out(&self, layer: &str) -> bool {
        // Under a settings file, the filter that disables beats the one that enables.
        let is_forced = self.settings.is_none() && self.filter_covers(ENABLE_LAYERS, layer);
        let is_spared = is_forced || self.filter_covers(ALLOW_LAYERS, layer);
        self.filter_covers(DISABLE_LAYERS, layer) && !is_spared
    }

    fn is_named(&self, layer: &str) -> bool {
        let names = self.environment.get(INSTANCE_LAYERS).unwrap_or_default();
        names
            .split(tooling::LIST_SEPARATOR)
            .any(|name| name == layer)
    }

    fn awaits_opt_in(&self, layer: &Manifest) -> bool {
        let is_forced =
            self.is_named(layer.name()) || self.filter_covers(ENABLE_LAYERS, layer.name());
        !is_forced && layer.awaits_opt_in(&self.environment)
    }

    /// The place in `manifests` of the first layer that is on and whose name starts like this.
    pub fn place_of(&self, prefix: &str) -> Option<usize> {
        self.manifests.iter().position(|layer| {
            let is_switched_off = layer
                .off_switch()
                .is_some_and(|name| self.environment.has(name));
            layer.name().starts_with(prefix)
                && layer.is_native()
                && !is_switched_off
                && !self.awaits_opt_in(layer)
                && !self.is_filtered_out(layer.name())
        })
    }
}

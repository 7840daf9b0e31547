//! Sets the variables that make the loader add our layer, and any others, to one program.

use std::env;
use std::path::Path;

use anyhow::{Result, bail};
use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{ENABLE_LAYERS, INSTANCE_LAYERS, LAYER_PATH, VKPICK_ENABLE};
use vkpick::core::loader::LoaderVersion;
use vkpick::system::manifests::{EXPLICIT_LAYERS, IMPLICIT_LAYERS, ManifestKind};
use vkpick::system::platform::{Environment, tooling};
use vkpick::system::settings;

use crate::context::Context;
use crate::diagnostic::Kind;
use crate::install::cache;
use crate::install::location::{system_has_install, user_has_install};
use crate::loader::manifests;
use crate::output;

pub const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";

const OLD_VALIDATION: &str = "VK_LAYER_LUNARG_standard_validation";

/// A variable of the loader's that lists layers.
struct LayerList {
    variable: &'static str,
    separator: &'static str,
    names: Vec<String>,
}

impl LayerList {
    fn inherited(
        environment: &Environment,
        variable: &'static str,
        separator: &'static str,
    ) -> Self {
        let value = environment.get(variable).unwrap_or_default();
        let names = value
            .split(separator)
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect();
        Self {
            variable,
            separator,
            names,
        }
    }

    fn add(&mut self, name: String) {
        if !self.names.contains(&name) {
            self.names.push(name);
        }
    }

    fn pass_to(&self, environment: &mut Environment) {
        if self.names.is_empty() {
            environment.unset(self.variable);
        } else {
            environment.set(self.variable, self.names.join(self.separator));
        }
    }
}

/// An old loader for Windows finds only the layers that are installed.
fn refuse_old_loader(context: &Context) -> Result<()> {
    if let Some(oldest) = tooling::OLDEST_LOADER_FOR_RUN
        && let Some(loader) = context.prober.loader_version()
        && loader < oldest
    {
        bail!(
            "without an install, `run` takes Vulkan loader {oldest}, and this is {loader}; use `vkpick install --opt-in` first"
        );
    }
    Ok(())
}

/// The loader reads an installed manifest too, so our own copy cannot make up for an old one.
fn warn_of_old_manifest(context: &Context) {
    if let Some(old) = context
        .layers()
        .ours()
        .find(|layer| layer.hooks_version_query())
        && let Some(loader) = context.prober.loader_version()
        && loader < LoaderVersion::SURVIVES_A_VERSION_HOOK
    {
        output::warn(&Kind::StaleInstall.problem(format!(
            "{} is an old manifest, with which Vulkan loader {loader} loses layers; `vkpick doctor` says how to replace it",
            old.path.display()
        )));
    }
}

/// Forcing the layer on would also force an opt-in install's explicit manifest, which lies below Mesa's layer.
/// `filler` is a directory without manifests, which keeps the search path from being empty.
fn hide_our_explicit_manifest(
    context: &Context,
    environment: &mut Environment,
    filler: &Path,
) -> Result<()> {
    let (ours, others): (Vec<_>, Vec<_>) = manifests::find(&EXPLICIT_LAYERS, environment)
        .into_iter()
        .partition(|layer| layer.name() == LAYER_NAME);
    let heeds_force = |loader: LoaderVersion| loader >= LoaderVersion::HAS_LAYER_FILTERS;
    if ours.is_empty() || !context.prober.loader_version().is_none_or(heeds_force) {
        return Ok(());
    }
    // An old loader, which a program may bundle, takes only directories. So a file is named only beside ours.
    let mut paths: Vec<&Path> = Vec::new();
    for layer in &others {
        let directory = layer.path.parent();
        let is_beside_ours = ours.iter().any(|our| our.path.parent() == directory);
        let path = match directory {
            Some(directory)
                if !is_beside_ours
                    && !EXPLICIT_LAYERS.is_named_as_a_file(environment, &layer.path) =>
            {
                directory
            }
            _ => &layer.path,
        };
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths.push(filler);
    environment.set(LAYER_PATH, env::join_paths(paths)?);
    Ok(())
}

/// As an implicit layer, from a directory that is searched before Mesa's: a named one would come after it.
pub fn enable_layer(context: &Context, environment: &mut Environment) -> Result<()> {
    let directory = cache::unpack()?;
    let [first, last] = cache::ROOTS.map(|root| directory.join(root));
    if user_has_install() || system_has_install() {
        warn_of_old_manifest(context);
        tooling::add_layer(environment, &first, Some(&last));
        // An opt-in install may have a 32-bit layer that this binary lacks.
        environment.set(VKPICK_ENABLE, "1");
    } else {
        refuse_old_loader(context)?;
        tooling::add_layer(environment, &first, None);
    }
    hide_our_explicit_manifest(context, environment, &first)
}

/// The name as the layer's manifest spells it.
fn installed_name(environment: &Environment, kind: &ManifestKind, name: &str) -> Option<String> {
    let layers = manifests::find(kind, environment);
    let layer = layers
        .iter()
        .find(|layer| layer.name().eq_ignore_ascii_case(name))?;
    Some(layer.name().to_owned())
}

/// Has the loader add the installed ones of the `wanted` layers below ours. Gives those that are missing.
pub fn enable_other_layers<'a>(environment: &mut Environment, wanted: &[&'a str]) -> Vec<&'a str> {
    let mut missing = Vec::new();
    let mut named = LayerList::inherited(environment, INSTANCE_LAYERS, tooling::LIST_SEPARATOR);
    let mut forced = LayerList::inherited(environment, ENABLE_LAYERS, ",");
    // Naming ours would move it below Mesa's.
    named.names.retain(|name| name != LAYER_NAME);
    // A program may turn implicit layers off for itself, as Blender does. This beats that.
    if !settings::is_disabled(environment) {
        forced.add(LAYER_NAME.to_owned());
    }
    for mut name in wanted.iter().copied() {
        if name.eq_ignore_ascii_case(OLD_VALIDATION) {
            name = VALIDATION;
        }
        if let Some(name) = installed_name(environment, &IMPLICIT_LAYERS, name) {
            forced.add(name);
        } else if let Some(name) = installed_name(environment, &EXPLICIT_LAYERS, name) {
            named.add(name);
        } else {
            missing.push(name);
        }
    }
    named.pass_to(environment);
    forced.pass_to(environment);
    missing
}

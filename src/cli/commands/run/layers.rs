//! Sets the variables that make the loader add our layer, and any others, to one program.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{ENABLE_LAYERS, INSTANCE_LAYERS, LAYER_PATH, VKPICK_ENABLE};
use vkpick::core::loader::LoaderVersion;
use vkpick::core::policy::external::amd_layer;
use vkpick::system::manifests::{EXPLICIT_LAYERS, IMPLICIT_LAYERS, ManifestKind};
use vkpick::system::platform::{Environment, tooling};
use vkpick::system::settings;

use crate::context::Context;
use crate::install::cache;
use crate::install::location::Location;
use crate::install::payload::{self, META_LAYER, VERSION};
use crate::loader::MESA_LAYER;
use crate::manifests::{self, Manifest};

pub const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";

const OLD_VALIDATION: &str = "VK_LAYER_LUNARG_standard_validation";

/// How the names of the layers that choose devices start.
const CHOOSERS: [&str; 4] = [
    LAYER_NAME,
    MESA_LAYER,
    amd_layer::NAME_PREFIX,
    "VK_LAYER_NV_optimus",
];

/// A variable of the loader's that lists layers.
struct LayerList {
    variable: &'static str,
    separator: &'static str,
    names: Vec<String>,
}

impl LayerList {
    fn named(environment: &Environment) -> Self {
        Self::inherited(environment, INSTANCE_LAYERS, tooling::LIST_SEPARATOR)
    }

    fn forced(environment: &Environment) -> Self {
        Self::inherited(environment, ENABLE_LAYERS, ",")
    }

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

/// The root of an install that does all that a copy would: it is this build, and no layer that chooses devices
/// is found before it. In any doubt there is none, since a copy costs only a warning.
fn root_of_current_install(
    context: &Context,
    environment: &Environment,
    installs: &[Manifest],
) -> Option<PathBuf> {
    let libraries = payload::libraries().ok()?;
    let is_current = |layer: &Manifest| {
        let library = layer.library().unwrap_or_default();
        layer.vkpick_version.as_deref() == Some(VERSION)
            && payload::is_current(&libraries, &library)
    };
    let chooses = |layer: &Manifest| {
        CHOOSERS.iter().any(|it| layer.name().starts_with(it)) && layer.is_switched_on(environment)
    };
    let first = manifests::find(&IMPLICIT_LAYERS, environment)
        .into_iter()
        .find(chooses)?;
    let root = first.path.ancestors().nth(3)?;
    let is_searched_last = || {
        Location::live(false).is_ok_and(|user| user.root == root)
            && context.prober.loader_version() < Some(LoaderVersion::SEARCHES_HOME_BEFORE_USR)
    };
    let will_do =
        first.name() == LAYER_NAME && installs.iter().all(is_current) && !is_searched_last();
    will_do.then(|| root.to_owned())
}

/// A copy comes as an implicit layer, from a directory that is searched before Mesa's: a named one would
/// come after it. Beside an install, a copy makes newer loaders warn the program.
pub fn enable_layer(context: &Context, environment: &mut Environment) -> Result<()> {
    let installs = manifests::ours(environment);
    let has_install = !installs.is_empty();
    if has_install {
        // An opt-in install may have a 32-bit layer that this binary lacks.
        environment.set(VKPICK_ENABLE, "1");
    } else {
        refuse_old_loader(context)?;
    }
    if let Some(root) = root_of_current_install(context, environment, &installs) {
        // A child with another home would not find it. The loader searches a directory only once.
        let is_in =
            |user: Location| user.root == root || user.priority_root.as_ref() == Some(&root);
        if Location::live(false).is_ok_and(is_in) {
            tooling::add_late_layer(environment, &root);
        }
        return hide_our_explicit_manifest(context, environment, &root.join("vulkan"));
    }
    let directory = cache::unpack()?;
    let [first, last] = cache::ROOTS.map(|root| directory.join(root));
    tooling::add_layer(environment, &first);
    // Of two manifests with one name, older loaders take the last.
    if has_install {
        tooling::add_late_layer(environment, &last);
    }
    hide_our_explicit_manifest(context, environment, &first)
}

/// Puts the validation layer above ours, where it sees the program's own calls and the devices as the
/// program does. It comes after `enable_layer`, so as to be found before that.
pub fn raise_validation(context: &Context, environment: &mut Environment) -> Result<()> {
    let Some(layer) = installed_as_either(environment, VALIDATION) else {
        return Ok(());
    };
    let root = cache::unpack()?.join(cache::VALIDATION_ROOT);
    cache::write_missing(&[payload::meta_manifest(
        &root,
        VALIDATION,
        &layer.api_version,
    )?])?;
    tooling::add_top_layer(environment, &root);
    let mut named = LayerList::named(environment);
    let mut forced = LayerList::forced(environment);
    // Where they do no harm, the names stay, for a child that loses our directory.
    let loader = context.prober.loader_version();
    let finds_ours = loader >= tooling::OLDEST_LOADER_FOR_RUN;
    if loader < Some(LoaderVersion::LETS_A_META_LAYER_PLACE_A_NAMED_ONE) && finds_ours {
        for list in [&mut named, &mut forced] {
            list.names
                .retain(|name| !name.to_lowercase().contains("validation"));
        }
    }
    forced.add(META_LAYER.to_owned());
    named.pass_to(environment);
    forced.pass_to(environment);
    Ok(())
}

fn installed(environment: &Environment, kind: &ManifestKind, name: &str) -> Option<Manifest> {
    let name = if name.eq_ignore_ascii_case(OLD_VALIDATION) {
        VALIDATION
    } else {
        name
    };
    let mut layers = manifests::find(kind, environment).into_iter();
    layers.find(|layer| layer.name().eq_ignore_ascii_case(name))
}

fn installed_as_either(environment: &Environment, name: &str) -> Option<Manifest> {
    installed(environment, &IMPLICIT_LAYERS, name)
        .or_else(|| installed(environment, &EXPLICIT_LAYERS, name))
}

/// The layers that a name brings into the chain, as the loader spells them.
pub fn standing_for(environment: &Environment, name: &str) -> Vec<String> {
    match installed_as_either(environment, name) {
        Some(meta) if !meta.component_layers.is_empty() => meta.component_layers,
        Some(layer) => vec![layer.name().to_owned()],
        None => vec![name.to_owned()],
    }
}

/// Has the loader add the installed ones of the `wanted` layers below ours. Gives those that are missing.
pub fn enable_other_layers<'a>(environment: &mut Environment, wanted: &[&'a str]) -> Vec<&'a str> {
    let mut missing = Vec::new();
    let mut named = LayerList::named(environment);
    let mut forced = LayerList::forced(environment);
    // Naming ours would move it below Mesa's.
    named.names.retain(|name| name != LAYER_NAME);
    // A program may turn implicit layers off for itself, as Blender does. This beats that.
    if !settings::is_disabled(environment) {
        forced.add(LAYER_NAME.to_owned());
    }
    for &name in wanted {
        if let Some(layer) = installed(environment, &IMPLICIT_LAYERS, name) {
            forced.add(layer.name().to_owned());
        } else if let Some(layer) = installed(environment, &EXPLICIT_LAYERS, name) {
            named.add(layer.name().to_owned());
        } else {
            missing.push(name);
        }
    }
    named.pass_to(environment);
    forced.pass_to(environment);
    missing
}

//! Whether a program gets our layer, and in which place. Every command asks `layer_status`.

use std::path::{Path, PathBuf};

use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{
    DISABLE_LAYERS, DISABLE_MESA_LAYER, IMPLICIT_LAYER_PATH, INSTANCE_LAYERS, STEAM_IMPORTS_LAYERS,
    VKPICK_DISABLE, VKPICK_ENABLE,
};
use vkpick::core::loader::LoaderVersion;
use vkpick::system::platform::tooling;

use super::MESA_LAYER;
use super::settings::{Control, ListedLayer, place_in};
use crate::context::{Context, Sandbox};
use crate::diagnostic::{Diagnostic, Kind};
use crate::install::flatpak::Flatpak;
use crate::install::location::{Location, system_has_install};
use crate::manifests::Manifest;

/// Why a program does not get the layer.
#[derive(Clone, PartialEq)]
pub enum NotLoaded {
    Disabled,
    /// The loader's filter covers it.
    FilteredOut,
    /// The loader's search is replaced by one that does not find it.
    SearchReplaced,
    /// The settings file at this path turns it off, or has no place for it.
    SettingsFile(PathBuf),
    /// With the application's ID.
    Flatpak(String),
    Snap,
    Sandbox,
    /// Steam's container has been told to leave the host's layers out.
    NotImported,
    NotInstalled,
    OptIn,
    /// An install that is on comes after one that is opt-in.
    ShadowedByOptIn,
    No32BitLayer,
    Elevated,
}

/// Mesa's device-select layer has the last word on order if it is nearer to the program.
#[derive(Clone, PartialEq)]
pub enum Placement {
    AboveMesa,
    BelowMesaBySearch,
    BelowMesaByName,
    BelowMesaBySettings(PathBuf),
}

pub fn layer_status(context: &Context) -> Result<Placement, NotLoaded> {
    let layers = context.layers();
    if context.is_disabled() {
        return Err(NotLoaded::Disabled);
    }
    check_sandbox(context)?;
    let listed = settings_list(context);
    let mut entry = None;
    if let Some((file, list)) = listed {
        let place = place_in(list, LAYER_NAME).ok_or(NotLoaded::SettingsFile(file.to_owned()))?;
        entry = Some(&list[place]);
    }
    let is_forced_on =
        entry.is_some_and(|entry| entry.control == Control::On && entry.path.exists());
    if !is_forced_on {
        if layers.is_filtered_out(LAYER_NAME) {
            return Err(NotLoaded::FilteredOut);
        }
        check_install(context)?;
    }
    Ok(placement(context))
}

/// The settings file, if it lists this program's layers.
fn settings_list(context: &Context) -> Option<(&Path, &[ListedLayer])> {
    let file = context.layers().settings.as_ref()?;
    Some((&file.path, file.layers_for(context.executables())?))
}

/// The part of the status that depends on the program's sandbox.
pub fn check_sandbox(context: &Context) -> Result<(), NotLoaded> {
    let imports_layers = context.environment.get(STEAM_IMPORTS_LAYERS).as_deref() != Some("0");
    if context.is_in_steams_container() && !imports_layers {
        return Err(NotLoaded::NotImported);
    }
    match &context.sandbox {
        Sandbox::None => {}
        Sandbox::Snap => return Err(NotLoaded::Snap),
        Sandbox::Flatpak(app) => {
            if !Flatpak::new(app).is_ok_and(|flatpak| flatpak.has_install()) {
                return Err(NotLoaded::Flatpak(app.clone()));
            }
        }
        Sandbox::Root(root) => {
            let mut ours = context.layers().ours().peekable();
            if ours.peek().is_some() && !ours.any(|layer| inside(root, &layer.path).exists()) {
                return Err(NotLoaded::Sandbox);
            }
        }
    }
    Ok(())
}

/// One of our paths, as a program with this root directory has it.
pub fn inside(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// The part of the status that depends on what is installed.
pub fn check_install(context: &Context) -> Result<(), NotLoaded> {
    let layers = context.layers();
    // It has an install of its own, which `check_sandbox` has found.
    if matches!(context.sandbox, Sandbox::Flatpak(_)) {
        return Ok(());
    }
    let mut ours: Vec<&Manifest> = layers.ours().collect();
    let is_search_replaced = layers.environment.non_empty(IMPLICIT_LAYER_PATH).is_some();
    if ours.is_empty() && is_search_replaced && !context.is_in_steams_container() {
        return Err(NotLoaded::SearchReplaced);
    }
    if !ours.is_empty() && ours.iter().all(|layer| layers.awaits_opt_in(layer)) {
        return Err(NotLoaded::OptIn);
    }
    let has_any = !ours.is_empty();
    ours.retain(|layer| layer.serves(context.bitness));
    let Some(first) = ours.first() else {
        if has_any && context.bitness == 32 {
            return Err(NotLoaded::No32BitLayer);
        }
        return Err(NotLoaded::NotInstalled);
    };
    if layers.awaits_opt_in(first) {
        return Err(NotLoaded::ShadowedByOptIn);
    }
    if tooling::loader_ignores_user() && !system_has_install() {
        return Err(NotLoaded::Elevated);
    }
    Ok(())
}

/// Where the layer is, or would be if it were on.
pub fn placement(context: &Context) -> Placement {
    let layers = context.layers();
    let Some(mesas_place) = layers.place_of(MESA_LAYER) else {
        return Placement::AboveMesa;
    };
    if let Some((file, list)) = settings_list(context) {
        let ours = place_in(list, LAYER_NAME);
        match place_in(list, MESA_LAYER) {
            mesas if mesas == ours => {}
            Some(mesas) if Some(mesas) < ours => {
                return Placement::BelowMesaBySettings(file.to_owned());
            }
            _ => return Placement::AboveMesa,
        }
    }
    if !layers.has_ours_before(mesas_place) || is_searched_last(context) {
        return Placement::BelowMesaBySearch;
    }
    if layers.is_named(LAYER_NAME) {
        return Placement::BelowMesaByName;
    }
    Placement::AboveMesa
}

/// Old loaders search the user's data directory after all others.
fn is_searched_last(context: &Context) -> bool {
    let Ok(user) = Location::live(false) else {
        return false;
    };
    let mut ours = context.layers().ours();
    let is_old = |loader| loader < LoaderVersion::SEARCHES_HOME_BEFORE_USR;
    ours.all(|layer| layer.path.starts_with(&user.root))
        && context.prober.loader_version().is_some_and(is_old)
}

impl NotLoaded {
    pub fn diagnostic(&self) -> Diagnostic {
        match self {
            Self::Disabled => Kind::Disabled
                .note(format!("the layer is disabled by {VKPICK_DISABLE}, whatever its value"))
                .cure(format!("to turn it on, unset {VKPICK_DISABLE}")),
            Self::FilteredOut => Kind::Disabled
                .note(format!("the layer is disabled by {DISABLE_LAYERS}"))
                .cure("to turn it on, unset that"),
            Self::SearchReplaced => Kind::NotInstalled
                .problem(format!("the vkpick layer is not installed in the directories that {IMPLICIT_LAYER_PATH} names"))
                .cure("unset that, or start programs with `vkpick run`"),
            Self::SettingsFile(file) => Kind::LoaderSettings
                .problem(format!("the loader settings file {} leaves the layer out", file.display()))
                .cure("quit vkconfig or remove the file, or give its list of layers an `unordered_layer_location` entry"),
            Self::Flatpak(app) => Kind::Sandbox
                .problem(format!("the Flatpak sandbox of {app} lacks the layer"))
                .cure(format!("run `vkpick install --flatpak {app}`")),
            Self::Snap => Kind::Sandbox
                .problem("a snap sees neither the layer nor the policy")
                .cure("use another package of that program, such as the distribution's or the Flatpak"),
            Self::NotImported => Kind::Sandbox
                .problem(format!("{STEAM_IMPORTS_LAYERS}=0 keeps the host's layers out of Steam's container"))
                .cure("unset that"),
            Self::Sandbox => Kind::Sandbox
                .problem("the program is in a sandbox without the layer")
                .cure("install vkpick inside it"),
            Self::NotInstalled => Kind::NotInstalled
                .problem("the vkpick layer is not installed")
                .cure("run `vkpick install`, or start programs with `vkpick run`"),
            Self::OptIn => Kind::OptIn
                .note("the layer is installed as opt-in, and is off here")
                .cure(format!("to turn it on, set {VKPICK_ENABLE}=1, or run `vkpick install` without --opt-in")),
            Self::ShadowedByOptIn => Kind::OptIn
                .problem("the system's opt-in install is found before yours, so newer loaders leave the layer off")
                .cure("run `vkpick install` again"),
            Self::No32BitLayer => Kind::Bitness
                .problem("it is a 32-bit program, and no 32-bit layer is installed")
                .cure(BOTH_LAYERS),
            Self::Elevated => Kind::Elevated
                .note("this terminal is elevated, so its programs get no user's layer")
                .cure("use an ordinary one, or `vkpick install --system`"),
        }
    }
}

pub const BOTH_LAYERS: &str = "the x86-64 .deb, tarball and zip carry both layers";

impl Placement {
    pub fn diagnostic(&self) -> Option<Diagnostic> {
        let (cause, cure) = match self {
            Self::AboveMesa => return None,
            Self::BelowMesaBySearch => (
                "the layer is below Mesa's device-select layer, whose manifest is found first, so Mesa has the last word on order".to_owned(),
                format!("set {DISABLE_MESA_LAYER}=1, or use `vkpick run` or `vkpick install --system`, which come before it"),
            ),
            Self::BelowMesaByName => (
                format!("{INSTANCE_LAYERS} names the layer, which can put it below Mesa's device-select layer"),
                format!("use {VKPICK_ENABLE}=1 instead, or set {DISABLE_MESA_LAYER}=1"),
            ),
            Self::BelowMesaBySettings(file) => (
                format!("the loader settings file {} puts the layer below Mesa's device-select layer, so Mesa has the last word on order", file.display()),
                "quit vkconfig or remove the file, or take Mesa's layer out of its list".to_owned(),
            ),
        };
        Some(Kind::BelowMesa.problem(cause).cure(cure))
    }
}

//! Suggests a cause once a program has gone without the layer. Whatever rests on how a loader behaves is a
//! guess, and says "probably".

use std::path::PathBuf;

use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{
    DISABLE_LAYERS, DISABLE_MESA_LAYER, ENABLE_LAYERS, IMPLICIT_LAYER_PATH, INSTANCE_LAYERS,
    STEAM_GRAPHICS, STEAM_IMPORTS_LAYERS, VKPICK_DISABLE, VKPICK_ENABLE,
};
use vkpick::system::manifests::loader_settings;
use vkpick::system::platform::tooling;
use wildmatch::WildMatch;

use super::QUIT_VKCONFIG;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::install::damage::{BOTH_LAYERS, damage, how_to_reinstall};
use crate::install::flatpak::Flatpak;
use crate::manifests::{self, Manifest};
use crate::probe::{Enumeration, ProbeError};
use crate::sandbox::Sandbox;

type IsSuspect = fn(&str) -> bool;

/// The variables that can keep an installed layer out, and the values with which they do.
const VARIABLES: [(&str, Kind, IsSuspect); 4] = [
    (DISABLE_LAYERS, Kind::Disabled, filter_covers_ours),
    (IMPLICIT_LAYER_PATH, Kind::NotInstalled, |it| !it.is_empty()),
    (STEAM_IMPORTS_LAYERS, Kind::Sandbox, |it| it == "0"),
    (STEAM_GRAPHICS, Kind::Sandbox, |it| it != "/"),
];

fn filter_covers_ours(filter: &str) -> bool {
    filter.split(',').any(|glob| {
        matches!(glob, "~all~" | "~implicit~")
            || WildMatch::new_case_insensitive(glob).matches(LAYER_NAME)
    })
}

/// What a trial would not meet, since it has neither the program's sandbox nor its bitness.
pub fn out_of_reach(context: &Context) -> Option<Diagnostic> {
    let mut installs = match &context.sandbox {
        Sandbox::None if context.bitness == usize::BITS => return None,
        Sandbox::None => manifests::ours(&context.environment),
        Sandbox::Snap => {
            let cure =
                "use another package of that program, such as the distribution's or the Flatpak";
            let problem = Kind::Sandbox.problem("a snap sees neither the layer nor the policy");
            return Some(problem.cure(cure));
        }
        Sandbox::Flatpak(app) => Flatpak::new(app).map_or(Vec::new(), |it| it.manifests()),
    };
    if let (Sandbox::Flatpak(app), []) = (&context.sandbox, &installs[..]) {
        let problem =
            Kind::Sandbox.problem(format!("the Flatpak sandbox of {app} lacks the layer"));
        return Some(problem.cure(format!("run `vkpick install --flatpak {app}`")));
    }
    if let Some(damaged) = installs.iter().find_map(damage) {
        return Some(damaged);
    }
    installs.retain(|manifest| manifest.serves(context.bitness));
    let bits = context.bitness;
    let cause = format!("it is a {bits}-bit program, and no {bits}-bit layer is installed");
    installs
        .is_empty()
        .then(|| Kind::Bitness.problem(cause).cure(BOTH_LAYERS))
}

pub fn uncovered_bitness(context: &Context) -> Option<Diagnostic> {
    let installs = manifests::ours(&context.environment);
    let is_uncovered = manifests::has_32_bit_driver(&context.environment)
        && !installs.is_empty()
        && !installs.iter().any(|manifest| manifest.serves(32));
    let cause =
        "there are 32-bit drivers but no 32-bit vkpick layer, so 32-bit games are not covered";
    is_uncovered.then(|| Kind::Bitness.note(cause).cure(BOTH_LAYERS))
}

/// What keeps the layer from working under any loader.
pub fn evident_cause(context: &Context) -> Option<Diagnostic> {
    if context.is_disabled() {
        let cause = format!("the layer is disabled by {VKPICK_DISABLE}, whatever its value");
        let cure = format!("to turn it on, unset {VKPICK_DISABLE}");
        return Some(Kind::Disabled.note(cause).cure(cure));
    }
    let installs = manifests::ours(&context.environment);
    if installs.is_empty() {
        let problem = Kind::NotInstalled.problem("the vkpick layer is not installed");
        return Some(problem.cure("run `vkpick install`, or start programs with `vkpick run`"));
    }
    installs.iter().find_map(damage)
}

/// The same for the install that the program would use, wherever that is.
pub fn unfit_install(context: &Context) -> Option<Diagnostic> {
    if context.sandbox == Sandbox::None
        && let Some(cause) = evident_cause(context)
    {
        return Some(cause);
    }
    out_of_reach(context)
}

/// Names them all, since which one a loader reads depends on its version.
fn settings_files(context: &Context) -> Option<String> {
    let files = loader_settings(&context.environment).map(|file| file.display().to_string());
    files.reduce(|earlier, file| format!("{earlier} or {file}"))
}

pub fn cause(context: &Context) -> Option<Diagnostic> {
    let environment = &context.environment;
    if let Some(evident) = evident_cause(context) {
        return Some(evident);
    }
    if context.turns_layers_off() {
        let problem = Kind::Disabled.problem("Blender turns implicit layers off");
        return Some(problem.cure(format!(
            "start it with `vkpick run`, or with {ENABLE_LAYERS}={LAYER_NAME}"
        )));
    }
    let installs = manifests::ours(environment);
    let is_off = |manifest: &Manifest| !manifest.is_switched_on(environment);
    if installs.iter().all(is_off) {
        let cure = format!(
            "to turn it on, set {VKPICK_ENABLE}=1, or run `vkpick install` without --opt-in"
        );
        let note = Kind::OptIn.note("the layer is installed as opt-in, and is off here");
        return Some(note.cure(cure));
    }
    for (name, kind, is_suspect) in VARIABLES {
        if let Some(value) = environment.get(name)
            && is_suspect(&value)
        {
            let found = kind.note(format!("{name}={value} probably keeps the layer out"));
            return Some(found.problem_if(kind != Kind::Disabled).cure("unset that"));
        }
    }
    let is_against_us = |file: &PathBuf| {
        manifests::texts_under("blacklisted_layers", file).contains(&LAYER_NAME.to_owned())
    };
    let blacklist = manifests::configurations(environment)
        .into_iter()
        .find(is_against_us);
    let blacklist = blacklist.map(|file| file.display().to_string());
    if let Some(file) = blacklist.or_else(|| settings_files(context)) {
        let cause = format!("the settings in {file} probably leave the layer out");
        return Some(Kind::LoaderSettings.problem(cause).cure(QUIT_VKCONFIG));
    }
    if installs.iter().any(is_off) {
        let problem = Kind::OptIn.problem("an opt-in install probably hides the one that is on");
        return Some(problem.cure(format!(
            "run `vkpick install` again, or set {VKPICK_ENABLE}=1"
        )));
    }
    tooling::loader_ignores_user().then(|| {
        Kind::Elevated
            .note("this terminal is elevated, so its programs probably get no user's layer")
            .cure("use an ordinary one, or `vkpick install --system`")
    })
}

/// For a trial that crashed, hung or failed.
pub fn cause_of_death(context: &Context, failure: &ProbeError) -> Diagnostic {
    let installs = manifests::ours(&context.environment);
    if let Some(damaged) = installs.iter().find_map(damage) {
        return damaged;
    }
    let without_us = context.with_variables(&[(VKPICK_DISABLE.to_owned(), "1".to_owned())]);
    if let Some(install) = installs.first()
        && without_us.trial().is_ok()
    {
        let library = install.library().unwrap_or_default();
        let cause = format!(
            "with the layer on, {failure}, probably because {} is damaged",
            library.display()
        );
        return Kind::StaleInstall
            .problem(cause)
            .cure(how_to_reinstall(install));
    }
    Kind::ListDiffers
        .problem(format!("with the layers on, {failure}"))
        .cure("VK_LOADER_DEBUG=layer shows which other layers are at work")
}

pub fn below_mesa(context: &Context) -> Diagnostic {
    let named = context.environment.get(INSTANCE_LAYERS).unwrap_or_default();
    let (cause, cure) = match settings_files(context) {
        Some(file) => (format!("of {file}"), "take Mesa's layer out of that file"),
        None if named.contains(LAYER_NAME) => (
            format!("{INSTANCE_LAYERS} names it"),
            "take it out of that list",
        ),
        None => (
            "Mesa's is found first".to_owned(),
            "use `vkpick run` or `vkpick install --system`",
        ),
    };
    Kind::BelowMesa
        .problem(format!("the layer is below Mesa's device-select layer, probably because {cause}, so Mesa has the last word on order"))
        .cure(format!("set {DISABLE_MESA_LAYER}=1, or {cure}"))
}

/// The end of a sentence, and the cure.
pub fn cause_of_other_list(trial: &Enumeration) -> (String, &'static str) {
    if !trial.is_this_release {
        let cause = "probably because the installed layer is of another release";
        return (
            cause.to_owned(),
            "run `vkpick install` with the flags that it had",
        );
    }
    let mut above = trial.log.layers();
    above.truncate(trial.log.place_of(LAYER_NAME).unwrap_or(0));
    if above.is_empty() {
        let cure = "`VK_LOADER_DEBUG=all vulkaninfo` may show why";
        return (
            "probably because the loader changes the list".to_owned(),
            cure,
        );
    }
    let cause = format!(
        "probably because of {}, which is nearer the program",
        above.join(" or ")
    );
    (
        cause,
        "turn that layer off, or start programs with `vkpick run`",
    )
}

//! Finds the likeliest reason why a process has no record. A guess says "probably".

use std::path::Path;

use vkpick::core::env_vars::{DISABLE_LAYERS, IMPLICIT_LAYER_PATH, VKPICK_DISABLE, VKPICK_ENABLE};
use vkpick::core::policy::Key;
use vkpick::core::record::{NO_RECORD, format};
use vkpick::system::platform::{self, RecordFile, Running};

use crate::context::Context;
use crate::loader::status::{NotLoaded, inside, layer_status};
use crate::manifests::Manifest;

type Check = fn(&Running, &Context) -> Option<String>;

/// The surest come first.
const WITH_THE_LAYER: [Check; 7] = [
    descriptor,
    disabled,
    older_release,
    turned_off,
    seccomp,
    file_size_limit,
    replaced_layer,
];

/// `context` is the program's own.
pub fn cause(program: &Running, context: &Context) -> String {
    if !program.uses_vulkan() {
        return "it has no Vulkan loader".to_owned();
    }
    if program.layer.is_none() && program.record == RecordFile::Absent {
        return format!("not under vkpick: {}", without_the_layer(program, context));
    }
    let cause = WITH_THE_LAYER
        .iter()
        .find_map(|check| check(program, context));
    let unknown = "it has probably made no Vulkan instance yet, or had no descriptor to spare";
    format!("no record: {}", cause.as_deref().unwrap_or(unknown))
}

/// The files are as they are now, and the program may have a loader of its own, so most are guesses.
fn without_the_layer(program: &Running, context: &Context) -> String {
    let turned_off_by = |name: &str| {
        let value = program.environment.get(name).unwrap_or_default();
        format!("{name}={value} probably turns the layer off")
    };
    let Err(not_loaded) = layer_status(context) else {
        if started_before_install(program, context) {
            return "it probably started before the install; start it again".to_owned();
        }
        return "the layer is not loaded; it has probably not started Vulkan yet, or turns implicit layers off".to_owned();
    };
    match not_loaded {
        NotLoaded::Disabled => format!("{VKPICK_DISABLE} is set"),
        NotLoaded::FilteredOut => turned_off_by(DISABLE_LAYERS),
        NotLoaded::SearchReplaced => turned_off_by(IMPLICIT_LAYER_PATH),
        NotLoaded::Flatpak(app) => format!(
            "its Flatpak sandbox probably lacks the layer; see `vkpick install --flatpak {app}`"
        ),
        NotLoaded::Sandbox => "it is probably in a sandbox without the layer".to_owned(),
        NotLoaded::NotInstalled => {
            "the layer is not loaded, probably because it is not installed; see `vkpick install`"
                .to_owned()
        }
        NotLoaded::OptIn => {
            format!("the install is opt-in, and it was started without {VKPICK_ENABLE}=1")
        }
        NotLoaded::No32BitLayer => not_loaded.diagnostic().cause,
        _ => format!("probably because {}", not_loaded.diagnostic()),
    }
}

fn started_before_install(program: &Running, context: &Context) -> bool {
    let written = |manifest: &Manifest| manifest.path.metadata().ok()?.modified().ok();
    let installed = context.layers().ours().filter_map(written).min();
    program
        .started
        .is_some_and(|started| Some(started) < installed)
}

fn disabled(_: &Running, context: &Context) -> Option<String> {
    context
        .is_disabled()
        .then(|| format!("{VKPICK_DISABLE} is set"))
}

fn descriptor(program: &Running, _: &Context) -> Option<String> {
    match program.record {
        RecordFile::Closed => Some("the program has closed the record's descriptor".to_owned()),
        RecordFile::Inherited => Some(
            "it was forked from a program that has one, and has made no instance of its own"
                .to_owned(),
        ),
        _ => None,
    }
}

fn older_release(program: &Running, _: &Context) -> Option<String> {
    let library = inside(&program.root, Path::new(program.layer.as_deref()?));
    let code = platform::read_small_file(&library, 64).ok()?;
    let keeps_one = String::from_utf8_lossy(&code).contains(NO_RECORD);
    (!keeps_one).then(|| "its layer is probably of an older release, which keeps none".to_owned())
}

/// Its file is gone, so its release cannot be told.
fn replaced_layer(program: &Running, _: &Context) -> Option<String> {
    let is_replaced = program.layer.as_deref()?.ends_with(" (deleted)");
    is_replaced.then(|| {
        "its layer has been replaced since it started, and may be of an older release; start it again".to_owned()
    })
}

/// The files are those of this user, as they are now.
fn turned_off(_: &Running, context: &Context) -> Option<String> {
    let policy = context.policy();
    (!policy.record).then(|| format!("probably because of {}", policy.statement(Key::Record)))
}

fn seccomp(program: &Running, _: &Context) -> Option<String> {
    let cause =
        "probably because of its seccomp filter; if that allows memfd_create, set record = true";
    program.has_seccomp_filter.then(|| cause.to_owned())
}

fn file_size_limit(program: &Running, _: &Context) -> Option<String> {
    (program.file_size_limit? < format::CAPACITY as u64)
        .then(|| "probably because of its limit on file size (ulimit -f)".to_owned())
}

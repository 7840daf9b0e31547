//! Finds the likeliest reason why a process has no record. A guess says "probably".

use std::path::{Path, PathBuf};

use vkpick::core::env_vars::VKPICK_DISABLE;
use vkpick::core::policy::Key;
use vkpick::core::record::format;
use vkpick::system::platform::{RecordFile, Running};

use crate::context::Context;
use crate::loader::guess;
use crate::manifests::{self, Manifest};
use crate::sandbox::Sandbox;

type Check = fn(&Running, &Context) -> Option<String>;

/// The surest come first.
const WITH_THE_LAYER: [Check; 5] = [descriptor, disabled, turned_off, seccomp, file_size_limit];

/// `context` is the program's own.
pub fn cause(program: &Running, context: &Context) -> String {
    if !program.uses_vulkan() {
        return "it has no Vulkan loader".to_owned();
    }
    if !program.has_layer && program.record == RecordFile::Absent {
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
    if let Some(cause) = disabled(program, context) {
        return cause;
    }
    if let Some(cause) = guess::unfit_install(context) {
        return format!("probably because {cause}");
    }
    let installs = manifests::ours(&context.environment);
    if context.sandbox == Sandbox::None {
        if let Some(cause) = guess::cause(context) {
            return cause.to_string();
        }
        let is_inside = |manifest: &Manifest| inside(&program.root, &manifest.path).exists();
        if !context.is_in_steams_container() && !installs.iter().any(is_inside) {
            return "it is probably in a sandbox without the layer".to_owned();
        }
    }
    if started_before(program, &installs) {
        return "it probably started before the install; start it again".to_owned();
    }
    "the layer is not loaded; it has probably not started Vulkan yet, or turns implicit layers off"
        .to_owned()
}

/// One of our paths, as a program with this root directory has it.
fn inside(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

fn started_before(program: &Running, installs: &[Manifest]) -> bool {
    let written = |manifest: &Manifest| manifest.path.metadata().ok()?.modified().ok();
    let installed = installs.iter().filter_map(written).min();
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

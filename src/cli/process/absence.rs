//! Finds the likeliest reason why a process has no record. A guess says "probably".

use std::path::Path;

use vkpick::LAYER_NAME;
use vkpick::core::env_vars::{
    DISABLE_LAYERS, FLATPAK_ID, IMPLICIT_LAYER_PATH, VKPICK_DISABLE, VKPICK_ENABLE,
};
use vkpick::core::policy::{Fact, Facts, Key, Variables};
use vkpick::core::record::{NO_RECORD, format};
use vkpick::system::manifests::IMPLICIT_LAYERS;
use vkpick::system::platform::{self, RecordFile, Running};
use vkpick::system::settings;

use crate::probe::manifests::{self, Manifest};

/// The layer's manifests, as a program started from here would find them.
pub struct Install(Vec<Manifest>);

impl Install {
    pub fn find() -> Self {
        let mut layers = manifests::find(&IMPLICIT_LAYERS);
        layers.retain(|layer| layer.name().starts_with(LAYER_NAME));
        Self(layers)
    }
}

type Check = fn(&Running, &Install) -> Option<String>;

/// The surest come first.
const WITHOUT_THE_LAYER: [Check; 7] = [
    disabled,
    layers_turned_off,
    sandbox,
    not_installed,
    opt_in,
    no_32_bit_layer,
    started_before_install,
];
const WITH_THE_LAYER: [Check; 7] = [
    descriptor,
    disabled,
    older_release,
    turned_off,
    seccomp,
    file_size_limit,
    replaced_layer,
];

pub fn cause(program: &Running, install: &Install) -> String {
    let first = |checks: &[Check]| checks.iter().find_map(|check| check(program, install));
    if !program.uses_vulkan() {
        return "it has no Vulkan loader".to_owned();
    }
    if program.layer.is_some() || program.record != RecordFile::Absent {
        let cause = first(&WITH_THE_LAYER).unwrap_or(
            "it has probably made no Vulkan instance yet, or had no descriptor to spare".to_owned(),
        );
        return format!("no record: {cause}");
    }
    let unknown = "the layer is not loaded; it has probably not started Vulkan yet, or turns implicit layers off";
    format!(
        "not under vkpick: {}",
        first(&WITHOUT_THE_LAYER).unwrap_or(unknown.to_owned())
    )
}

fn disabled(program: &Running, _: &Install) -> Option<String> {
    program.variable(VKPICK_DISABLE)?;
    Some(format!("{} is set", VKPICK_DISABLE))
}

fn layers_turned_off(program: &Running, _: &Install) -> Option<String> {
    for name in [DISABLE_LAYERS, IMPLICIT_LAYER_PATH] {
        if let Some(value) = program.variable(name).filter(|value| !value.is_empty()) {
            return Some(format!("{name}={value} probably turns the layer off"));
        }
    }
    None
}

/// A path as the program has it.
fn inside(program: &Running, path: &Path) -> std::path::PathBuf {
    program.root.join(path.strip_prefix("/").unwrap_or(path))
}

fn sandbox(program: &Running, install: &Install) -> Option<String> {
    if program.root.join(".flatpak-info").exists() {
        let app = program.variable(FLATPAK_ID).unwrap_or("APP");
        return Some(format!(
            "its Flatpak sandbox probably lacks the layer; see `vkpick install --flatpak {app}`"
        ));
    }
    let is_out_of_sight = |manifest: &Manifest| !inside(program, &manifest.path).exists();
    let is_cut_off = !install.0.is_empty() && install.0.iter().all(is_out_of_sight);
    is_cut_off.then(|| "it is probably in a sandbox without the layer".to_owned())
}

fn not_installed(_: &Running, install: &Install) -> Option<String> {
    install.0.is_empty().then(|| {
        "the layer is not loaded, probably because it is not installed; see `vkpick install`"
            .to_owned()
    })
}

fn opt_in(program: &Running, install: &Install) -> Option<String> {
    let is_off =
        install.0.iter().all(Manifest::is_opt_in) && program.variable(VKPICK_ENABLE) != Some("1");
    is_off.then(|| format!("the install is opt-in, and it was started without {VKPICK_ENABLE}=1"))
}

fn no_32_bit_layer(program: &Running, install: &Install) -> Option<String> {
    let has_one = install.0.iter().any(Manifest::serves_32_bit_programs);
    (program.bitness == Some(32) && !has_one)
        .then(|| "it is a 32-bit program, and no 32-bit layer is installed".to_owned())
}

fn started_before_install(program: &Running, install: &Install) -> Option<String> {
    let written = |manifest: &Manifest| manifest.path.metadata().ok()?.modified().ok();
    let installed = install.0.iter().filter_map(written).min()?;
    (program.started? < installed)
        .then(|| "it probably started before the install; start it again".to_owned())
}

fn descriptor(program: &Running, _: &Install) -> Option<String> {
    match program.record {
        RecordFile::Closed => Some("the program has closed the record's descriptor".to_owned()),
        RecordFile::Inherited => Some(
            "it was forked from a program that has one, and has made no instance of its own"
                .to_owned(),
        ),
        _ => None,
    }
}

fn older_release(program: &Running, _: &Install) -> Option<String> {
    let library = inside(program, Path::new(program.layer.as_deref()?));
    let code = platform::read_small_file(&library, 64).ok()?;
    let keeps_one = String::from_utf8_lossy(&code).contains(NO_RECORD);
    (!keeps_one).then(|| "its layer is probably of an older release, which keeps none".to_owned())
}

/// Its file is gone, so its release cannot be told.
fn replaced_layer(program: &Running, _: &Install) -> Option<String> {
    let is_replaced = program.layer.as_deref()?.ends_with(" (deleted)");
    is_replaced.then(|| {
        "its layer has been replaced since it started, and may be of an older release; start it again".to_owned()
    })
}

/// The files are those of this user, as they are now.
fn turned_off(program: &Running, _: &Install) -> Option<String> {
    let variables = Variables::default().with(program.environment.iter().cloned());
    let environment = program
        .environment
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    let facts = Facts::default()
        .with(
            Fact::Exe,
            [&program.exe]
                .into_iter()
                .chain(program.command_line.first()),
        )
        .with(Fact::Args, program.command_line.iter().skip(1))
        .with(Fact::Env, environment);
    let (policy, _) = settings::load_from(&settings::policy_files(), variables).resolve(&facts);
    (!policy.record).then(|| format!("probably because of {}", policy.statement(Key::Record)))
}

fn seccomp(program: &Running, _: &Install) -> Option<String> {
    let cause =
        "probably because of its seccomp filter; if that allows memfd_create, set record = true";
    program.has_seccomp_filter.then(|| cause.to_owned())
}

fn file_size_limit(program: &Running, _: &Install) -> Option<String> {
    (program.file_size_limit? < format::CAPACITY as u64)
        .then(|| "probably because of its limit on file size (ulimit -f)".to_owned())
}

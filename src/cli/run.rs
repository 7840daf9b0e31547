//! `vkpick run`.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use vkpick::log::Log;
use vkpick::platform::host;
use vkpick::policy::Program;
use vkpick::{LAYER_NAME, settings};

use crate::args::{RunArgs, ScopeArgs};
use crate::files::{self, Batch, READABLE_BY_ALL, cannot};
use crate::install::Site;
use crate::manifests::{EXPLICIT_LAYERS, IMPLICIT_LAYERS, filter_covers};
use crate::payload::{self, manifest_path};
use crate::{Result, output, skip};

const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";
const OLD_VALIDATION: &str = "VK_LAYER_LUNARG_standard_validation";
/// Two folders that each hold a manifest for the unpacked layer; see `enable_layer`.
const ROOTS: [&str; 2] = ["first", "last"];

/// Writes the layer and its manifests under `cache`, unless they are there.
fn unpack_into(cache: &Path) -> Result<PathBuf> {
    let folder = cache.join(payload::HASH);
    if folder.to_string_lossy().contains(':') {
        return Err(format!("{} has a colon, which splits a search path", folder.display()));
    }
    let mut batch = Batch::default();
    for library in payload::libraries() {
        let path = library.path_in(&folder);
        if !path.metadata().is_ok_and(|found| found.len() == library.bytes.len() as u64) {
            batch.add(&path, library.bytes, READABLE_BY_ALL)?;
        }
        let manifest = library.manifest(&path, false)?;
        for path in ROOTS.map(|root| manifest_path(&folder.join(root), "implicit", library.word_size)) {
            if !fs::read(&path).is_ok_and(|found| found == manifest.as_bytes()) {
                batch.add(&path, manifest.as_bytes(), READABLE_BY_ALL)?;
            }
        }
    }
    batch.commit().map(|()| folder)
}

/// Cluster nodes and containers often have a read-only home.
fn unpack() -> Result<PathBuf> {
    let in_home =
        files::cache_folder().ok_or("HOME is not set".to_owned()).and_then(|cache| unpack_into(&cache));
    in_home.or_else(|first| {
        let folder = host::temporary_folder();
        let claimed = host::claim_folder(&folder).map_err(|error| cannot("use", &folder, &error));
        claimed.and_then(|()| unpack_into(&folder)).map_err(|second| format!("{first}; {second}"))
    })
}

fn listed(variable: &str, separator: char) -> Vec<String> {
    env::var(variable)
        .unwrap_or_default()
        .split(separator)
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}

fn prepend(command: &mut Command, variable: &str, folder: &Path, default: &str) {
    let rest = env::var_os(variable).filter(|paths| !paths.is_empty()).unwrap_or(default.into());
    command.env(variable, [folder.as_os_str(), &rest].join(OsStr::new(":")));
}

/// As an implicit layer, from a folder that is searched before Mesa's: a named one would come after it.
fn enable_layer(command: &mut Command) -> Result<()> {
    let folder = unpack()?;
    let [first, last] = ROOTS.map(|root| folder.join(root));
    prepend(command, "XDG_CONFIG_DIRS", &first, "/etc/xdg");
    // Of two manifests with one name, newer loaders take the first and older ones the last.
    let is_installed =
        |system| Site::new(&ScopeArgs { system, destdir: None }).is_ok_and(|site| !site.files().is_empty());
    if is_installed(false) || is_installed(true) {
        prepend(command, "XDG_DATA_DIRS", &last, "/usr/local/share:/usr/share");
        // An opt-in install may have a 32-bit layer that this binary lacks.
        command.env(payload::ENABLE, "1");
    }
    if env::var_os("VK_IMPLICIT_LAYER_PATH").is_some() {
        prepend(command, "VK_IMPLICIT_LAYER_PATH", &first.join("vulkan/implicit_layer.d"), "");
    }
    Ok(())
}

/// Has the loader add the installed ones of the `wanted` layers below ours.
fn enable_other_layers(command: &mut Command, wanted: &[&str], log: &Log) {
    let mut named = listed("VK_INSTANCE_LAYERS", ':');
    let mut forced = listed("VK_LOADER_LAYERS_ENABLE", ',');
    // Naming ours would move it below Mesa's.
    named.retain(|name| name != LAYER_NAME);
    if filter_covers("VK_LOADER_LAYERS_DISABLE", LAYER_NAME) {
        forced.push(LAYER_NAME.to_owned());
    }
    for name in wanted {
        let name = if name.eq_ignore_ascii_case(OLD_VALIDATION) { VALIDATION } else { name };
        let installed = [(IMPLICIT_LAYERS, &mut forced), (EXPLICIT_LAYERS, &mut named)].into_iter().find_map(
            |(kind, list)| {
                kind.find()
                    .iter()
                    .find(|layer| layer.name().eq_ignore_ascii_case(name))
                    .map(|layer| (layer.name().to_owned(), list))
            },
        );
        match installed {
            Some((name, list)) => list.extend(Some(name).filter(|name| !list.contains(name))),
            None => log.warn(format_args!("the layer {name} is not installed; running without it")),
        }
    }
    for (variable, names, separator) in
        [("VK_INSTANCE_LAYERS", named, ":"), ("VK_LOADER_LAYERS_ENABLE", forced, ",")]
    {
        match names.is_empty() {
            true => command.env_remove(variable),
            false => command.env(variable, names.join(separator)),
        };
    }
}

/// The file that exec will run.
fn locate(program: &OsString) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = match program.as_encoded_bytes().contains(&b'/') {
        true => PathBuf::from(program),
        false => env::split_paths(&path).map(|folder| folder.join(program)).find(|file| file.is_file())?,
    };
    found.canonicalize().ok()
}

pub fn run(args: &RunArgs) -> Result<ExitCode> {
    let (name, arguments) = args.command.split_first().ok_or("no program was given")?;
    let mut command = Command::new(name);
    command.args(arguments).envs(args.keys.0.iter().cloned());

    let mut variables = settings::variables();
    variables.0.retain(|(name, _)| args.keys.0.iter().all(|(flag, _)| flag != name));
    variables.0.extend(args.keys.0.iter().cloned());
    let file = locate(name);
    let executables = file.iter().map(|file| file.as_os_str()).chain([name.as_os_str()]);
    let program = Program {
        executables: executables.map(|path| path.to_string_lossy().into_owned()).collect(),
        ..Program::default()
    };
    let sources = settings::load_from(&settings::policy_files(), variables);
    // The layer reports the faults, in the program.
    let (policy, _) = sources.resolve(&program);
    let log = Log::new(&policy);

    let is_on = !settings::is_disabled();
    let mut layers: Vec<&str> =
        policy.layers.iter().map(String::as_str).filter(|_| is_on && !policy.passthrough).collect();
    layers.extend(args.validate.then_some(VALIDATION));
    enable_other_layers(&mut command, &layers, &log);
    if is_on {
        enable_layer(&mut command)?;
    }
    if is_on && args.skip_drivers {
        let is_binary = file.as_deref().and_then(host::word_size).is_some();
        skip::skip_drivers(&mut command, &sources, is_binary.then_some(&program), &log);
    }

    let error = command.exec();
    output::warn(&cannot("run", Path::new(name), &error));
    // The shell's codes.
    Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}

//! `vkpick run`.

use std::env;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use vkpick::decide::Note;
use vkpick::loader::search::{EXPLICIT_LAYERS, IMPLICIT_LAYERS};
use vkpick::loader::variables::DISABLE_DRIVERS;
use vkpick::log::Log;
use vkpick::platform::tooling;
use vkpick::policy::facts::Moment;
use vkpick::policy::{Fact, Facts, Key, Sources};
use vkpick::skip::Reach;
use vkpick::skip::filter::{filter, judge};
use vkpick::text::joined;
use vkpick::{LAYER_NAME, settings};

use crate::args::RunArgs;
use crate::files::cannot;
use crate::install::cache;
use crate::install::location::Location;
use crate::install::payload;
use crate::output;
use crate::program::{executables, locate};
use crate::report::view::View;
use crate::survey;
use crate::survey::inspect;
use crate::survey::inventory;
use crate::survey::manifests;

const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";
const OLD_VALIDATION: &str = "VK_LAYER_LUNARG_standard_validation";

fn listed(variable: &str, separator: &str) -> Vec<String> {
    env::var(variable)
        .unwrap_or_default()
        .split(separator)
        .filter(|item| !item.is_empty())
        .map(str::to_owned)
        .collect()
}

/// As an implicit layer, from a folder that is searched before Mesa's: a named one would come after it.
fn enable_layer(command: &mut Command) -> Result<()> {
    let folder = cache::unpack()?;
    let [first, last] = cache::ROOTS.map(|root| folder.join(root));
    let is_installed = [false, true]
        .into_iter()
        .flat_map(Location::live)
        .any(|location| !location.manifests().is_empty());
    let too_old = |oldest: [u32; 3]| {
        Some((
            inspect::installed_loader().filter(|loader| *loader < oldest)?,
            oldest,
        ))
    };
    if let Some((loader, oldest)) = tooling::OLDEST_LOADER_FOR_RUN
        .filter(|_| !is_installed)
        .and_then(too_old)
    {
        let [loader, oldest] = [loader, oldest].map(|version| joined(version, "."));
        bail!(
            "without an install, `run` takes Vulkan loader {oldest}, and this is {loader}; use `vkpick install --opt-in` first"
        );
    }
    if tooling::loader_ignores_user()
        && !Location::live(true).is_ok_and(|location| !location.manifests().is_empty())
    {
        output::warn(
            &"this terminal is elevated, so the Vulkan loader may ignore the layer; use an ordinary one, or `vkpick install --system --opt-in`",
        );
    }
    tooling::add_layer(command, &first, is_installed.then_some(&*last));
    if is_installed {
        // An opt-in install may have a 32-bit layer that this binary lacks.
        command.env(payload::ENABLE, "1");
    }
    // Forcing the layer on would also force an opt-in install's explicit manifest, which lies below Mesa's layer.
    let (ours, others): (Vec<_>, Vec<_>) = manifests::find(&EXPLICIT_LAYERS)
        .into_iter()
        .partition(|layer| layer.name() == LAYER_NAME);
    if !ours.is_empty() {
        // With `first`, which holds no manifest itself, the list is never empty.
        command.env(
            "VK_LAYER_PATH",
            env::join_paths(others.iter().map(|layer| &layer.path).chain([&first]))?,
        );
    }
    Ok(())
}

/// Has the loader add the installed ones of the `wanted` layers below ours.
fn enable_other_layers(command: &mut Command, wanted: &[&str], log: &Log) {
    let mut named = listed("VK_INSTANCE_LAYERS", tooling::LIST_SEPARATOR);
    let mut forced = listed("VK_LOADER_LAYERS_ENABLE", ",");
    // Naming ours would move it below Mesa's.
    named.retain(|name| name != LAYER_NAME);
    // A program may turn implicit layers off for itself, as Blender does. This beats that.
    if !settings::is_disabled() && !forced.iter().any(|name| name == LAYER_NAME) {
        forced.push(LAYER_NAME.to_owned());
    }
    for name in wanted {
        let name = if name.eq_ignore_ascii_case(OLD_VALIDATION) {
            VALIDATION
        } else {
            name
        };
        let installed = [
            (IMPLICIT_LAYERS, &mut forced),
            (EXPLICIT_LAYERS, &mut named),
        ]
        .into_iter()
        .find_map(|(kind, list)| {
            manifests::find(&kind)
                .iter()
                .find(|layer| layer.name().eq_ignore_ascii_case(name))
                .map(|layer| (layer.name().to_owned(), list))
        });
        match installed {
            Some((name, list)) => list.extend(Some(name).filter(|name| !list.contains(name))),
            None => log.warn(format_args!(
                "the layer {name} is not installed; running without it"
            )),
        }
    }
    for (variable, names, separator) in [
        ("VK_INSTANCE_LAYERS", named, tooling::LIST_SEPARATOR),
        ("VK_LOADER_LAYERS_ENABLE", forced, ","),
    ] {
        match names.is_empty() {
            true => command.env_remove(variable),
            false => command.env(variable, names.join(separator)),
        };
    }
}

/// Sets the loader's own filter, which reaches programs that make no query first, and the program's children.
fn skip_drivers(command: &mut Command, sources: &Sources, facts: &Facts, log: &Log) {
    let inventory = inventory::inventory(None).map_err(|error| format!("{error:#}"));
    match inventory.and_then(|inventory| judge(sources, facts, Reach::Family, inventory)) {
        Err(doubt) => log.warn(format_args!("skipping no driver: {doubt}")),
        Ok(fates) => filter(&fates).iter().for_each(|names| {
            log.info(format_args!("skipping the drivers {names}"));
            command.env(DISABLE_DRIVERS, names);
        }),
    }
}

/// Many programs that find no device run on the CPU, and exit with 0.
fn check(sources: &Sources, facts: &Facts, skips_drivers: bool) -> Result<()> {
    let survey = if skips_drivers {
        inventory::survey_all(None, true)?.0
    } else {
        survey::all_devices(None)?
    };
    let view = View::new(sources, facts, survey);
    ensure!(
        !view.devices.is_empty(),
        "Vulkan has no device here; `vkpick doctor` may say why"
    );
    ensure!(
        !view.decision.visible.is_empty(),
        "{}",
        view.decision.explain_empty(&view.devices)
    );
    // Whatever is visible then, it is not what the job was given.
    if let Some(note) = view
        .decision
        .notes
        .iter()
        .find(|note| matches!(note, Note::NoGpuForList(_)))
    {
        bail!("{note}");
    }
    Ok(())
}

pub fn run(args: &RunArgs) -> Result<ExitCode> {
    let (name, arguments) = args.command.split_first().context("no program was given")?;
    let mut command = Command::new(name);
    let variables = args.keys.variables();
    command.args(arguments).envs(variables.iter().cloned());

    let facts = Facts::asking(settings::ask_process)
        .at(Moment::Launch)
        .with(Fact::Exe, executables(name))
        .with(
            Fact::Args,
            arguments.iter().map(|argument| argument.to_string_lossy()),
        )
        .with(Fact::Env, settings::environment(&variables));
    let sources = settings::load_for(&facts, &variables);
    args.keys.check(&sources)?;
    // The layer reports the other faults, in the program.
    let (policy, _) = sources.resolve(&facts);
    let log = Log::new(&policy);

    if args.check {
        check(&sources, &facts, policy.skips_drivers())
            .with_context(|| format!("{} was not started", name.display()))?;
    }

    let is_on = !settings::is_disabled();
    if !is_on && !variables.is_empty() {
        log.warn(format_args!(
            "the flags have no effect, because {} is set",
            settings::DISABLE
        ));
    }
    let mut layers: Vec<&str> = policy
        .layers
        .iter()
        .map(String::as_str)
        .filter(|_| is_on && !policy.passthrough)
        .collect();
    layers.extend(args.validate.then_some(VALIDATION));
    enable_other_layers(&mut command, &layers, &log);
    if is_on {
        enable_layer(&mut command)?;
    }
    if is_on && policy.skip_drivers && args.keys.0.iter().any(|(key, _)| *key == Key::SkipDrivers) {
        // A script may start anything.
        let is_binary = locate(name)
            .as_deref()
            .and_then(tooling::word_size)
            .is_some();
        let facts = if is_binary {
            facts
        } else {
            Facts::asking(|_| None)
        };
        skip_drivers(&mut command, &sources, &facts, &log);
    }

    tooling::become_program(&mut command).or_else(|error| {
        output::warn(&format_args!("{}: {error}", cannot("run", Path::new(name))));
        // The shell's codes.
        Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound {
            127
        } else {
            126
        }))
    })
}

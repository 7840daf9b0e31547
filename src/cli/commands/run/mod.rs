//! `vkpick run`.

mod layers;

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use vkpick::decide::Note;
use vkpick::loader::variables::DISABLE_DRIVERS;
use vkpick::log::Log;
use vkpick::platform::tooling;
use vkpick::policy::facts::Moment;
use vkpick::policy::{Fact, Facts, Key, Sources};
use vkpick::settings;
use vkpick::skip::Reach;
use vkpick::skip::filter::{filter, judge};

use crate::args::RunArgs;
use crate::files::cannot;
use crate::output;
use crate::program::{executables, locate};
use crate::report::view::View;
use crate::survey;
use crate::survey::inventory;
use layers::{VALIDATION, enable_layer, enable_other_layers};

/// What may be assumed when choosing drivers for the program. A script may start anything, so
/// nothing is known about one.
fn facts_for_family(name: &OsStr, facts: Facts) -> Facts {
    let is_binary = locate(name).is_some_and(|file| tooling::word_size(&file).is_some());
    if is_binary {
        facts
    } else {
        Facts::asking(|_| None)
    }
}

/// Sets the loader's own filter, which reaches programs that make no query first, and the program's children.
fn skip_drivers(command: &mut Command, sources: &Sources, facts: &Facts, log: &Log) {
    let inventory = inventory::current(None).map_err(|error| format!("{error:#}"));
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
    if is_on && policy.skip_drivers && args.keys.has(Key::SkipDrivers) {
        if policy.skips_drivers() {
            skip_drivers(&mut command, &sources, &facts_for_family(name, facts), &log);
        } else {
            let rule = policy.statement(Key::Passthrough);
            log.warn(format_args!(
                "skipping no driver: {rule} turns the policy off"
            ));
        }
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

//! `vkpick run`.

mod layers;

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use vkpick::core::decide::Note;
use vkpick::core::env_vars::{DISABLE_DRIVERS, VKPICK_DISABLE};
use vkpick::core::policy::facts::Moment;
use vkpick::core::policy::{Fact, Facts, Key, Policy, Sources};
use vkpick::core::skip::{NoSkip, Reach};
use vkpick::system::log::Log;
use vkpick::system::platform::tooling;
use vkpick::system::settings;
use vkpick::system::skip::filter::{filter, judge};

use crate::args::RunArgs;
use crate::files::cannot;
use crate::probe::{self, inventory};
use crate::program::{executables, locate};
use crate::report::view::View;
use crate::switch::Switch;
use crate::{output, program_variables};
use layers::{VALIDATION, enable_layer, enable_other_layers};

fn launch_facts(name: &OsStr, arguments: &[OsString]) -> Facts {
    let arguments = arguments.iter().map(|argument| argument.to_string_lossy());
    Facts::asking(settings::ask_process)
        .at(Moment::Launch)
        .with(Fact::Exe, executables(name))
        .with(Fact::Args, arguments)
}

/// What may be assumed when choosing drivers for the program. A script may start anything, so
/// nothing is known about one.
fn facts_for_family(name: &OsStr, facts: Facts) -> Facts {
    let is_binary = locate(name).is_some_and(|file| tooling::bitness(&file).is_some());
    if is_binary {
        facts
    } else {
        Facts::asking(|_| None)
    }
}

/// Sets the loader's own filter, which reaches programs that make no query first, and the program's children.
fn skip_drivers(command: &mut Command, sources: &Sources, facts: &Facts, log: &Log) {
    let decisions = match inventory::current(None) {
        Ok(inventory) => judge(sources, facts, Reach::Family, inventory),
        Err(error) => Err(NoSkip::Because(format!("{error:#}"))),
    };
    match decisions {
        Err(why) => log.warn(format_args!("skipping no driver: {why}")),
        Ok(decisions) => {
            if let Some(names) = filter(&decisions) {
                log.info(format_args!("skipping the drivers {names}"));
                command.env(DISABLE_DRIVERS, names);
            }
        }
    }
}

/// Many programs that find no device run on the CPU, and exit with 0.
fn check(sources: &Sources, facts: &Facts, skips_drivers: bool, log: &Log) -> Result<()> {
    let enumeration = if skips_drivers {
        let (enumeration, _) = inventory::probe_all(None, true)?;
        enumeration
    } else {
        probe::all_devices(None)?
    };
    let view = View::new(sources, facts, enumeration.clone());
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
    for note in &view.decision.notes {
        if matches!(note, Note::NoGpuForList(_)) {
            bail!("{note}");
        }
    }
    // Only a warning, since the program may not be one that reads the variable.
    for miss in program_variables::misses(sources, facts, &enumeration) {
        log.warn(format_args!("{}; {}", miss.problem, miss.fix));
    }
    Ok(())
}

/// The layers that the policy and `--validate` ask for.
fn other_layers<'a>(args: &RunArgs, policy: &'a Policy) -> Vec<&'a str> {
    let mut layers = Vec::new();
    if !settings::is_disabled() && !policy.passthrough {
        layers.extend(policy.layers.iter().map(String::as_str));
    }
    if args.validate {
        layers.push(VALIDATION);
    }
    layers
}

/// Where the program cannot be started, the exit code is the one that a shell gives.
fn start(command: &mut Command, name: &OsStr) -> ExitCode {
    const NOT_EXECUTABLE: u8 = 126;
    const NOT_FOUND: u8 = 127;
    let error = match tooling::become_program(command) {
        Ok(code) => return code,
        Err(error) => error,
    };
    output::warn(&format_args!("{}: {error}", cannot("run", Path::new(name))));
    match error.kind() {
        ErrorKind::NotFound => NOT_FOUND.into(),
        _ => NOT_EXECUTABLE.into(),
    }
}

pub fn run(args: &RunArgs) -> Result<ExitCode> {
    let (name, arguments) = args.command.split_first().context("no program was given")?;
    let not_started = || format!("{} was not started", name.display());
    let facts = launch_facts(name, arguments);
    let mut keys = args.keys.clone();
    if let Some(gpu) = &args.gpu {
        let switch = Switch::to(gpu, &facts, &keys.variables()).with_context(not_started)?;
        for warning in &switch.warnings {
            output::warn(warning);
        }
        keys.fill_in(switch.keys);
    }
    let mut command = Command::new(name);
    let variables = keys.variables();
    command.args(arguments).envs(variables.iter().cloned());

    let facts = facts.with(Fact::Env, settings::environment(&variables));
    let sources = settings::load_for(&facts, &variables);
    keys.check(&sources)?;
    // The layer reports the other errors, in the program.
    let (policy, _) = sources.resolve(&facts);
    let log = Log::new(&policy);

    if args.check {
        check(&sources, &facts, policy.skips_drivers(), &log).with_context(not_started)?;
    }

    let is_on = !settings::is_disabled();
    if !is_on && !variables.is_empty() {
        log.warn(format_args!(
            "the flags have no effect, because {} is set",
            VKPICK_DISABLE
        ));
    }
    enable_other_layers(&mut command, &other_layers(args, &policy), &log);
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

    Ok(start(&mut command, name))
}

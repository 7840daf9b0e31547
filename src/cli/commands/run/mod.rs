//! `vkpick run`.

mod layers;

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use vkpick::core::decide::Note;
use vkpick::core::env_vars::{DISABLE_DRIVERS, VKPICK_DISABLE};
use vkpick::core::policy::facts::Moment;
use vkpick::core::policy::{Fact, Facts, Key, Policy};
use vkpick::core::skip::{NoSkip, Reach};
use vkpick::system::log::Log;
use vkpick::system::platform::{Environment, tooling};
use vkpick::system::settings;
use vkpick::system::skip::filter::{filter, judge};

use crate::args::RunArgs;
use crate::context::Context;
use crate::files::cannot;
use crate::loader::status::{NotLoaded, layer_status};
use crate::program::{executables, locate};
use crate::report::view::View;
use crate::switch::Switch;
use crate::{output, program_variables};
use layers::{VALIDATION, enable_layer, enable_other_layers};

fn launch_facts(name: &OsStr, arguments: &[OsString]) -> Facts {
    let arguments = arguments.iter().map(|argument| argument.to_string_lossy());
    Facts::lazy(settings::ask_process)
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
        Facts::lazy(|_| None)
    }
}

/// Sets the loader's own filter, which reaches programs that make no query first, and the program's children.
fn skip_drivers(context: &Context, facts: &Facts, environment: &mut Environment, log: &Log) {
    let decisions = match context.prober.inventory(None) {
        Ok(inventory) => judge(
            environment,
            context.sources(),
            facts,
            Reach::Family,
            inventory,
        ),
        Err(error) => Err(NoSkip::Because(format!("{error:#}"))),
    };
    match decisions {
        Err(why) => log.warn(format_args!("skipping no driver: {why}")),
        Ok(decisions) => {
            if let Some(names) = filter(environment, &decisions) {
                log.info(format_args!("skipping the drivers {names}"));
                environment.set(DISABLE_DRIVERS, names);
            }
        }
    }
}

/// Many programs that find no device run on the CPU, and exit with 0.
fn check(context: &Context, log: &Log) -> Result<()> {
    let enumeration = context.enumeration()?;
    let view = View::new(context, &enumeration);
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
    for miss in program_variables::unmatched_variables(context, &enumeration) {
        log.warn(format_args!("{miss}"));
    }
    Ok(())
}

/// The layers that the policy and `--validate` ask for.
fn other_layers<'a>(args: &RunArgs, is_on: bool, policy: &'a Policy) -> Vec<&'a str> {
    let mut layers = Vec::new();
    if is_on && !policy.passthrough {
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
    let kind = error.kind();
    output::error(&anyhow!(error).context(cannot("run", Path::new(name))));
    match kind {
        ErrorKind::NotFound => NOT_FOUND.into(),
        _ => NOT_EXECUTABLE.into(),
    }
}

pub fn run(args: &RunArgs) -> Result<ExitCode> {
    let (name, arguments) = args.command.split_first().context("no program was given")?;
    let not_started = || format!("{} was not started", name.display());
    let mut context = Context::new(None).with_facts(launch_facts(name, arguments));
    let mut keys = args.keys.clone();
    if let Some(gpu) = &args.gpu {
        // The other flags may hide devices, and change their numbers.
        let switch = Switch::to(gpu, &context.with_variables(&keys.variables()))
            .with_context(not_started)?;
        for warning in &switch.warnings {
            output::warn(warning);
        }
        keys.fill_in(switch.keys);
        context = context.in_environment(switch.environment).probing_anew();
    }
    let flags = keys.variables();
    let context = context.with_variables(&flags);
    keys.check(context.sources())?;
    // The layer reports the other errors, in the program.
    let policy = context.policy();
    let log = Log::new(&policy);

    if args.check {
        check(&context, &log).with_context(not_started)?;
    }

    let mut environment = context.environment.clone();
    let is_on = !context.is_disabled();
    enable_other_layers(&mut environment, &other_layers(args, is_on, &policy), &log);
    if is_on {
        enable_layer(&context, &mut environment)?;
    }
    match layer_status(&context.in_environment(environment.clone())) {
        Ok(_) => {}
        Err(NotLoaded::Disabled) if flags.is_empty() => {}
        Err(NotLoaded::Disabled) => log.warn(format_args!(
            "the flags have no effect, because {VKPICK_DISABLE} is set"
        )),
        Err(not_loaded) => output::warn(&not_loaded.diagnostic()),
    }
    if is_on && policy.skip_drivers && args.keys.has(Key::SkipDrivers) {
        if policy.skips_drivers() {
            let facts = facts_for_family(name, context.facts.clone());
            skip_drivers(&context, &facts, &mut environment, &log);
        } else {
            let rule = policy.statement(Key::Passthrough);
            log.warn(format_args!(
                "skipping no driver: {rule} turns the policy off"
            ));
        }
    }

    let mut command = Command::new(name);
    environment.apply_to(command.args(arguments));
    Ok(start(&mut command, name))
}

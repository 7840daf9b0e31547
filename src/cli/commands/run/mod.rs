//! `vkpick run`.

mod gate;
mod layers;
mod saved_choice;

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, anyhow, ensure};
use vkpick::core::device::Device;
use vkpick::core::device::names::driver::NVIDIA;
use vkpick::core::env_vars::{DISABLE_DRIVERS, FLATPAK_ID, VKPICK_DISABLE};
use vkpick::core::policy::facts::Moment;
use vkpick::core::policy::{Fact, Facts, Key, Policy};
use vkpick::core::skip::inventory::Icd;
use vkpick::core::skip::{NoSkip, Reach};
use vkpick::system::log::Log;
use vkpick::system::platform::{Environment, tooling};
use vkpick::system::settings;
use vkpick::system::skip::filter::{filter, judge};

use super::doctor;
use crate::args::RunArgs;
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::files::cannot;
use crate::gpu_selectors::refuse_near_misses;
use crate::loader::{guess, status};
use crate::probe::Enumeration;
use crate::program::{self, executables, locate};
use crate::report::remarks;
use crate::sandbox::Sandbox;
use crate::switch::{Source, Switch, keep_egl_from_nvidia};
use crate::{manifests, output};
use layers::{VALIDATION, enable_layer, enable_other_layers, raise_validation};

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
fn skip_drivers(
    context: &Context,
    facts: &Facts,
    environment: &mut Environment,
    log: &Log,
) -> Result<(), NoSkip> {
    let inventory = context
        .prober
        .inventory(None)
        .map_err(|error| NoSkip::Because(format!("{error:#}")))?;
    let decisions = judge(
        environment,
        context.sources(),
        facts,
        Reach::Family,
        inventory.clone(),
    )?;
    if let Some(names) = filter(environment, &decisions) {
        log.info(format_args!("skipping the drivers {names}"));
        environment.set(DISABLE_DRIVERS, names);
    }
    let is_nvidias = |driver: &Icd| driver.devices().iter().any(|it| it.has_driver(NVIDIA));
    let mut drivers = inventory.drivers.iter().zip(&decisions);
    if drivers.any(|(driver, decision)| decision.is_skipped && is_nvidias(driver)) {
        keep_egl_from_nvidia(environment, &Enumeration::from(&inventory).devices);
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

/// Adds our layer and the `others` to the environment. With `--check`, it fails if one is not installed.
fn with_layers(
    args: &RunArgs,
    context: &Context,
    others: &[&str],
    log: &Log,
) -> Result<Environment> {
    let mut environment = context.environment.clone();
    for name in enable_other_layers(&mut environment, others) {
        ensure!(!args.check, "the layer {name} is not installed");
        log.warn(format_args!(
            "the layer {name} is not installed; running without it"
        ));
    }
    if !context.is_disabled() {
        enable_layer(context, &mut environment)?;
        if args.validate {
            raise_validation(context, &mut environment)?;
        }
    }
    Ok(environment)
}

/// Without `--check`. A trial starts the drivers, so there is one only where vkconfig's files may defeat the
/// flags, or in an elevated terminal.
fn warn_of_obstacle(context: &Context, has_flags: bool, log: &Log) {
    let is_in_doubt = || {
        let is_configured =
            has_flags && !manifests::configurations(&context.environment).is_empty();
        is_configured || (tooling::loader_ignores_user() && !context.is_disabled())
    };
    let mut obstacle = None;
    if context.sandbox != Sandbox::None {
        obstacle = guess::out_of_reach(context);
    } else if has_flags && context.is_disabled() {
        let cause = format!("the flags have no effect, because {VKPICK_DISABLE} is set");
        obstacle = Some(Kind::Disabled.problem(cause));
    } else if is_in_doubt() {
        obstacle = status::failed_trial(context).or_else(|| status::below_mesa(context));
    }
    if let Some(obstacle) = obstacle
        && obstacle.kind != Kind::Untried
    {
        log.warn(format_args!("{obstacle}"));
    }
}

/// Without `--check`, only a word that is near a known one is looked for in the devices' names.
fn refuse_misspelt_words(args: &RunArgs, context: &Context) -> Result<()> {
    for key in [Key::Only, Key::Deny, Key::Prefer, Key::Avoid] {
        if let Some(text) = args.keys.value(key)
            && (args.check || refuse_near_misses(text, &[]).is_err())
        {
            let all = if args.check {
                context.enumeration().ok()
            } else {
                context.likely_devices()
            };
            refuse_near_misses(text, &all.unwrap_or_default().devices)
                .with_context(|| format!("--{key}"))?;
        }
    }
    Ok(())
}

/// For a launch that fails for want of a GPU.
fn explain_lack(args: &RunArgs, context: &Context) {
    if !args.check {
        return remarks::warn_of_missing_gpus(context);
    }
    for finding in doctor::about_gpus(context) {
        output::warn(&finding);
    }
}

/// The environment that the program is to start in.
fn prepare(args: &RunArgs, name: &OsStr, mut context: Context) -> Result<Environment> {
    let (mut keys, mut flags) = (args.keys.clone(), args.keys.given());
    let source = if args.check {
        Source::Drivers
    } else {
        Source::Inventory
    };
    if let Some(gpu) = &args.gpu {
        // The other flags may hide devices, and change their numbers.
        let switch = Switch::to(gpu, source, &context.with_variables(&keys.variables()))
            .inspect_err(|_| explain_lack(args, &context))?;
        for warning in &switch.warnings {
            output::warn(warning);
        }
        keys.fill_in(switch.keys);
        flags.extend([Key::Prefer, Key::ShowPreferred]);
        context = context.in_environment(switch.environment).probing_anew();
    }
    context = context.with_variables(&keys.variables());
    // The layer reports the other errors, in the program.
    keys.check(context.sources())?;
    let policy = context.policy();
    let log = Log::new(&policy);
    if let Some(switch) = saved_choice::switch(&context, source) {
        for warning in switch.warnings {
            log.warn(format_args!("{warning}"));
        }
        context = context.in_environment(switch.environment).probing_anew();
    }

    let others = other_layers(args, !context.is_disabled(), &policy);
    let mut environment = with_layers(args, &context, &others, &log)?;
    let launched = context.in_environment(environment.clone());
    refuse_misspelt_words(args, &launched)?;
    if args.check {
        gate::check_policy(&launched, &flags)?;
        gate::check_devices(&launched, &flags).inspect_err(|_| explain_lack(args, &launched))?;
        gate::check_layers(&launched, &others)?;
    } else {
        warn_of_obstacle(&launched, !flags.is_empty(), &log);
    }
    if !context.is_disabled() && policy.skip_drivers && args.keys.has(Key::SkipDrivers) {
        let skipped = if policy.skips_drivers() {
            let facts = facts_for_family(name, context.facts.clone());
            skip_drivers(&context, &facts, &mut environment, &log)
        } else {
            let rule = policy.statement(Key::Passthrough);
            Err(NoSkip::Because(format!("{rule} turns the policy off")))
        };
        if let Err(why) = skipped {
            log.warn(format_args!("skipping no driver: {why}"));
        }
    }
    Ok(environment)
}

pub fn run(args: &RunArgs) -> Result<ExitCode> {
    let (name, arguments) = args.command.split_first().context("no program was given")?;
    let mut context = Context::new(None).with_facts(launch_facts(name, arguments));
    context.bitness = program::bitness(context.executables());
    context.sandbox = Sandbox::of_launch(&locate(name).unwrap_or_default(), arguments);
    // The application has it only once it is inside, but its choice counts here too.
    if let Sandbox::Flatpak(app) = &context.sandbox {
        context = context.with_variables(&[(FLATPAK_ID.to_owned(), app.clone())]);
    }
    let environment = prepare(args, name, context.following_a_job())
        .with_context(|| format!("{} was not started", name.display()))?;
    let mut command = Command::new(name);
    environment.apply_to(command.args(arguments));
    Ok(start(&mut command, name))
}

//! `vkpick run`.

mod gate;
mod layers;
mod messages;

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use vkpick::core::env_vars::{DISABLE_DRIVERS, VKPICK_DISABLE};
use vkpick::core::policy::facts::Moment;
use vkpick::core::policy::{Fact, Facts, Key, Policy};
use vkpick::core::skip::{NoSkip, Reach};
use vkpick::system::platform::{Environment, tooling};
use vkpick::system::settings;
use vkpick::system::skip::filter::{filter, judge};

use crate::args::RunArgs;
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::files::cannot;
use crate::loader::status::{NotLoaded, Placement, layer_status};
use crate::output;
use crate::program::{executables, locate};
use crate::report::remarks;
use crate::switch::Switch;
use layers::{VALIDATION, enable_layer, enable_other_layers, raise_validation};
use messages::Messages;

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
    messages: &Messages,
) {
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
        Err(why) => messages.warn(Kind::SkipDrivers.problem(format!("skipping no driver: {why}"))),
        Ok(decisions) => {
            if let Some(names) = filter(environment, &decisions) {
                messages
                    .log
                    .info(format_args!("skipping the drivers {names}"));
                environment.set(DISABLE_DRIVERS, names);
            }
        }
    }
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

/// Adds our layer and the others to the environment. With `--check`, it fails if one would be missing.
fn with_layers(args: &RunArgs, context: &Context, messages: &Messages) -> Result<Environment> {
    let (policy, is_on) = (context.policy(), !context.is_disabled());
    let mut environment = context.environment.clone();
    for name in enable_other_layers(&mut environment, &other_layers(args, is_on, &policy)) {
        let is_by_flag = args.keys.has(Key::Layers) || (args.validate && name == VALIDATION);
        ensure!(
            !(args.check && is_by_flag),
            "the layer {name} is not installed"
        );
        messages.warn(Kind::OtherLayer.problem(format!(
            "the layer {name} is not installed; running without it"
        )));
    }
    if is_on {
        enable_layer(context, &mut environment)?;
        if args.validate {
            raise_validation(context, &mut environment)?;
        }
    }
    let has_flags = args.gpu.is_some() || !args.keys.variables().is_empty();
    match layer_status(&context.in_environment(environment.clone())) {
        Ok(placement @ Placement::BelowMesaBySettings(_)) => {
            if let Some(below_mesa) = placement.diagnostic() {
                output::warn(&below_mesa);
            }
        }
        Ok(_) => {}
        Err(NotLoaded::Disabled) if has_flags => messages.warn(Kind::Disabled.problem(format!(
            "the flags have no effect, because {VKPICK_DISABLE} is set"
        ))),
        Err(NotLoaded::Disabled) if !args.check => {}
        Err(not_loaded) if args.check && not_loaded != NotLoaded::Disabled => {
            bail!("{}", not_loaded.diagnostic())
        }
        Err(not_loaded) => output::warn(&not_loaded.diagnostic().problem_if(true)),
    }
    Ok(environment)
}

/// The environment that the program is to start in.
fn prepare(args: &RunArgs, name: &OsStr, mut context: Context) -> Result<Environment> {
    let mut keys = args.keys.clone();
    if let Some(gpu) = &args.gpu {
        // The other flags may hide devices, and change their numbers.
        let switch = Switch::to(gpu, &context.with_variables(&keys.variables()))?;
        for warning in &switch.warnings {
            output::warn(warning);
        }
        keys.fill_in(switch.keys);
        context = context.in_environment(switch.environment).probing_anew();
    }
    let context = context.with_variables(&keys.variables());
    // The layer reports the other errors, in the program.
    keys.check(context.sources())?;
    let policy = context.policy();
    let messages = Messages::new(&policy);

    if args.check {
        gate::check_devices(&context).inspect_err(|_| remarks::warn_of_missing_gpus(&context))?;
    }
    let mut environment = with_layers(args, &context, &messages)?;
    if !context.is_disabled() && policy.skip_drivers && args.keys.has(Key::SkipDrivers) {
        if policy.skips_drivers() {
            let facts = facts_for_family(name, context.facts.clone());
            skip_drivers(&context, &facts, &mut environment, &messages);
        } else {
            let rule = policy.statement(Key::Passthrough);
            messages.warn(
                Kind::SkipDrivers
                    .problem(format!("skipping no driver: {rule} turns the policy off")),
            );
        }
    }
    Ok(environment)
}

pub fn run(args: &RunArgs) -> Result<ExitCode> {
    let (name, arguments) = args.command.split_first().context("no program was given")?;
    let context = Context::new(None).with_facts(launch_facts(name, arguments));
    let environment = prepare(args, name, context.following_a_job())
        .with_context(|| format!("{} was not started", name.display()))?;
    let mut command = Command::new(name);
    environment.apply_to(command.args(arguments));
    Ok(start(&mut command, name))
}

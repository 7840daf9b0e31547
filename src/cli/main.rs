//! The `vkpick` command.

#![deny(unsafe_code)]

mod args;
mod commands;
mod context;
mod diagnostic;
mod files;
mod gpu_selectors;
mod install;
mod loader;
mod manifests;
mod marks;
mod output;
mod probe;
mod process;
mod program;
mod program_match;
mod report;
mod sandbox;
mod steam;
mod switch;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use args::{Cli, Command, InspectArgs};
use commands::{check, choose, config, doctor, env, generate, list, ps, run, uninstall};
use probe::inspect;

#[allow(unsafe_code)]
#[ctor::ctor(unsafe)]
fn before_main() {
    vkpick::system::platform::tooling::note_inheritance();
}

/// Prints the help, or says what is wrong with the command line.
fn refuse(error: &clap::Error) -> ExitCode {
    const USAGE_ERROR: u8 = 2;
    if !error.use_stderr() {
        error.exit();
    }
    output::usage_error(&error.to_string());
    USAGE_ERROR.into()
}

fn dispatch() -> Result<ExitCode> {
    if std::env::args_os()
        .nth(1)
        .is_some_and(|word| word == "inspect")
    {
        let args = InspectArgs::parse_from(std::env::args_os().skip(1));
        return inspect::report(args.api, args.library.as_deref());
    }
    let cli = match Cli::read() {
        Ok(cli) => cli,
        Err(error) => return Ok(refuse(&error)),
    };
    match cli.command.unwrap_or(Command::List(cli.list)) {
        Command::List(args) => list::list(&args),
        Command::Ps(args) => ps::ps(&args),
        Command::Run(args) => run::run(&args),
        Command::Env(args) => env::env(&args),
        Command::Use(args) => choose::choose(&args),
        Command::Check { file } => check::check(file),
        Command::Config(program) => config::config(&program),
        Command::Doctor { json } => doctor::doctor(json),
        Command::Install(args) => commands::install::install(&args),
        Command::Uninstall(scope) => uninstall::uninstall(&scope),
        Command::Completions { shell } => generate::completions(shell),
        Command::Man { page } => generate::man(page),
    }
}

fn main() -> ExitCode {
    dispatch().unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::FAILURE
    })
}

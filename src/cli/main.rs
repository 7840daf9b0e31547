//! The `vkpick` command.

#![deny(unsafe_code)]

mod args;
mod commands;
mod compute_lists;
mod context;
mod diagnostic;
mod files;
mod gpu_selectors;
mod install;
mod loader;
mod output;
mod probe;
mod process;
mod program;
mod program_match;
mod program_variables;
mod report;
mod steam;
mod switch;

use std::process::ExitCode;

use args::{Cli, Command};
use commands::{check, choose, config, doctor, env, generate, list, ps, run, uninstall};
use probe::inspect;

#[allow(unsafe_code)]
#[ctor::ctor(unsafe)]
fn before_main() {
    vkpick::system::platform::tooling::note_inheritance();
}

fn main() -> ExitCode {
    let cli = Cli::read();
    let outcome = match cli.command.unwrap_or(Command::List(cli.list)) {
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
        Command::Inspect { api, library } => inspect::report(api, library.as_deref()),
    };
    outcome.unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::FAILURE
    })
}

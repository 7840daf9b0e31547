//! The `vkpick` command.

#![deny(unsafe_code)]

mod args;
mod commands;
mod files;
mod install;
mod output;
mod program;
mod report;
mod survey;

use std::process::ExitCode;

use anyhow::Result;
use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use commands::{check, choose, doctor, list, run};
use survey::inspect;

#[allow(unsafe_code)]
#[ctor::ctor(unsafe)]
fn before_main() {
    vkpick::platform::tooling::note_inheritance();
}

fn generated(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Result<ExitCode> {
    let mut text = Vec::new();
    write(&mut text)?;
    output::print(&String::from_utf8_lossy(&text))
}

fn write_manual(out: &mut Vec<u8>) -> std::io::Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    for subcommand in command
        .get_subcommands()
        .filter(|subcommand| !subcommand.is_hide_set())
    {
        let help = subcommand
            .clone()
            .render_long_help()
            .to_string()
            .replace('\\', "\\e")
            .replace('-', "\\-");
        let lines: String = help.lines().map(|line| format!("\\&{line}\n")).collect();
        out.extend(
            format!(
                ".SH \"VKPICK {}\"\n.nf\n{lines}.fi\n",
                subcommand.get_name().to_uppercase()
            )
            .bytes(),
        );
    }
    page.render_version_section(out)
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command.unwrap_or(Command::List(cli.list)) {
        Command::List(args) => list::list(&args),
        Command::Run(args) => run::run(&args),
        Command::Use(args) => choose::choose(&args),
        Command::Check { file } => check::check(file),
        Command::Config(program) => check::config(&program),
        Command::Doctor => doctor::doctor(),
        Command::Install(args) => commands::install::install(&args),
        Command::Uninstall(scope) => commands::install::uninstall(&scope),
        Command::Completions { shell } => generated(|out| {
            clap_complete::generate(shell, &mut Cli::command(), "vkpick", out);
            Ok(())
        }),
        Command::Man => generated(write_manual),
        Command::Inspect { api, library } => inspect::report(api, library.as_deref()),
    };
    outcome.unwrap_or_else(|error| {
        output::warn(&format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

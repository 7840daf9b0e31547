//! `vkpick man` and `vkpick completions`, both generated from the command line's definition.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Command, CommandFactory};

use crate::args::Cli;
use crate::output;

/// Writes a subcommand's long help as a section in roff, line for line.
fn write_section(subcommand: &mut Command, out: &mut Vec<u8>) -> io::Result<()> {
    let title = subcommand.get_name().to_uppercase();
    let help = subcommand.render_long_help().to_string();
    let escaped = help.replace('\\', "\\e").replace('-', "\\-");
    writeln!(out, ".SH \"VKPICK {title}\"")?;
    writeln!(out, ".nf")?;
    for line in escaped.lines() {
        writeln!(out, "\\&{line}")?;
    }
    writeln!(out, ".fi")
}

fn write_manual(out: &mut Vec<u8>) -> io::Result<()> {
    let mut command = Cli::command().disable_help_subcommand(true);
    command.build();
    let page = clap_mangen::Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_description_section(out)?;
    for subcommand in command.get_subcommands_mut() {
        if !subcommand.is_hide_set() {
            write_section(subcommand, out)?;
        }
    }
    page.render_version_section(out)
}

pub fn man() -> Result<ExitCode> {
    let mut text = Vec::new();
    write_manual(&mut text)?;
    output::print(&String::from_utf8_lossy(&text))
}

pub fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut text = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "vkpick", &mut text);
    output::print(&String::from_utf8_lossy(&text))
}

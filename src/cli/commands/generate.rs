//! `vkpick man` and `vkpick completions`, both generated from the command line's definition.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use crate::args::Cli;
use crate::output;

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

pub fn man() -> Result<ExitCode> {
    generated(write_manual)
}

pub fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    generated(|out| {
        clap_complete::generate(shell, &mut Cli::command(), "vkpick", out);
        Ok(())
    })
}

//! `vkpick man` and `vkpick completions`, generated from the command line's definition and the policy's tables.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_mangen::roff::{Roff, bold, italic, roman};
use vkpick::core::policy::Key;
use vkpick::core::policy::facts::{FACTS, Form};
use vkpick::core::policy::keys::Shape;

use crate::args::{Cli, ManPage, headings};
use crate::output;

const POLICY_TEMPLATE: &str = include_str!("../../../manifest/vkpick-policy.5.in");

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
        write_section(subcommand, out)?;
    }
    page.render_version_section(out)
}

fn add_key(key: Key, roff: &mut Roff) {
    let row = key.row();
    let default = format!(" = {}", row.default.value());
    roff.control("TP", []);
    roff.text([bold(row.name), roman(default)]);
    roff.text([roman(format!("{}.", row.help))]);
    if row.shape == Shape::Sum {
        roff.text([roman("The entries of all sources add up.")]);
    }
}

/// Every key with its default, under the heading that its flag has in the help.
fn key_entries() -> String {
    let mut roff = Roff::new();
    for (heading, keys) in headings::keys_by_heading() {
        roff.control("SS", [heading]);
        for key in keys {
            add_key(key, &mut roff);
        }
    }
    roff.to_roff()
}

fn match_field_entries() -> String {
    let mut roff = Roff::new();
    for fact in FACTS {
        let field = fact.field();
        let value = match field.form {
            Form::Glob | Form::Path => "GLOBS",
            Form::Variables => "{ NAME = GLOBS }",
            Form::Flag => "BOOL",
        };
        roff.control("TP", []);
        roff.text([bold(field.name), roman(" = "), italic(value)]);
        roff.text([roman(format!("{}.", field.help))]);
    }
    roff.to_roff()
}

fn policy_manual() -> String {
    POLICY_TEMPLATE
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@KEYS@", key_entries().trim_end())
        .replace("@MATCH_FIELDS@", match_field_entries().trim_end())
}

pub fn man(page: Option<ManPage>) -> Result<ExitCode> {
    if let Some(ManPage::Policy) = page {
        return output::print(&policy_manual());
    }
    let mut text = Vec::new();
    write_manual(&mut text)?;
    output::print(&String::from_utf8_lossy(&text))
}

pub fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    let mut text = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "vkpick", &mut text);
    output::print(&String::from_utf8_lossy(&text))
}

//! What the command prints. Names from drivers and users pass through here as plain text.

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use vkpick::core::text::printable;

use crate::diagnostic::{Diagnostic, Severity};

pub const PLAIN: Style = Style::new();
pub const HEADING: Style = Style::new().bold();
pub const MINOR: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();

/// Lines for stdout.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, text: &str) {
        self.styled(PLAIN, text);
    }

    pub fn styled(&mut self, style: Style, text: &str) {
        self.0 += &format!("{style}{}{style:#}\n", printable(text));
    }

    /// On one line.
    pub fn remark(&mut self, diagnostic: &Diagnostic) {
        self.styled(NOTABLE, &diagnostic.to_string());
    }

    /// As a paragraph, with the cure on a line of its own.
    pub fn finding(&mut self, diagnostic: &Diagnostic) {
        let (style, label, cure_label) = match diagnostic.severity {
            Severity::Problem => (NOTABLE, "problem:", "    fix:"),
            Severity::Note => (PLAIN, "note:", "     "),
        };
        self.line("");
        self.styled(style, &format!("{label} {}", diagnostic.cause));
        if let Some(cure) = &diagnostic.cure {
            self.line(&format!("{cure_label} {cure}"));
        }
    }

    pub fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        for (index, line) in aligned(header, rows).iter().enumerate() {
            self.styled(if index == 0 { HEADING } else { PLAIN }, line);
        }
    }

    pub fn print(self) -> Result<ExitCode> {
        print(&self.0)
    }
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    let text = value.map(|value| value.to_string());
    text.filter(|text| !text.is_empty())
        .unwrap_or("-".to_owned())
}

/// The lines of a table, its header first.
pub fn aligned(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table
        .lines()
        .map(|line| line.trim_end().to_owned())
        .collect()
}

/// A closed pipe is no error: the reader, such as `head`, has all that it wants.
pub fn print(text: &str) -> Result<ExitCode> {
    if let Err(error) = anstream::stdout().write_all(text.as_bytes())
        && error.kind() != ErrorKind::BrokenPipe
    {
        return Err(error).context("cannot write to stdout");
    }
    Ok(ExitCode::SUCCESS)
}

/// Escapes more than JSON requires, since JSON allows control characters that a terminal would obey.
pub fn print_json(value: &serde_json::Value) -> Result<ExitCode> {
    let mut text = String::new();
    for line in format!("{value:#}").lines() {
        text += &printable(line);
        text.push('\n');
    }
    print(&text)
}

pub fn exit_code(is_success: bool) -> ExitCode {
    if is_success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn to_stderr(message: &str) {
    let _ = writeln!(io::stderr(), "vkpick: {}", printable(message));
}

/// For what does not stop the command.
pub fn warn(diagnostic: &Diagnostic) {
    to_stderr(&diagnostic.to_string());
}

/// For what does.
pub fn error(error: &anyhow::Error) {
    to_stderr(&format!("{error:#}"));
}

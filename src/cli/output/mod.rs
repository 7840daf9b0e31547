//! What the command prints. Names from drivers and users pass through here as plain text.

mod table;
mod wrap;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use terminal_size::{Width, terminal_size_of};
use vkpick::core::text::printable;

use crate::diagnostic::{Diagnostic, Severity};
pub use table::{Fit, Row, Table};
use wrap::wrapped;

pub const PLAIN: Style = Style::new();
pub const HEADING: Style = Style::new().bold();
pub const MINOR: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();

/// The word that starts a message, and its colour.
type Label = (&'static str, Style);

const ERROR: Label = ("error:", AnsiColor::Red.on_default().bold());
const WARNING: Label = ("warning:", AnsiColor::Yellow.on_default().bold());
const HINT: Label = ("hint:", AnsiColor::Cyan.on_default().bold());

/// `None` unless stdout is a terminal.
pub fn stdout_width() -> Option<usize> {
    terminal_size_of(io::stdout()).map(|(Width(width), _)| width.into())
}

fn stderr_width() -> Option<usize> {
    terminal_size_of(io::stderr()).map(|(Width(width), _)| width.into())
}

fn labelled((word, style): Label, text: &str, width: Option<usize>) -> String {
    let lines = wrapped(
        &format!("{word} {}", printable(text)),
        word.len() + 1,
        width,
    );
    format!("{style}{word}{style:#}{}\n", &lines[word.len()..])
}

fn label_of(diagnostic: &Diagnostic) -> Label {
    match diagnostic.severity {
        Severity::Problem => WARNING,
        Severity::Note => HINT,
    }
}

/// Lines for stdout.
pub struct Page {
    text: String,
    width: Option<usize>,
}

impl Default for Page {
    fn default() -> Self {
        Self {
            text: String::new(),
            width: stdout_width(),
        }
    }
}

impl Page {
    pub fn line(&mut self, text: &str) {
        self.styled(PLAIN, text);
    }

    pub fn styled(&mut self, style: Style, text: &str) {
        let indent = text.len() - text.trim_start_matches(' ').len();
        let lines = wrapped(&printable(text), indent, self.width);
        self.text += &format!("{style}{lines}{style:#}\n");
    }

    /// For what is to be copied or parsed, and so is never wrapped.
    pub fn verbatim(&mut self, text: &str) {
        self.verbatim_in(PLAIN, text);
    }

    fn verbatim_in(&mut self, style: Style, text: &str) {
        self.text += &format!("{style}{}{style:#}\n", printable(text));
    }

    pub fn remark(&mut self, diagnostic: &Diagnostic) {
        self.text += &labelled(label_of(diagnostic), &diagnostic.to_string(), self.width);
    }

    /// As one of `doctor`'s paragraphs, with the cure on a line of its own.
    pub fn finding(&mut self, diagnostic: &Diagnostic) {
        let (label, cure_label) = match diagnostic.severity {
            Severity::Problem => (("problem:", WARNING.1), "    fix:"),
            Severity::Note => (("note:", HINT.1), "     "),
        };
        self.line("");
        self.text += &labelled(label, &diagnostic.cause, self.width);
        if let Some(cure) = &diagnostic.cure {
            self.text += &labelled((cure_label, PLAIN), cure, self.width);
        }
    }

    /// Prints the lines so far. A failure will show again when the rest is printed.
    pub fn flush(&mut self) {
        let _ = print(&std::mem::take(&mut self.text));
    }

    pub fn print(self) -> Result<ExitCode> {
        print(&self.text)
    }
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    let text = value.map(|value| value.to_string());
    text.filter(|text| !text.is_empty())
        .unwrap_or("-".to_owned())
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

fn to_stderr(label: Label, text: &str) {
    let _ = anstream::stderr().write_all(labelled(label, text, stderr_width()).as_bytes());
}

/// For what does not stop the command.
pub fn warn(diagnostic: &Diagnostic) {
    to_stderr(label_of(diagnostic), &diagnostic.to_string());
}

/// For what does.
pub fn error(error: &dyn std::fmt::Display) {
    to_stderr(ERROR, &format!("{error:#}"));
}

/// An error of clap's, which has several lines and the same form as ours.
pub fn usage_error(text: &str) {
    for line in text.lines() {
        match line.split_once(' ') {
            Some((word, rest)) if word == ERROR.0 => to_stderr(ERROR, rest),
            _ => match line.trim_start().strip_prefix("tip: ") {
                Some(tip) => to_stderr(HINT, tip),
                None => {
                    _ = writeln!(
                        io::stderr(),
                        "{}",
                        wrapped(&printable(line), 2, stderr_width())
                    )
                }
            },
        }
    }
}

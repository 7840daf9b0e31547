//! What the command prints. Names from drivers and users pass through here as plain text.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use vkpick::text::printable;

use crate::Result;

/// The values are ANSI codes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Green = 32,
    Yellow = 33,
}

/// Lines for stdout.
pub struct Page {
    text: String,
    is_coloured: bool,
}

impl Page {
    pub fn new() -> Self {
        let declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self { text: String::new(), is_coloured: io::stdout().is_terminal() && !declined && !is_dumb }
    }

    pub fn line(&mut self, text: &str) {
        self.styled(Style::Plain, text);
    }

    pub fn styled(&mut self, style: Style, text: &str) {
        let text = printable(text);
        self.text += &match self.is_coloured && style != Style::Plain {
            true => format!("\x1b[{}m{text}\x1b[0m\n", style as u8),
            false => format!("{text}\n"),
        };
    }

    pub fn print(self) -> Result<ExitCode> {
        print(&self.text)
    }
}

pub fn print(text: &str) -> Result<ExitCode> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write to stdout: {error}"))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

pub fn warn(message: &dyn std::fmt::Display) {
    let _ = writeln!(io::stderr(), "vkpick: {}", printable(&message.to_string()));
}

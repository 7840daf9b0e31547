//! What tells a running program from others the next time that it starts.

use anyhow::{Result, bail};
use vkpick::core::policy::Fact;
use vkpick::core::policy::syntax::pattern::Pattern;
use vkpick::core::text::file_name;

use super::Process;
use crate::program_match::ProgramMatch;
use crate::steam::{Game, GameId};

struct Interpreter {
    /// Globs, so that a choice outlasts an update from one version to the next.
    exes: &'static [&'static str],
    /// Options whose value is the next argument.
    takes_a_value: &'static [&'static str],
    /// Options that give the program's text, so that there is no script.
    inline: &'static [&'static str],
}

const INTERPRETERS: [Interpreter; 4] = [
    Interpreter {
        exes: &["python", "python?", "python?.*", "pypy*"],
        takes_a_value: &["-W", "-X"],
        inline: &["-c", "-"],
    },
    Interpreter {
        exes: &["java"],
        takes_a_value: &[
            "-cp",
            "-classpath",
            "--class-path",
            "-p",
            "--module-path",
            "--add-modules",
            "--add-opens",
            "--add-exports",
        ],
        inline: &[],
    },
    Interpreter {
        exes: &["sh", "bash", "dash", "zsh"],
        takes_a_value: &["-o"],
        inline: &["-c"],
    },
    Interpreter {
        exes: &[
            "node",
            "nodejs",
            "ruby",
            "ruby?.*",
            "perl",
            "perl5*",
            "lua",
            "lua5*",
            "luajit*",
            "julia",
            "mono",
            "mono-sgen",
            "dotnet",
            "love",
        ],
        takes_a_value: &["-r", "-I", "--require"],
        inline: &["-e", "--eval"],
    },
];

impl Interpreter {
    /// The script, module or archive that it runs.
    fn script<'a>(&self, arguments: &'a [String]) -> Option<&'a str> {
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            if self.inline.contains(&argument) {
                return None;
            } else if self.takes_a_value.contains(&argument) {
                arguments.next();
            } else if !argument.starts_with('-') {
                return Some(argument);
            }
        }
        None
    }
}

/// The interpreter that has this file name, and the glob that names it.
fn interpreter_named(name: &str) -> Option<(&'static Interpreter, &'static str)> {
    for interpreter in &INTERPRETERS {
        if let Some(glob) = interpreter
            .exes
            .iter()
            .find(|glob| Pattern::whole(glob).matches(name))
        {
            return Some((interpreter, glob));
        }
    }
    None
}

impl Process {
    /// Under Wine, the executable is Wine's own, and the Windows program is in `argv[0]`.
    pub fn exe(&self) -> &str {
        match self.running.command_line.first() {
            Some(first) if first.to_lowercase().ends_with(".exe") => first,
            _ => &self.running.exe,
        }
    }

    pub fn steam_id(&self) -> Option<GameId> {
        let variables = self.running.environment.starting_with("");
        variables
            .iter()
            .filter_map(|(name, value)| GameId::in_variable(name, value))
            .min()
    }

    pub fn programs(&self) -> Result<ProgramMatch> {
        let mut programs = ProgramMatch::default();
        if let Some(id) = self.steam_id() {
            programs.add_game(Game::with_id(id));
            return Ok(programs);
        }
        let name = self.short_name();
        let Some((interpreter, glob)) = interpreter_named(name) else {
            programs.add(Fact::Exe, name);
            return Ok(programs);
        };
        let Some(script) =
            interpreter.script(self.running.command_line.get(1..).unwrap_or_default())
        else {
            bail!(
                "process {} is {name} with no script, so nothing tells it from other programs; use --exe {name} for them all",
                self.running.pid
            );
        };
        programs.add(Fact::Exe, glob);
        // It may be started from another directory next time.
        programs.add(Fact::Args, file_name(script));
        programs.add(Fact::Args, &format!("*/{}", file_name(script)));
        Ok(programs)
    }
}

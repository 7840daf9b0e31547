//! What tells a running program from others the next time that it starts.

use anyhow::{Result, bail};
use vkpick::core::policy::Fact;
use vkpick::core::policy::syntax::pattern::Pattern;
use vkpick::core::text::file_name;

use super::Process;
use crate::program_match::ProgramMatch;
use crate::steam::GameId;

struct Interpreter {
    /// Globs, so that a choice outlasts an update from one version to the next.
    exes: &'static [&'static str],
    /// Options that take a value. One of a single letter may be joined to it, and to other options.
    takes_a_value: &'static [&'static str],
    /// Options that give the program's text, so that there is no script.
    inline: &'static [&'static str],
}

#[rustfmt::skip]
const INTERPRETERS: [Interpreter; 4] = [
    Interpreter {
        exes: &["python", "python?", "python?.*", "pypy*"],
        takes_a_value: &["-W", "-X", MODULE],
        inline: &["-c"],
    },
    Interpreter {
        exes: &["java"],
        takes_a_value: &["-cp", "-classpath", "--class-path", "-p", "--module-path", "--add-modules", "--add-opens", "--add-exports"],
        inline: &[],
    },
    Interpreter {
        exes: &["sh", "bash", "dash", "zsh"],
        takes_a_value: &["-o"],
        inline: &["-c", "-s"],
    },
    Interpreter {
        exes: &["node", "nodejs", "ruby", "ruby?.*", "perl", "perl5*", "lua", "lua5*", "luajit*", "julia", "mono", "mono-sgen", "dotnet", "love"],
        takes_a_value: &["-r", "-I", "-M", "--require"],
        inline: &["-e", "-E", "-p", "--eval", "--print"],
    },
];

/// Python's option for running a module.
const MODULE: &str = "-m";
/// Modules that run the script or module which follows them.
const RUNNERS: [&str; 6] = ["cProfile", "profile", "pdb", "trace", "coverage", "timeit"];

/// Code has brackets, quotes or the like, which the names of scripts and modules hardly ever do.
fn is_a_name(text: &str) -> bool {
    !file_name(text)
        .contains(|character: char| character.is_control() || "(){};=\"'$`<>|".contains(character))
}

impl Interpreter {
    /// The first option in an argument that is in one of our lists, and the text that is joined to it.
    fn known_option<'a>(&self, argument: &'a str) -> Option<(&'static str, &'a str)> {
        let mut known = self.inline.iter().chain(self.takes_a_value);
        let (name, value) = argument.split_once('=').unwrap_or((argument, ""));
        if let Some(option) = known.clone().find(|option| **option == name) {
            return Some((option, value));
        }
        // Java has no options that are joined.
        if argument.starts_with("--") || self.inline.is_empty() {
            return None;
        }
        let place =
            argument.find(|letter| known.clone().any(|option| *option == format!("-{letter}")))?;
        let option = known
            .find(|option| option.len() == 2 && argument[place..].starts_with(&option[1..]))?;
        Some((option, &argument[place + 1..]))
    }

    /// The argument that is the script, module or archive that it runs.
    fn script<'a>(&self, arguments: &'a [String]) -> Option<&'a str> {
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            if argument == "-" {
                return None;
            }
            if !argument.starts_with('-') {
                return Some(argument);
            }
            let Some((option, joined)) = self.known_option(argument) else {
                continue;
            };
            if self.inline.contains(&option) {
                return None;
            }
            let value = if joined.is_empty() {
                arguments.next()?
            } else {
                joined
            };
            if option == MODULE && RUNNERS.contains(&value) {
                return arguments.find(|argument| argument.ends_with(".py"));
            }
            if option == MODULE {
                return Some(if joined.is_empty() { value } else { argument });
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
            programs.add_games(&[self.context.steam().with_id(id)]);
            return Ok(programs);
        }
        let name = self.short_name();
        let Some((interpreter, glob)) = interpreter_named(name) else {
            programs.add(Fact::Exe, name);
            return Ok(programs);
        };
        let Some(script) = interpreter
            .script(self.running.command_line.get(1..).unwrap_or_default())
            .filter(|script| is_a_name(script))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_or_a_module_names_an_interpreters_program() {
        for (command, script) in [
            ("python3 -u train.py SECRET", Some("train.py")),
            ("python3 -uW ignore train.py", Some("train.py")),
            (
                "python3 -Wignore::DeprecationWarning train.py",
                Some("train.py"),
            ),
            ("python3 -m pkg SECRET", Some("pkg")),
            ("python3 -mpkg SECRET", Some("-mpkg")),
            ("python3 -m cProfile -o out train.py", Some("train.py")),
            ("python3 -m timeit SECRET", None),
            ("python3 -c SECRET", None),
            ("python3 -uc SECRET", None),
            ("python3 -cSECRET x", None),
            ("python3 - SECRET", None),
            ("bash -lc SECRET", None),
            ("perl -ne SECRET", None),
            ("node --eval=1 SECRET", None),
            ("node -p SECRET", None),
            ("java -Dprop=1 -cp lib Main", Some("Main")),
            ("java -jar game.jar", Some("game.jar")),
        ] {
            let words: Vec<String> = command.split(' ').map(str::to_owned).collect();
            let (interpreter, _) = interpreter_named(&words[0]).unwrap();
            assert_eq!(interpreter.script(&words[1..]), script, "{command}");
        }
    }
}

//! What tells a running program from others the next time that it starts.

use anyhow::{Result, bail};
use vkpick::core::policy::Fact;
use vkpick::core::policy::syntax::pattern::Pattern;
use vkpick::core::text::file_name;

use super::Process;
use crate::program_match::ProgramMatch;
use crate::steam::GameId;

/// Globs, so that a choice outlasts an update from one version to the next.
const INTERPRETERS: &str = "python python? python?.* pypy* java sh bash dash zsh node nodejs ruby ruby?.* perl perl5* \
    lua lua5* luajit* julia mono mono-sgen dotnet love";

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

    /// The module that an interpreter runs, or else the first of its arguments that is a file. So code,
    /// which may hold secrets, is never taken for it.
    fn script(&self) -> Option<&String> {
        let mut arguments = self.running.command_line.iter().skip(1);
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "-m" => return arguments.next(),
                "-c" | "-e" => return None,
                path if self.running.directory.join(path).is_file() => return Some(argument),
                _ => {}
            }
        }
        None
    }

    pub fn programs(&self) -> Result<ProgramMatch> {
        let mut programs = ProgramMatch::default();
        if let Some(id) = self.steam_id() {
            programs.add_games(&[self.context.steam().with_id(id)]);
            return Ok(programs);
        }
        let name = self.short_name();
        let mut globs = INTERPRETERS.split(' ');
        let Some(glob) = globs.find(|glob| Pattern::whole(glob).matches(name)) else {
            programs.add(Fact::Exe, name);
            return Ok(programs);
        };
        let Some(script) = self.script() else {
            bail!(
                "process {} is {name} with no script that can be found; use --exe {name}, with --args to tell it from others",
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

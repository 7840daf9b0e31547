//! `vkpick use`, and programs that its choices are for.

use super::*;

/// A launcher's way to ask for the 3060.
pub const LAUNCHER: &str = "DRI_PRIME=10de:2520";

#[derive(Debug)]
pub struct Program {
    pub exe: &'static str,
    pub engine: &'static str,
    pub variables: &'static [&'static str],
}

const fn program(
    exe: &'static str,
    engine: &'static str,
    variables: &'static [&'static str],
) -> Program {
    Program {
        exe,
        engine,
        variables,
    }
}

pub const PROGRAMS: [Program; 7] = [
    program("editor", "", &[]),
    program("editor", "GTK", &[]),
    program("editor", "DXVK", &[LAUNCHER]),
    program("editor", "", &[LAUNCHER]),
    program("game", "", &[]),
    program("game", "DXVK", &["SteamAppId=620"]),
    program("game", "", &[LAUNCHER]),
];

impl World {
    /// `vkpick use` with the words of a line.
    pub fn choose(&self, line: &str) -> Outcome {
        let words: Vec<&str> = line.split_whitespace().collect();
        self.vkpick(&[&["use"], &words[..]].concat())
    }

    pub fn listed_choices(&self) -> Vec<Value> {
        let listing: Value = serde_json::from_str(&self.choose("--json").ok().stdout).unwrap();
        listing["choices"].as_array().unwrap().clone()
    }

    /// Runs the undo that a `use` has printed, as a user would.
    #[track_caller]
    pub fn undo(&self, saved: &Outcome) {
        let line = saved
            .stdout
            .lines()
            .find_map(|line| line.strip_prefix("To undo it: "));
        self.link(&self.command, "bin/vkpick");
        let path = format!("PATH={}", self.text_path("bin"));
        self.run(&[&path], "/bin/sh", &["-c", line.unwrap()]).ok();
    }

    #[track_caller]
    pub fn seen_by(&self, program: &Program) -> Vec<String> {
        let job = json!({ "api": 3, "engine": program.engine }).to_string();
        let outcome = self.run(program.variables, self.headless_named(program.exe), &[&job]);
        outcome.ok().devices()
    }

    #[track_caller]
    pub fn seen_by_all(&self) -> Vec<Vec<String>> {
        PROGRAMS
            .iter()
            .map(|program| self.seen_by(program))
            .collect()
    }
}

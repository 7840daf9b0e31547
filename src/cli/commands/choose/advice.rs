//! Advice on programs that a choice would not reach.

use std::env;
use std::path::Path;

use anyhow::{Result, ensure};
use vkpick::core::decide::same_gpu;
use vkpick::core::device::names::DeviceType;
use vkpick::core::device::{Device, DeviceInfo, Screen};
use vkpick::core::policy::built_in::KINDS;
use vkpick::core::policy::facts::{FACTS, Moment};
use vkpick::core::policy::syntax::pattern::Pattern;
use vkpick::core::policy::{Fact, Rank};
use vkpick::core::registry::System;
use vkpick::core::text::{file_name, joined, quoted, shortened};
use vkpick::system::platform::{self, tooling};

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::process::Process;
use crate::program::locate;
use crate::program_match::{ProgramMatch, as_a_word, is_glob};
use crate::report::view::View;
use crate::sandbox::Sandbox;

pub fn all(programs: &ProgramMatch, view: &View) -> Vec<Diagnostic> {
    let mut advice = Vec::new();
    for exe in programs.texts(Fact::Exe) {
        if locate(exe.as_ref()).is_some_and(|file| tooling::bitness(&file).is_none()) {
            advice.push(format!("{exe} is a script; the choice holds only if the program that it starts has that name too"));
        }
    }
    if !view.policy.passthrough {
        advice.extend(passed_through(programs));
    }
    advice
        .iter()
        .map(|cause| Kind::Exception.note(cause))
        .collect()
}

pub fn on_running(process: &Process) -> Diagnostic {
    Kind::Exception.note(format!(
        "{} keeps its GPU while it runs, so it must start again",
        process.short_name()
    ))
}

/// A launcher's label, such as "Cube Game", is often taken for the program's name.
pub fn on_unknown_names(programs: &ProgramMatch) -> Vec<Diagnostic> {
    let mut names = programs.texts(Fact::Exe);
    names.retain(|name| {
        !is_glob(name) && locate(name.as_ref()).is_none() && !Path::new(name).is_file()
    });
    if !names.is_empty() {
        let running = tooling::running_names();
        names.retain(|name| {
            !running
                .iter()
                .any(|path| file_name(path).eq_ignore_ascii_case(file_name(name)))
        });
    }
    let remark = |name: &str| {
        Kind::UnknownProgram
            .note(format!(
                "no program named {} is on PATH or running, so the name is unchecked",
                quoted(name)
            ))
            .cure("while the program runs, `vkpick ps` shows its name")
    };
    names.into_iter().map(remark).collect()
}

pub fn refuse_desktop_entries(programs: &ProgramMatch) -> Result<()> {
    for entry in programs.texts(Fact::Exe) {
        // Some programs have such a name too.
        let is_a_binary =
            locate(entry.as_ref()).is_some_and(|file| tooling::bitness(&file).is_some());
        ensure!(
            is_a_binary || !entry.to_lowercase().ends_with(".desktop"),
            "--exe takes a program's file name, and {entry} is a desktop entry; its `Exec=` line names the program"
        );
    }
    Ok(())
}

/// Names the programs with built-in passthrough that the choice is meant for.
fn passed_through(programs: &ProgramMatch) -> Option<String> {
    let mut meant = Vec::new();
    let kinds = KINDS
        .iter()
        .filter(|kind| kind.rank == Rank::BuiltInPassthrough);
    for (fact, names) in kinds.flat_map(|kind| kind.known_by) {
        for text in programs.texts(*fact) {
            // Whoever writes `--engine zink` means "mesa zink".
            let is_meant = |name: &&str| {
                name.split(' ').any(|word| word.eq_ignore_ascii_case(text))
                    || (is_glob(text) && Pattern::whole(text).matches(name))
            };
            meant.extend(names.split(',').filter(is_meant));
        }
    }
    if meant.is_empty() {
        return None;
    }
    Some(format!(
        "built-in passthrough beats this choice for {}; a section with passthrough = false lifts that",
        shortened(&joined(meant, ", "), 80)
    ))
}

/// For a laptop whose programs have been put on the integrated GPU.
pub fn on_sleep(programs: &ProgramMatch, view: &View) -> Option<Diagnostic> {
    let is_card = |device: &DeviceInfo| device.is_of_type(DeviceType::Discrete);
    let has_panel = |device: &DeviceInfo| device.screen == Screen::Panel;
    let has_idle_card = view.visible().next()?.is_of_type(DeviceType::Integrated)
        && view.devices.iter().any(is_card)
        && !programs.is_for_some();
    if !has_idle_card || !platform::CAN_SKIP_DRIVERS || view.policy.skip_drivers {
        return None;
    }
    let is_laptop = view.devices.iter().any(has_panel) || tooling::has_battery();
    let hint = "programs may still wake the card as they start; --skip-drivers stops that";
    is_laptop.then(|| Kind::SkipDrivers.note(hint))
}

/// Steam's client finds a bare name only in the system's own directories.
fn command_for_steam() -> String {
    let own = env::current_exe().unwrap_or_default();
    if platform::real_path(Path::new("/usr/bin/vkpick")).as_ref() == Some(&own) {
        return "vkpick".to_owned();
    }
    as_a_word(&own.to_string_lossy())
}

/// How the choice reaches the other APIs, if there is another GPU and `run` can tell that it is for a program.
pub fn other_apis(programs: &ProgramMatch, context: &Context, view: &View) -> Option<Diagnostic> {
    let first = view.visible().next()?;
    let is_other = |it: &DeviceInfo| !it.is_software() && !same_gpu(it, first) && it != first;
    let is_late =
        |fact: &Fact| fact.field().known_at > Moment::Launch && !programs.texts(*fact).is_empty();
    if !view.devices.iter().any(is_other)
        || FACTS.iter().any(is_late)
        || System::CURRENT != System::Linux
    {
        return None;
    }
    let hint = match &context.sandbox {
        Sandbox::None if programs.is_for_games() => format!(
            "for OpenGL, give a game the launch options `{} run -- %command%`",
            command_for_steam()
        ),
        Sandbox::None if programs.is_for_some() => {
            "for OpenGL and CUDA, use `vkpick run -- PROGRAM`".to_owned()
        }
        Sandbox::None => "for OpenGL, use `vkpick run -- PROGRAM`".to_owned(),
        Sandbox::Flatpak(app) if !programs.is_for_games() => {
            format!("for OpenGL and CUDA, use `vkpick run -- flatpak run {app}`")
        }
        // A Steam in a sandbox cannot see the command.
        _ => return None,
    };
    Some(Kind::OtherApi.note(hint))
}

//! Advice on programs that a choice would not reach.

use vkpick::LAYER_NAME;
use vkpick::core::device::Device;
use vkpick::core::device::names::driver;
use vkpick::core::policy::built_in::KINDS;
use vkpick::core::policy::external::asks_for_zink;
use vkpick::core::policy::syntax::pattern::Pattern;
use vkpick::core::policy::{Fact, Rank, Sources};
use vkpick::core::record::InstanceRecord;
use vkpick::core::text::{file_name, joined, shortened};
use vkpick::system::platform::tooling;

use crate::diagnostic::{Diagnostic, Kind};
use crate::process::Process;
use crate::program::locate;
use crate::program_match::{ProgramMatch, is_glob};
use crate::report::view::View;

pub fn all(programs: &ProgramMatch, sources: &Sources, view: &View) -> Vec<Diagnostic> {
    let mut advice = Vec::new();
    for exe in programs.texts(Fact::Exe) {
        if locate(exe.as_ref()).is_some_and(|file| tooling::bitness(&file).is_none()) {
            advice.push(format!("{exe} is a script; the choice holds only if the program that it starts has that name too."));
        }
    }
    let names = [programs.texts(Fact::Exe), programs.texts(Fact::Name)].concat();
    if names
        .iter()
        .any(|name| file_name(name).to_lowercase().contains("blender"))
    {
        advice.push(format!("Blender turns implicit layers off, so start it with VK_LOADER_LAYERS_ENABLE={LAYER_NAME}"));
    }
    if !view.policy.passthrough {
        advice.extend(passed_through(programs));
        advice.extend(zink(programs, sources, view));
    }
    advice
        .iter()
        .map(|cause| Kind::Exception.note(cause))
        .collect()
}

pub fn on_running(process: &Process) -> Vec<Diagnostic> {
    let mut advice = vec![format!(
        "{} keeps its GPU while it runs, so it must start again.",
        process.short_name()
    )];
    match (&process.record, process.main_instance()) {
        (Err(cause), _) if process.running.layer.is_none() => {
            advice.push(format!("The choice may not reach it ({cause})."))
        }
        (
            _,
            Some(InstanceRecord {
                passthrough: Some(rule),
                ..
            }),
        ) => {
            advice.push(format!(
                "{} beats this choice; a section with passthrough = false lifts that.",
                rule.text
            ));
        }
        _ => {}
    }
    advice
        .iter()
        .map(|cause| Kind::Exception.note(cause))
        .collect()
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
        "Built-in passthrough beats this choice for {}; a section with passthrough = false lifts that.",
        shortened(&joined(meant, ", "), 80)
    ))
}

fn zink(programs: &ProgramMatch, sources: &Sources, view: &View) -> Option<String> {
    // On NVK's cards, OpenGL is Zink without being asked.
    let is_in_use = asks_for_zink(&sources.variables)
        || view.visible().any(|device| device.has_driver(driver::NVK));
    (is_in_use && programs.texts(Fact::Engine).is_empty())
        .then(|| "OpenGL programs that run on Zink will not follow this choice, because built-in passthrough beats it.".to_owned())
}

//! Tells what a saved choice comes to.

use std::path::Path;

use vkpick::core::decide::{decide, is_excepted, outranks};
use vkpick::core::device::Device;
use vkpick::core::device::names::DeviceType;
use vkpick::core::env_vars::{VKPICK_CONFIG, XDG_CONFIG_HOME};
use vkpick::core::policy::facts::Subject;
use vkpick::core::policy::section::{Matches, Section};
use vkpick::core::policy::{Fact, Facts};
use vkpick::core::record::InstanceRecord;
use vkpick::system::settings;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::install::flatpak;
use crate::loader::{guess, status};
use crate::manifests;
use crate::output::{self, Page};
use crate::process::Process;
use crate::program::locate;
use crate::program_match::ProgramMatch;
use crate::report::remarks::{self, name_and_address};
use crate::report::view::View;
use crate::steam::FLATPAK_STEAM;

/// Only the manifests of 0.1.0 lack a version.
pub fn outdated_layer(context: &Context) -> Option<Diagnostic> {
    let installs = manifests::ours(&context.environment);
    installs
        .iter()
        .find(|manifest| manifest.vkpick_version.is_none())?;
    let cause = "the installed layer is that of 0.1.0, which reads no drop-in";
    let problem = Kind::StaleInstall.problem(cause);
    Some(problem.cure("run `vkpick install`"))
}

const NO_EFFECT: &str = "the choice has no effect yet";

/// What keeps a choice in the file at `path` from reaching these programs, or a trial from showing that it does.
pub fn obstacle(context: &Context, view: &View, path: &Path) -> Option<Diagnostic> {
    match status::obstacle(context).or_else(|| unread(context, path)) {
        Some(unknown) if matches!(unknown.kind, Kind::Untried | Kind::NoDevice) => Some(unknown),
        Some(cause) => Some(cause.so(NO_EFFECT).problem_if(true)),
        None => remarks::obstacle(context, view),
    }
}

/// The same for a running program, which is a trial of its own.
pub fn obstacle_in(process: &Process, view: &View, path: &Path) -> Option<Diagnostic> {
    let context = &process.context;
    if process.running.is_anothers {
        let cause = format!(
            "process {} is another user's, whose programs do not read {}",
            process.running.pid,
            path.display()
        );
        return Some(
            Kind::OtherPolicy
                .problem(cause)
                .cure("run this command as that user"),
        );
    }
    if let Err(cause) = &process.record
        && (!process.running.has_layer || context.is_disabled())
    {
        return Some(Kind::NotInstalled.problem(format!("the choice may not reach it ({cause})")));
    }
    // Its next start needs the install too.
    if let Some(cause) = guess::unfit_install(context).or_else(|| unread(context, path)) {
        return Some(cause.so(NO_EFFECT).problem_if(true));
    }
    let is_below_mesa = process
        .main_instance()
        .is_some_and(InstanceRecord::is_below_mesa);
    (is_below_mesa && view.decision.visible.len() > 1).then(|| guess::below_mesa(context))
}

/// Why the program's layer does not read the file at `path`.
fn unread(context: &Context, path: &Path) -> Option<Diagnostic> {
    if settings::choices_file(&context.environment).as_deref() == Some(path) {
        return outdated_layer(context);
    }
    let theirs = settings::user_policy(&context.environment);
    let theirs = theirs.map_or("no user's policy".to_owned(), |file| {
        file.display().to_string()
    });
    let found = Kind::OtherPolicy.problem(format!(
        "the program reads {theirs}, and not {}",
        path.display()
    ));
    Some(found.cure(format!(
        "run this command with the program's own {VKPICK_CONFIG}, HOME and {XDG_CONFIG_HOME}"
    )))
}

/// Says which device the programs get first, and with `is_verbose` by which rule, and which are hidden.
pub fn write_first(page: &mut Page, programs: &ProgramMatch, view: &View, is_verbose: bool) {
    let Some(&first) = view.decision.visible.first() else {
        return;
    };
    let name = if is_ambiguous(view, first) {
        name_and_address(&view.devices[first])
    } else {
        view.devices[first].name().to_owned()
    };
    let mut sentence = format!("{} {name}", programs.now_use());
    if !programs.is_every_program() {
        sentence += " for Vulkan";
    }
    // A program that is named by its file or as a game has been tried as it is installed.
    let is_on_path = |name: &&str| locate(name.as_ref()).is_some();
    let may_be_a_flatpak =
        programs.games().next().is_none() && !programs.texts(Fact::Exe).iter().any(is_on_path);
    let may_be_meant = |app: &String| !programs.has_all_games() || app == FLATPAK_STEAM;
    if may_be_a_flatpak && flatpak::uncovered().iter().any(may_be_meant) {
        sentence += ", except in Flatpaks that lack the layer";
    }
    page.styled(output::GOOD, &format!("{sentence}."));
    if !is_verbose {
        return;
    }
    page.line(&format!(
        "It is placed by {}",
        view.decision.verdicts[first].rule
    ));
    for index in view.decision.listing() {
        if let Some(reason) = view.decision.reason(index, &view.devices) {
            page.line(&format!("Hidden: {}: {reason}", view.devices[index].name()));
        }
    }
}

/// Whether another card has the same name.
fn is_ambiguous(view: &View, index: usize) -> bool {
    let own = &view.devices[index];
    view.devices
        .iter()
        .any(|other| other.name() == own.name() && other.pci() != own.pci())
}

/// The programs that will not follow a choice that puts one of the `chosen` devices first.
pub fn exceptions(
    context: &Context,
    programs: &ProgramMatch,
    view: &View,
    chosen: &[usize],
) -> Vec<Diagnostic> {
    let mut sentences = Vec::new();
    if let Some(first) = view.visible().next()
        && let Some(better) = view.visible().find(|device| outranks(*device, first))
    {
        sentences.push(format!(
            "programs that sort by type will still take {}",
            better.name()
        ));
    }
    let known = programs.describe(Subject::Program, Facts::lazy(|_| None));
    let known = programs.describe(Subject::Surroundings, known);
    // A saved choice for fewer programs is meant to be an exception.
    let sections = context.sources().sections.iter();
    for section in sections.filter(|section| section.is_hand_written()) {
        let may_apply = section.condition.matches(&context.facts) != Matches::Yes
            && section.condition.matches(&known) != Matches::No;
        if may_apply
            && !first_with(section, context, view).is_some_and(|first| chosen.contains(&first))
        {
            sentences.push(format!(
                "the section at {} beats this choice, for the programs that it matches",
                section.origin
            ));
        }
    }
    let has_integrated_gpu = view
        .devices
        .iter()
        .any(|device| device.is_of_type(DeviceType::Integrated));
    let as_desktop = context.with_facts(context.facts.clone().with(Fact::Engine, ["GTK"]));
    if programs.is_every_program()
        && has_integrated_gpu
        && is_excepted(&as_desktop.policy(), &view.devices)
    {
        sentences.push(
            "desktop programs (toolkits, browsers and players) stay where the system puts them, \
             so that the card can sleep; --exe moves one"
                .to_owned(),
        );
    }
    let notes = sentences.iter().map(|cause| Kind::Exception.note(cause));
    let mut notes: Vec<Diagnostic> = notes.collect();
    // The bitness of a program that is named by its file is known.
    if programs.texts(Fact::Exe).is_empty() {
        notes.extend(guess::uncovered_bitness(context));
    }
    notes
}

/// The device that the policy would put first if that section applied too.
fn first_with(other: &Section, context: &Context, view: &View) -> Option<usize> {
    let (sources, facts) = (context.sources(), &context.facts);
    let counts = |section: &&Section| {
        section.condition.matches(facts) == Matches::Yes || std::ptr::eq(*section, other)
    };
    let sections: Vec<&Section> = sources.sections.iter().filter(counts).collect();
    let policy = sources.resolve_with(facts, &sections, &mut Vec::new());
    if policy.passthrough {
        return None;
    }
    decide(&policy, &view.devices).visible.first().copied()
}

//! Tells what a choice that `vkpick use` has saved comes to.

use vkpick::decide::{decide, is_excepted, outranks};
use vkpick::device::Device;
use vkpick::platform::tooling;
use vkpick::policy::section::{Matches, Section};
use vkpick::policy::{Fact, Facts, Key, Selector, Sources};
use vkpick::text::file_name;
use vkpick::{LAYER_NAME, settings};

use crate::args::UseArgs;
use crate::output::{self, Page};
use crate::program::{executables, locate};
use crate::report::remarks;
use crate::report::view::View;
use crate::survey::Survey;

/// What keeps the `chosen` devices from coming first.
fn rival(sources: &Sources, view: &View, chosen: &[usize]) -> Option<String> {
    if view.policy.passthrough {
        let rule = view.policy.statement(Key::Passthrough);
        return Some(format!(
            "{rule} turns the policy off; a section with passthrough = false turns it on"
        ));
    }
    if let Some(lock) = sources.locks.on(Key::Prefer) {
        return Some(format!("`prefer` is locked ({lock})"));
    }
    let first = view.decision.visible.first();
    if first.is_some_and(|first| chosen.contains(first)) {
        return None;
    }
    let is_beaten_in_order = |index: &usize| view.decision.verdicts[*index].position.is_some();
    match first.filter(|_| chosen.iter().any(is_beaten_in_order)) {
        Some(first) => Some(format!("{} beats it", view.decision.verdicts[*first].rule)),
        None => chosen.iter().find_map(|index| {
            Some(format!(
                "{} is hidden: {}",
                view.devices[*index].name(),
                view.decision.reason(*index, &view.devices)?
            ))
        }),
    }
}

/// The sections that may apply as well, and would then put another device first.
fn rival_sections<'a>(
    sources: &'a Sources,
    facts: &Facts,
    exe: Option<&str>,
    view: &View,
    chosen: &[usize],
) -> Vec<&'a Section> {
    let unknown = exe.iter().fold(Facts::asking(|_| None), |facts, exe| {
        facts.with(Fact::Exe, executables(exe.as_ref()))
    });
    let applies = |section: &Section| section.condition.matches(facts) == Matches::Yes;
    let wins = |rival: &&Section| {
        let sections: Vec<&Section> = sources
            .sections
            .iter()
            .filter(|it| applies(it) || std::ptr::eq(*it, *rival))
            .collect();
        let policy = sources.resolve_with(facts, &sections, &mut Vec::new());
        policy.passthrough
            || !decide(&policy, &view.devices)
                .visible
                .first()
                .is_some_and(|first| chosen.contains(first))
    };
    let is_open = |it: &&Section| {
        !it.is_built_in() && !applies(it) && it.condition.matches(&unknown) != Matches::No
    };
    sources
        .sections
        .iter()
        .filter(is_open)
        .filter(wins)
        .collect()
}

fn as_a_word(text: &str) -> String {
    shlex::try_quote(text).map_or(text.to_owned(), Into::into)
}

fn advice_on_program(page: &mut Page, exe: &str) {
    if locate(exe.as_ref()).is_some_and(|file| tooling::word_size(&file).is_none()) {
        page.styled(
            output::NOTABLE,
            &format!(
                "{exe} is a script; the choice holds only if the program that it starts has that name too."
            ),
        );
    }
    page.line(&format!(
        "If it turns implicit layers off, as Blender does, start it with VK_LOADER_LAYERS_ENABLE={LAYER_NAME}"
    ));
}

pub fn describe(
    page: &mut Page,
    args: &UseArgs,
    facts: &Facts,
    selector: Option<&Selector>,
    survey: &Survey,
) {
    let sources = settings::load_for(facts, &[]);
    let view = View::as_if_on(&sources, facts, survey.clone());
    view.faults.iter().for_each(|fault| output::warn(fault));
    let first = view.decision.visible.first();
    if let Some(&first) = first {
        page.line(&format!(
            "First now: {}, by {}",
            view.devices[first].name(),
            view.decision.verdicts[first].rule
        ));
    }
    for index in view.decision.listing() {
        if let Some(reason) = view.decision.reason(index, &view.devices) {
            page.line(&format!("Hidden: {}: {reason}", view.devices[index].name()));
        }
    }
    let Some(selector) = selector else { return };
    let (chosen, exe) = (
        selector.select(&view.devices),
        args.exe.as_deref().map(file_name),
    );
    let mut remarks: Vec<String> = view
        .policy
        .refusals
        .iter()
        .map(ToString::to_string)
        .collect();
    if let Some(rival) = rival(&sources, &view, &chosen) {
        output::warn(&format_args!("the choice has no effect: {rival}"));
    } else if let Some(&first) = first.filter(|_| !chosen.is_empty()) {
        let better = view
            .visible()
            .find(|device| outranks(*device, &view.devices[first]));
        remarks.extend(better.map(|device| {
            format!(
                "Programs that sort by type will still take {}.",
                device.name()
            )
        }));
        for section in rival_sections(&sources, facts, exe, &view, &chosen) {
            remarks.push(format!(
                "The section at {} beats this choice, for the programs that it matches.",
                section.origin
            ));
        }
        let (as_desktop, _) = sources.resolve(&facts.clone().with(Fact::Engine, ["GTK"]));
        if exe.is_none() && is_excepted(&as_desktop, &view.devices) {
            remarks.push("Desktop programs (toolkits, browsers and players) stay where the system puts them, so that the card can sleep; --exe moves one.".to_owned());
        }
    }
    remarks
        .iter()
        .map(String::as_str)
        .chain(remarks::obstacle(&view))
        .for_each(|remark| page.styled(output::NOTABLE, remark));
    args.exe.iter().for_each(|exe| advice_on_program(page, exe));
    page.line(&format!(
        "To undo it: vkpick use --reset{}",
        exe.map(|exe| format!(" --exe {}", as_a_word(exe)))
            .unwrap_or_default()
    ));
}

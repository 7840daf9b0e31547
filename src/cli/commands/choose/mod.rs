//! `vkpick use`.

mod advice;
mod edit;
mod effect;
mod file;
mod lines;
mod listing;
mod saved;
mod sections;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use vkpick::core::policy::Facts;
use vkpick::core::policy::facts::{Focus, Subject};
use vkpick::core::text::joined;
use vkpick::system::settings;

use crate::args::UseArgs;
use crate::audience::{Audience, as_a_word};
use crate::output::{self, Page};
use crate::process::Process;
use crate::report::view::View;
use crate::survey::{self, Failure, Survey, inventory};
use crate::wish::Wish;
use edit::ChoiceLine;

pub fn choose(args: &UseArgs) -> Result<ExitCode> {
    let mut audience = args.program.audience()?;
    let process = args.pid.map(Process::with_id).transpose()?;
    if let Some(process) = &process {
        ensure!(
            audience.is_everyone(),
            "--pid names the program, so it takes no other flag that does"
        );
        audience = process.audience()?;
    }
    if args.reset {
        return reset(&audience, args.all);
    }
    let Some(text) = &args.selector else {
        ensure!(
            audience.is_everyone(),
            "name a GPU too, as in `vkpick use nvidia{}`; plain `vkpick use` lists the saved choices",
            audience.to_flags()
        );
        return listing::list(args.json);
    };
    save(text, &audience, process.as_ref(), args)
}

fn policy_file() -> Result<PathBuf> {
    settings::user_policy().context("HOME is not set to an absolute path")
}

/// Positions are counted in the real surroundings, as `vkpick list` has shown them.
fn read_wish(text: &str, audience: &Audience, survey: &Result<Survey, Failure>) -> Result<Wish> {
    let facts = audience.describe(
        Subject::Program,
        Facts::asking(settings::ask_process).plain(),
    );
    let view = survey
        .clone()
        .map(|survey| View::as_if_on(&settings::load(&[]), &facts, survey));
    Wish::read(text, view.as_ref())
}

fn settings_for(wish: &Wish, audience: &Audience, args: &UseArgs) -> Vec<ChoiceLine> {
    let mut prefer = ChoiceLine::new("prefer", wish.to_toml());
    let names: Vec<&String> = wish.0.iter().flat_map(|wanted| &wanted.name).collect();
    if !names.is_empty() {
        prefer.note = format!(": {}", joined(names, ", "));
    }
    // Whoever asks for only these several GPUs wants to see them all, whatever their types.
    let shows_several = args.only && wish.0.len() > 1;
    let mut settings = vec![
        prefer,
        ChoiceLine::new("insist", !args.no_insist && !shows_several),
    ];
    if args.only {
        settings.push(ChoiceLine {
            note: " --only".to_owned(),
            ..ChoiceLine::new("limit", wish.0.len())
        });
    }
    // A wider choice is not pinned unasked, so that the desktop's "launch on the other GPU" still works.
    if args.pin || args.no_pin || audience.focus() > Focus::Machine {
        settings.push(ChoiceLine::new("pin", !args.no_pin));
    }
    settings
}

/// Warns of each item that matches no device.
fn warn_of_absent_gpus(wish: &Wish, survey: &Survey, replaced: Option<&str>) {
    let absent = wish
        .0
        .iter()
        .filter(|wanted| wanted.selector.select(&survey.devices).is_empty());
    for value in absent.map(|wanted| &wanted.value) {
        let instead = replaced
            .map(|old| format!(" in place of prefer = {old}"))
            .unwrap_or_default();
        output::warn(&format_args!(
            "{value} matches nothing now; it is saved{instead}, and is skipped until it does"
        ));
    }
}

fn save(
    text: &str,
    audience: &Audience,
    process: Option<&Process>,
    args: &UseArgs,
) -> Result<ExitCode> {
    let (path, saved_audience) = (policy_file()?, audience.for_saving()?);
    let survey = survey::all_devices(None);
    let wish = read_wish(text, audience, &survey)?;
    let settings = settings_for(&wish, audience, args);
    let replaced = file::change(&path, |editor| editor.save(&saved_audience, &settings))?;
    inventory::prepare_for_layer();

    let mut page = Page::default();
    let keys = settings
        .iter()
        .map(|setting| format!("{} = {}", setting.key, setting.value));
    page.line(&format!(
        "Saved {} in {}",
        joined(keys, ", "),
        path.display()
    ));
    if !audience.is_everyone() {
        page.line(&format!("It is for {saved_audience}"));
    }
    if let Some(old) = &replaced {
        page.line(&format!("It replaces prefer = {old}"));
    }
    match survey {
        Ok(survey) => {
            warn_of_absent_gpus(&wish, &survey, replaced.as_deref());
            effect::of_choice(&mut page, audience, &wish, survey);
        }
        Err(failure) => output::warn(&format_args!("its effect is unknown: {failure}")),
    }
    for advice in process.into_iter().flat_map(advice::on_running) {
        page.styled(output::NOTABLE, &advice);
    }
    page.line(&format!(
        "A saved choice is for Vulkan; for OpenGL and CUDA too: vkpick run --use {} -- PROGRAM",
        as_a_word(&wish.to_text())
    ));
    page.line(&format!(
        "To undo it: vkpick use --reset{}",
        saved_audience.to_flags()
    ));
    page.print()
}

fn reset(audience: &Audience, all: bool) -> Result<ExitCode> {
    ensure!(
        !all || audience.is_everyone(),
        "--all removes every choice, so it takes no flag that names a program"
    );
    let (path, saved_audience) = (policy_file()?, audience.for_saving()?);
    let is_named = |choice: &saved::Saved| all || choice.audience.is_the_same_as(&saved_audience);
    let removed = file::change(&path, |editor| Ok(editor.remove(&is_named)))?;
    inventory::prepare_for_layer();

    let mut page = Page::default();
    for choice in &removed {
        page.line(&format!(
            "Removed the choice from {}, for {}",
            path.display(),
            choice.audience
        ));
    }
    if removed.is_empty() {
        let whom = if all {
            String::new()
        } else {
            format!(" for {saved_audience}")
        };
        page.line(&format!("No choice is saved in {}{whom}", path.display()));
    }
    let survey = survey::all_devices(None);
    if let Ok(survey) = &survey {
        let (sources, facts) = audience.inputs(&[]);
        effect::write_list(&mut page, &View::as_if_on(&sources, &facts, survey.clone()));
    }
    let remaining = listing::find_all(&survey);
    if !remaining.is_empty() {
        page.line("These choices remain:");
        listing::write_table(&mut page, &remaining);
    }
    page.print()
}

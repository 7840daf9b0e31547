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

use anyhow::{Context as _, Result, ensure};
use vkpick::core::policy::facts::{Focus, Subject};
use vkpick::core::text::joined;
use vkpick::system::settings;

use crate::args::UseArgs;
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::gpu_selectors::GpuSelectors;
use crate::loader::status::layer_status;
use crate::output::{self, Page};
use crate::process::Process;
use crate::program_match::{ProgramMatch, as_a_word};
use crate::report::remarks;
use crate::report::view::View;
use edit::ChoiceLine;

pub fn choose(args: &UseArgs) -> Result<ExitCode> {
    let context = &Context::new(None);
    let mut programs = args.program.programs(context)?;
    let process = args
        .pid
        .map(|pid| Process::with_id(context, pid))
        .transpose()?;
    if let Some(process) = &process {
        ensure!(
            programs.is_every_program(),
            "--pid names the program, so it takes no other flag that does"
        );
        programs = process.programs()?;
    }
    if args.reset {
        return reset(context, &programs, args.all);
    }
    let Some(text) = &args.selector else {
        ensure!(
            programs.is_every_program(),
            "name a GPU too, as in `vkpick use nvidia{}`; plain `vkpick use` lists the saved choices",
            programs.to_flags()
        );
        return listing::list(context, args.json);
    };
    save(context, text, &programs, process.as_ref(), args)
}

fn policy_file(context: &Context) -> Result<PathBuf> {
    settings::user_policy(&context.environment).context("HOME is not set to an absolute path")
}

/// Positions are counted in the real surroundings, as `vkpick list` has shown them.
fn read_selectors(context: &Context, text: &str, programs: &ProgramMatch) -> Result<GpuSelectors> {
    let program = context.with_facts(programs.describe(Subject::Program, context.facts.clone()));
    let enumeration = context.prober.all_devices();
    let view = enumeration.map(|enumeration| View::as_if_on(&program, &enumeration));
    GpuSelectors::read(text, view.as_ref())
}

fn settings_for(
    selectors: &GpuSelectors,
    programs: &ProgramMatch,
    args: &UseArgs,
) -> Vec<ChoiceLine> {
    let mut prefer = ChoiceLine::new("prefer", selectors.to_toml());
    let names: Vec<&String> = selectors.0.iter().flat_map(|gpu| &gpu.name).collect();
    if !names.is_empty() {
        prefer.note = format!(": {}", joined(names, ", "));
    }
    // Whoever asks for only these several GPUs wants to see them all, whatever their types.
    let shows_several = args.only && selectors.0.len() > 1;
    let mut settings = vec![
        prefer,
        ChoiceLine::new("insist", !args.no_insist && !shows_several),
    ];
    if args.only {
        settings.push(ChoiceLine {
            note: lines::ONLY_NOTE.to_owned(),
            ..ChoiceLine::new("limit", selectors.0.len())
        });
    }
    // A wider choice is not pinned unasked, so that the desktop's "launch on the other GPU" still works.
    if args.pin || args.no_pin || programs.focus() > Focus::Machine {
        settings.push(ChoiceLine::new("pin", !args.no_pin));
    }
    settings
}

/// Warns of each item that matches no device.
fn warn_of_absent_gpus(selectors: &GpuSelectors, view: &View, replaced: &[String]) {
    let absent = selectors
        .0
        .iter()
        .filter(|gpu| gpu.selector.select(&view.devices).is_empty());
    for value in absent.map(|gpu| &gpu.value) {
        let instead = replaced
            .first()
            .map(|old| format!(" in place of {old}"))
            .unwrap_or_default();
        output::warn(&Kind::AbsentGpu.problem(format!(
            "{value} matches nothing now; it is saved{instead}, and is skipped until it does"
        )));
    }
}

fn save(
    context: &Context,
    text: &str,
    programs: &ProgramMatch,
    process: Option<&Process>,
    args: &UseArgs,
) -> Result<ExitCode> {
    let (path, saved_programs) = (policy_file(context)?, programs.for_saving()?);
    advice::refuse_desktop_entries(programs, context)?;
    let selectors = read_selectors(context, text, programs)?;
    let settings = settings_for(&selectors, programs, args);
    let replaced = file::change(&path, |editor| editor.save(&saved_programs, &settings))?;
    let context = &context.reading_anew();
    context.prober.prepare_for_layer(context.sources());

    let mut page = Page::default();
    let target = match process {
        Some(process) => process.full_context().reading_anew(),
        None => context.for_programs(programs),
    };
    let view = context
        .prober
        .all_devices()
        .map(|enumeration| View::as_if_on(&target, &enumeration));
    let obstacle = effect::obstacle(&target, process, &path);
    let can_arrive = obstacle.is_none();
    if let Some(obstacle) = obstacle.or_else(|| remarks::obstacle(&target, view.as_ref().ok()?)) {
        page.remark(&obstacle);
    }
    let keys = settings
        .iter()
        .map(|setting| format!("{} = {}", setting.key, setting.value));
    page.line(&format!(
        "Saved {} in {}",
        joined(keys, ", "),
        path.display()
    ));
    if !programs.is_every_program() {
        page.line(&format!("It is for {saved_programs}"));
    }
    for line in &replaced {
        page.line(&format!("It replaces {line}"));
    }
    match &view {
        Ok(view) => {
            warn_of_absent_gpus(&selectors, view, &replaced);
            if can_arrive {
                effect::of_choice(&mut page, &target, programs, &selectors, view);
            }
        }
        Err(failure) => {
            output::warn(&Kind::NoDevice.problem(format!("its effect is unknown: {failure}")))
        }
    }
    let advice = match process {
        Some(process) => advice::on_running(process),
        None => advice::on_unknown_names(programs),
    };
    for advice in advice {
        page.remark(&advice);
    }
    page.line(&format!(
        "A saved choice is for Vulkan; for OpenGL and CUDA too: vkpick run --use {} -- PROGRAM",
        as_a_word(&selectors.to_text())
    ));
    page.line(&format!(
        "To undo it: vkpick use --reset{}",
        saved_programs.to_flags()
    ));
    page.print()
}

fn reset(context: &Context, programs: &ProgramMatch, all: bool) -> Result<ExitCode> {
    ensure!(
        !all || programs.is_every_program(),
        "--all removes every choice, so it takes no flag that names a program"
    );
    let (path, saved_programs) = (policy_file(context)?, programs.for_saving()?);
    let is_named = |choice: &saved::Saved| all || choice.programs.is_the_same_as(&saved_programs);
    let removed = file::change(&path, |editor| Ok(editor.remove(&is_named)))?;
    let context = &context.reading_anew();
    context.prober.prepare_for_layer(context.sources());

    let mut page = Page::default();
    for choice in &removed {
        page.line(&format!(
            "Removed the choice from {}, for {}",
            path.display(),
            choice.programs
        ));
    }
    if removed.is_empty() {
        let whom = if all {
            String::new()
        } else {
            format!(" for {saved_programs}")
        };
        page.line(&format!("No choice is saved in {}{whom}", path.display()));
    }
    let target = context.for_programs(programs);
    if let (Ok(enumeration), Ok(_)) = (context.prober.all_devices(), layer_status(&target)) {
        effect::write_list(&mut page, &View::as_if_on(&target, &enumeration));
    }
    let remaining = listing::find_all(context);
    if !remaining.is_empty() {
        page.line("These choices remain:");
        listing::write_table(&mut page, &remaining);
    }
    page.print()
}

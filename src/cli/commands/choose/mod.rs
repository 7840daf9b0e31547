//! `vkpick use`.

mod advice;
mod answer;
mod edit;
mod effect;
mod file;
mod lines;
mod listing;
mod saved;
mod sections;
mod unloading;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use vkpick::core::policy::facts::{Focus, Subject};
use vkpick::core::text::joined;
use vkpick::system::settings;

use crate::args::UseArgs;
use crate::context::Context;
use crate::gpu_selectors::GpuSelectors;
use crate::output::{self, Page};
use crate::process::Process;
use crate::program_match::ProgramMatch;
use crate::report::remarks;
use crate::report::view::View;
use crate::report::wording::Wording;
use answer::Answer;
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
        return reset(context, &programs, args);
    }
    let Some(text) = &args.selector else {
        ensure!(
            programs.is_every_program(),
            "name a GPU too, as in `vkpick use nvidia{}`; plain `vkpick use` lists the saved choices",
            programs.to_flags()
        );
        return listing::list(context, args);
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
    if args.skip_drivers {
        settings.push(ChoiceLine::new("skip_drivers", true));
    }
    settings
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
    if args.skip_drivers {
        unloading::refuse_late_fields(programs)?;
    }
    let selectors = read_selectors(context, text, programs)?;
    let settings = settings_for(&selectors, programs, args);
    let late_field = unloading::late_field(programs);
    let skipped_before = late_field.map(|_| unloading::skipped_drivers(context));
    let replaced = file::change(&path, |editor| editor.save(&saved_programs, &settings))?;

    let context = &context.reading_anew();
    context.prober.prepare_for_layer(context.sources());
    let answer = Answer {
        args,
        context: &match process {
            Some(process) => process.full_context().reading_anew(),
            None => context.for_programs(programs),
        },
        process,
        programs,
        saved_programs: &saved_programs,
        selectors: &selectors,
        replaced: &replaced,
        wording: &Wording::new(context, args.verbose),
    };
    let mut page = Page::default();
    answer.write(&mut page, &path);
    if let (Some(field), Some(skipped)) = (late_field, skipped_before)
        && let Some(warning) = unloading::loaded_again(context, &skipped, field)
    {
        page.remark(&warning);
    }
    if args.verbose {
        let keys = settings
            .iter()
            .map(|setting| format!("{} = {}", setting.key, setting.value));
        page.line(&format!(
            "Saved {} in {}",
            joined(keys, ", "),
            path.display()
        ));
    }
    page.verbatim(&format!(
        "To undo it: vkpick use --reset{}",
        saved_programs.to_flags()
    ));
    page.print()
}

fn reset(context: &Context, programs: &ProgramMatch, args: &UseArgs) -> Result<ExitCode> {
    ensure!(
        !args.all || programs.is_every_program(),
        "--all removes every choice, so it takes no flag that names a program"
    );
    let (path, saved_programs) = (policy_file(context)?, programs.for_saving()?);
    let is_named =
        |choice: &saved::Saved| args.all || choice.programs.is_the_same_as(&saved_programs);
    let removed = file::change(&path, |editor| Ok(editor.remove(&is_named)))?;
    let context = &context.reading_anew();
    context.prober.prepare_for_layer(context.sources());

    let mut page = Page::default();
    let place = if args.verbose {
        format!(" in {}", path.display())
    } else {
        String::new()
    };
    for choice in &removed {
        page.line(&format!(
            "Removed the choice for {}{place}.",
            choice.programs
        ));
    }
    if removed.is_empty() {
        let whom = if args.all {
            String::new()
        } else {
            format!(" for {saved_programs}")
        };
        page.line(&format!("No choice is saved{whom}{place}."));
    }
    let target = context.for_programs(programs);
    if let Ok(enumeration) = context.prober.all_devices() {
        let view = View::as_if_on(&target, &enumeration);
        for error in &view.errors {
            output::warn(error);
        }
        if remarks::obstacle(&target, &view).is_none() {
            effect::write_first(&mut page, &saved_programs, &view, args.verbose);
        }
    }
    let remaining = listing::find_all(context);
    if !remaining.is_empty() {
        page.line("These choices remain:");
        listing::write_table(&mut page, context, &remaining, args.verbose);
        page.verbatim("To remove them too: vkpick use --reset --all");
    }
    page.print()
}

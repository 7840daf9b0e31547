//! `vkpick use`.

mod advice;
mod answer;
mod choice;
mod effect;
mod listing;
mod migration;
mod policy_file;
mod section_index;
mod store;
mod undo;
mod unloading;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use vkpick::core::policy::facts::Subject;
use vkpick::core::text::joined;

use crate::args::UseArgs;
use crate::context::Context;
use crate::gpu_selectors::GpuSelectors;
use crate::output::{self, Page};
use crate::process::Process;
use crate::program_match::ProgramMatch;
use crate::report::remarks;
use crate::report::view::View;
use answer::Answer;
use choice::Choice;
pub use policy_file::is_a_choice;
use store::Store;

pub fn choose(args: &UseArgs) -> Result<ExitCode> {
    let context = &Context::new(None).brief_if(!args.verbose && !args.json);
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

/// Positions are counted in the real surroundings, as `vkpick list` has shown them.
fn read_selectors(context: &Context, text: &str, programs: &ProgramMatch) -> Result<GpuSelectors> {
    let program = context.with_facts(programs.describe(Subject::Program, context.facts.clone()));
    let enumeration = context.all_devices();
    let view = enumeration.map(|enumeration| View::as_if_on(&program, &enumeration));
    GpuSelectors::read(text, view.as_ref())
}

fn save(
    context: &Context,
    text: &str,
    programs: &ProgramMatch,
    process: Option<&Process>,
    args: &UseArgs,
) -> Result<ExitCode> {
    let saved_programs = programs.for_saving()?;
    advice::refuse_desktop_entries(programs)?;
    if args.skip_drivers {
        unloading::refuse_late_fields(programs)?;
    }
    let selectors = read_selectors(context, text, programs)?;
    let enumeration = context.all_devices();
    let devices = enumeration.map_or(Vec::new(), |all| all.devices);

    let mut store = Store::open(context)?;
    let mut earlier = store.find(&saved_programs).cloned().unwrap_or_default();
    let replaced = earlier.prefer.clone();
    if !selectors.is_the_same_as(&replaced, &devices) {
        earlier = Choice::default();
    }
    let choice = Choice::new(saved_programs, &selectors, args, earlier, &devices);
    let undo = undo::command(&choice, &store.choices, &context.reading_anew(), &devices);
    let path = store.path.clone();
    store.save(choice.clone())?;
    store.commit()?;

    let before = context;
    let context = &context.reading_anew();
    context.prober.prepare_for_layer(context.sources());
    let (theirs, all_devices) = match process {
        Some(process) => (process.full_context().reading_anew(), before.all_devices()),
        None => {
            let theirs = context.for_programs(programs);
            let all_devices = theirs.all_devices();
            (theirs, all_devices)
        }
    };
    let answer = Answer {
        args,
        context: &theirs,
        process,
        programs,
        choice: &choice,
        selectors: &selectors,
        replaced: &replaced,
    };
    let mut page = Page::default();
    answer.write(&mut page, &path, all_devices);
    if args.verbose {
        let settings = choice.settings();
        let keys = settings
            .iter()
            .map(|(key, value)| format!("{key} = {value}"));
        page.line(&format!(
            "Saved {} in {}",
            joined(keys, ", "),
            path.display()
        ));
    }
    page.verbatim(&format!("To undo it: {undo}"));
    page.print()
}

fn reset(context: &Context, programs: &ProgramMatch, args: &UseArgs) -> Result<ExitCode> {
    ensure!(
        !args.all || programs.is_every_program(),
        "--all removes every choice, so it takes no flag that names a program"
    );
    let saved_programs = programs.for_saving()?;
    let mut store = Store::open(context)?;
    let path = store.path.clone();
    let removed = store.remove((!args.all).then_some(&saved_programs));
    if removed.is_empty() {
        drop(store);
    } else {
        store.commit()?;
    }
    let context = &context.reading_anew();
    context.prober.prepare_for_layer(context.sources());

    let mut page = Page::default();
    let remaining = listing::find_all(context);
    // Old choices may have been moved by hand, to a file that `use` does not write.
    let names_files = args.verbose || remaining.iter().any(|choice| !choice.is_removable);
    for choice in &removed {
        page.line(&format!("Removed the choice for {}.", choice.programs));
    }
    if removed.is_empty() {
        let whom = if args.all {
            String::new()
        } else {
            format!(" for {saved_programs}")
        };
        let place = names_files.then(|| format!(" in {}", path.display()));
        page.line(&format!(
            "No choice is saved{whom}{}.",
            place.unwrap_or_default()
        ));
    }
    let target = context.for_programs(programs);
    if let Ok(enumeration) = target.all_devices() {
        let view = View::as_if_on(&target, &enumeration);
        for error in &view.errors {
            output::warn(error);
        }
        if remarks::obstacle(&target, &view).is_none() {
            effect::write_first(&mut page, &saved_programs, &view, args.verbose);
        }
    }
    if !remaining.is_empty() {
        page.line("These choices remain:");
        listing::write_table(&mut page, &remaining, names_files);
    }
    if remaining.iter().any(|choice| choice.is_removable) {
        page.verbatim("To remove them too: vkpick use --reset --all");
    }
    page.print()
}

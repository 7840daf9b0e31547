//! What `use` says once it has saved a choice: any obstacle, then the result, then hints.

use std::path::Path;

use vkpick::core::policy::facts::Subject;
use vkpick::core::policy::own_choice::PROGRAM_VARIABLES;
use vkpick::core::policy::{Facts, Value};
use vkpick::core::text::joined;

use super::choice::Choice;
use super::{advice, effect, unloading};
use crate::args::UseArgs;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::gpu_selectors::GpuSelectors;
use crate::output::{self, Page};
use crate::probe::{Enumeration, ProbeError};
use crate::process::Process;
use crate::program_match::ProgramMatch;
use crate::report::remarks;
use crate::report::view::{View, overridden_by};

pub struct Answer<'a> {
    pub args: &'a UseArgs,
    /// That of the programs which the choice is for.
    pub context: &'a Context,
    pub process: Option<&'a Process>,
    /// As they were typed.
    pub programs: &'a ProgramMatch,
    pub choice: &'a Choice,
    pub selectors: &'a GpuSelectors,
    /// The `prefer` of the earlier choice for the same programs.
    pub replaced: &'a [Value],
}

impl Answer<'_> {
    /// `path` is the file that holds the choice.
    pub fn write(
        &self,
        page: &mut Page,
        path: &Path,
        all_devices: Result<Enumeration, ProbeError>,
    ) {
        let view = match all_devices {
            Ok(enumeration) => View::as_if_on(self.context, &enumeration),
            Err(failure) => {
                output::warn(
                    &Kind::NoDevice.problem(format!("the choice's effect is unknown: {failure}")),
                );
                return page.line("The choice is saved.");
            }
        };
        let obstacle = match self.process {
            Some(process) => effect::obstacle_in(process, &view, path),
            None => effect::obstacle(self.context, &view, path),
        };
        if let Some(obstacle) = &obstacle {
            page.remark(obstacle);
            // It must come before the warnings on stderr too.
            page.flush();
        }
        let chosen = self.selectors.select(&view.devices);
        let beaten_by = overridden_by(self.context.sources(), &view, &chosen);
        self.warn(&view, beaten_by.as_deref());

        let mut hints = self.own_variables();
        // Of all programs, only a few read such a variable.
        let may_be_beaten =
            beaten_by.is_some() || (!hints.is_empty() && self.programs.is_for_some());
        hints.extend(remarks::missing_gpus(&view.devices));
        if obstacle.is_none() && !may_be_beaten && !chosen.is_empty() {
            effect::write_first(page, &self.choice.programs, &view, self.args.verbose);
            hints.extend(effect::exceptions(
                self.context,
                self.programs,
                &view,
                &chosen,
            ));
            hints.extend(advice::on_sleep(self.programs, &view));
        } else {
            page.line("The choice is saved.");
        }
        let may_hold = obstacle.as_ref().is_none_or(|it| it.kind == Kind::Untried);
        if may_hold && !may_be_beaten && !chosen.is_empty() {
            hints.extend(advice::other_apis(self.programs, self.context, &view));
        }
        if self.choice.skip_drivers == Some(true) && obstacle.is_none() {
            unloading::write(page, self.context, self.programs, &view);
        }
        hints.extend(
            view.policy
                .refusals
                .iter()
                .map(|refusal| Kind::IneffectiveRule.note(refusal)),
        );
        hints.extend(advice::all(self.programs, &view));
        hints.extend(match self.process {
            Some(process) => vec![advice::on_running(process)],
            None => advice::on_unknown_names(self.programs),
        });
        for hint in &hints {
            page.remark(hint);
        }
    }

    /// The variables that are set, and with which these programs may choose a GPU for themselves.
    fn own_variables(&self) -> Vec<Diagnostic> {
        let known = match self.process {
            Some(process) if process.main_instance().is_some() => self.context.facts.clone(),
            _ => self
                .programs
                .describe(Subject::Program, Facts::lazy(|_| None)),
        };
        let mut found = Vec::new();
        for variable in &PROGRAM_VARIABLES {
            if variable.is_for(&known) != Some(false)
                && let Some(statement) = variable.read(&self.context.sources().variables)
            {
                let cause = format!("{statement} may beat this choice, in {}", variable.program);
                let remark = Kind::ProgramVariable.note(cause).cure("unset that");
                found.push(remark.problem_if(self.programs.is_for_some()));
            }
        }
        found
    }

    /// Warns of the policy's errors, of each selector that matches nothing, and of what beats the choice.
    fn warn(&self, view: &View, beaten_by: Option<&str>) {
        for error in &view.errors {
            output::warn(error);
        }
        let instead = match self.replaced {
            [] => String::new(),
            old => format!(" in place of prefer = [{}]", joined(old, ", ")),
        };
        for gpu in &self.selectors.0 {
            if gpu.selector.select(&view.devices).is_empty() {
                let cause = format!(
                    "{} matches nothing now; it is saved{instead}, and counts once it matches",
                    gpu.value
                );
                output::warn(&Kind::AbsentGpu.problem(cause));
            }
        }
        if let Some(rule) = beaten_by {
            let cause = format!("the choice has no effect: {rule}");
            output::warn(&Kind::Override.problem(cause));
        }
    }
}

//! `vkpick config`.

use std::process::ExitCode;

use anyhow::Result;
use vkpick::core::policy::keys::KEYS;
use vkpick::core::policy::printed;
use vkpick::core::policy::section::Matches;

use crate::args::flags::{KeyArgs, ProgramArgs};
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::output::{self, Page};

/// The output is itself a policy file, and one that changes nothing.
pub fn config(program: &ProgramArgs) -> Result<ExitCode> {
    let context = program.context(&Context::new(None), &KeyArgs::default())?;
    let (sources, facts) = (context.sources(), &context.facts);
    let (policy, errors) = sources.resolve(facts);
    for error in &errors {
        output::warn(&Kind::PolicyError.problem(error));
    }
    for refusal in &policy.refusals {
        output::warn(&Kind::IneffectiveRule.problem(refusal));
    }
    let mut page = Page::default();
    for line in printed::top_level(sources, &policy) {
        page.verbatim(&line);
    }
    // As comments, so that the output stays a policy for anyone.
    for key in KEYS {
        if let Some(lock) = sources.locks.on(*key) {
            page.verbatim(&format!("# `{key}` is locked by {lock}"));
        }
    }
    let sections = sources.sections.iter();
    let others = sections
        .filter(|section| section.condition.matches(facts) != Matches::Yes)
        .count();
    page.verbatim(&format!(
        "# {others} [[app]] sections are for other programs; see --exe, --name and --engine"
    ));
    for line in printed::sections(sources) {
        page.verbatim(&line);
    }
    page.print()
}

//! `vkpick config`.

use std::process::ExitCode;

use anyhow::Result;
use vkpick::policy::Policy;
use vkpick::policy::keys::{KEYS, Shape};
use vkpick::policy::section::Matches;

use crate::args::flags::{KeyArgs, ProgramArgs};
use crate::output::{self, Page};

/// The output is itself a policy file.
pub fn config(program: &ProgramArgs) -> Result<ExitCode> {
    let (sources, facts) = program.inputs(&KeyArgs::default())?;
    let (policy, faults) = sources.resolve(&facts);
    faults.iter().for_each(|fault| output::warn(fault));
    policy
        .ignored
        .iter()
        .for_each(|sentence| output::warn(sentence));
    let mut page = Page::default();
    for &key in KEYS {
        let default = Policy::default().statement(key);
        let stated = [&default].into_iter().chain(
            policy
                .statements
                .iter()
                .filter(|statement| statement.key == key),
        );
        let items: Vec<_> = stated
            .flat_map(|it| {
                it.value
                    .items()
                    .iter()
                    .map(|item| (item, it.origin.source.at(item.line)))
            })
            .collect();
        if key.row().shape == Shape::Sum && !items.is_empty() {
            page.line(&format!("{} = [", key));
            items.iter().for_each(|(item, origin)| {
                page.line(&format!("{:<60} # {origin}", format!("    {item},")))
            });
            page.line("]");
        } else {
            let statement = policy.statement(key);
            page.line(&format!(
                "{:<60} # {}",
                format!("{} = {}", key, statement.value),
                statement.origin
            ));
        }
    }
    // As comments, so that the output stays a policy for anyone.
    for (key, lock) in KEYS
        .iter()
        .filter_map(|key| Some((key, policy.locks.on(*key)?)))
    {
        page.line(&format!("# `{key}` is locked by {lock}"));
    }
    let foreign = &policy.foreign;
    let lists = foreign
        .allocations
        .iter()
        .flat_map(|it| &it.lists)
        .filter(|list| !list.runtime.is_borrowed());
    for statement in foreign
        .launches
        .iter()
        .map(|launch| &launch.statement)
        .chain(lists.map(|list| &list.statement))
    {
        page.line(&format!(
            "# {} = {} acts as `{}`",
            statement.origin, statement.value, statement.key
        ));
    }
    let others = sources
        .sections
        .iter()
        .filter(|section| section.condition.matches(&facts) != Matches::Yes);
    page.line(&format!(
        "# {} [[app]] sections are for other programs; see --exe, --name and --engine",
        others.count()
    ));
    page.print()
}

//! Works out which choices can leave the user's policy.toml, where releases up to 0.4.0 saved them.
//!
//! The file of `use` is read last. So a choice stays if a rule that comes after it now might beat it.

use std::collections::HashSet;
use std::path::Path;

use vkpick::core::policy::{Authority, Origin};
use vkpick::system::platform::tooling;
use vkpick::system::settings;

use super::choice::Choice;
use super::effect;
use super::policy_file::{Block, PolicyFile};
use crate::context::Context;
use crate::program_match::ProgramMatch;

/// A choice that cannot be moved.
pub struct Staying {
    pub choice: Choice,
    origin: Origin,
    pub why: String,
}

#[derive(Default)]
pub struct Migration {
    policy: Option<PolicyFile>,
    /// Both have the weakest first.
    pub moving: Vec<Choice>,
    pub staying: Vec<Staying>,
}

/// A key that is set for some programs, and stays where it is.
struct Rule<'a> {
    programs: &'a ProgramMatch,
    key: &'a str,
    origin: &'a Origin,
}

fn hand_written(block: &Block) -> impl Iterator<Item = Rule<'_>> {
    block.others.iter().map(|(key, origin)| Rule {
        programs: &block.choice.programs,
        key,
        origin,
    })
}

fn obstacle_in_file(path: &Path, context: &Context) -> Option<String> {
    let cause = if tooling::is_read_only(path) {
        tooling::READ_ONLY.to_owned()
    } else {
        effect::outdated_layer(context)?.to_string()
    };
    Some(format!(
        "the choices in {} cannot be moved: {cause}",
        path.display()
    ))
}

fn obstacle(choice: &Choice, origin: &Origin, later: &[Rule<'_>]) -> Option<String> {
    let (programs, settings) = (&choice.programs, choice.settings());
    // A section beats every top level, wherever they are.
    let may_beat = |rule: &&Rule<'_>| {
        settings.iter().any(|(key, _)| key.name() == rule.key)
            && rule.programs.is_every_program() == programs.is_every_program()
            && rule.programs.may_overlap(programs)
    };
    let cause = if programs.is_invalid {
        "its `match` is none that `use` writes".to_owned()
    } else {
        format!(
            "it would then beat {}",
            later.iter().rfind(may_beat)?.origin
        )
    };
    Some(format!("the choice at {origin} cannot be moved: {cause}"))
}

/// One that took a key from a weaker choice goes on doing so, since its programs would notice the loss.
fn set_apart(choices: &mut [Choice]) {
    for place in 0..choices.len() {
        let (weaker, rest) = choices.split_at_mut(place);
        let choice = &mut rest[0];
        let Some(giver) = weaker.iter().find(|other| choice.takes_from(other)) else {
            choice.stand_alone();
            continue;
        };
        // With a limit of its own it stands alone all the same, so it needs the values themselves.
        if choice.limit.is_some() {
            (choice.insist, choice.pin) =
                (choice.insist.or(giver.insist), choice.pin.or(giver.pin));
        }
    }
}

impl Migration {
    /// A file that cannot be read has no effect on any program, and is left alone.
    pub fn plan(context: &Context) -> Self {
        let mut files = Vec::new();
        for (authority, path) in settings::policy_files(&context.environment) {
            if authority == Authority::User {
                files.extend(PolicyFile::read(authority, &path));
            }
        }
        let main = settings::user_policy(&context.environment);
        let Some((policy, drop_ins)) = files
            .split_first()
            .filter(|(first, _)| Some(&first.path) == main.as_ref())
        else {
            return Self::default();
        };
        let mut migration = Self::default();
        let in_file = obstacle_in_file(&policy.path, context);
        let blocks = drop_ins.iter().flat_map(|file| &file.blocks);
        let mut later: Vec<Rule<'_>> = blocks.flat_map(all_rules).collect();
        for block in policy.blocks.iter().rev() {
            later.extend(hand_written(block));
            let Some(origin) = block.origin.clone() else {
                continue;
            };
            let choice = block.choice.clone();
            match in_file
                .clone()
                .or_else(|| obstacle(&choice, &origin, &later))
            {
                Some(why) => {
                    later.extend(all_rules(block));
                    migration.staying.push(Staying {
                        choice,
                        origin,
                        why,
                    });
                }
                None => migration.moving.push(choice),
            }
        }
        migration.moving.reverse();
        migration.staying.reverse();
        set_apart(&mut migration.moving);
        migration.policy = files.into_iter().next();
        migration
    }

    /// The user's file with only the choices that stay; `None` if it has no others.
    pub fn new_policy(&self) -> Option<(&Path, String)> {
        let policy = self.policy.as_ref()?;
        let staying: HashSet<usize> = self.staying.iter().map(|it| it.origin.line).collect();
        let goes = |origin: &Origin| !staying.contains(&origin.line);
        let has_changed = policy.choices().any(|(_, origin)| goes(origin));
        has_changed.then(|| (&*policy.path, policy.text_without(goes)))
    }
}

fn all_rules(block: &Block) -> impl Iterator<Item = Rule<'_>> {
    let marked = block.choice.settings().into_iter().filter_map(|(key, _)| {
        Some(Rule {
            programs: &block.choice.programs,
            key: key.name(),
            origin: block.origin.as_ref()?,
        })
    });
    marked.chain(hand_written(block))
}

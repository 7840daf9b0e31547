//! Works out which choices can leave the user's policy.toml, where releases up to 0.4.0 saved them.
//!
//! The file of `use` is read last. So a choice stays if a rule that comes after it now might beat it.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use vkpick::core::policy::keys::Setting;
use vkpick::core::policy::{Authority, Key, Origin};
use vkpick::system::platform::tooling;
use vkpick::system::settings;

use super::choice::Choice;
use super::effect;
use super::policy_file::{Block, PolicyFile};
use crate::context::Context;

#[derive(Default)]
pub struct Migration {
    pub path: PathBuf,
    policy: PolicyFile,
    /// Both have the weakest first.
    pub moving: Vec<Choice>,
    pub staying: Vec<Staying>,
}

/// A choice that cannot be moved.
pub struct Staying {
    pub choice: Choice,
    pub why: String,
    line: usize,
}

/// A key of a block, and its line.
type Rule<'a> = (&'a Block, &'a (String, usize));

fn rules_of(block: &Block) -> impl Iterator<Item = Rule<'_>> {
    let keys = block.keys.iter().filter(|(name, _)| name != "match");
    keys.map(move |key| (block, key))
}

/// A rule that would no longer beat the block's choice.
fn beating_rule(block: &Block, later: &[Rule<'_>]) -> Option<Origin> {
    let (programs, settings) = (&block.choice.programs, block.choice.settings());
    // A section beats every top level, wherever they are.
    let (other, (_, line)) = later.iter().rfind(|(other, (name, _))| {
        settings.iter().any(|(key, _)| key.name() == name)
            && other.is_a_section == block.is_a_section
            && other.choice.programs.may_overlap(programs)
    })?;
    Some(other.origin.source.at(*line))
}

/// With a limit of its own, a choice would stand alone, and get a hand-written `pin` in place of a weaker choice's.
fn rule_that_unpins(choice: &Choice, weaker: &[Block], context: &Context) -> Option<Origin> {
    if !choice.is_only() || choice.pin.is_some() {
        return None;
    }
    let giver = weaker
        .iter()
        .rfind(|other| other.choice.pin == Some(false))?;
    let policy = context.for_programs(&choice.programs).policy();
    let mut values = policy.assignments(Key::Pin);
    let is_pinned = values.any(|it| matches!(it.setting(), Some(Setting::Pin(true))));
    is_pinned.then(|| giver.origin.clone())
}

/// One that took a key from a weaker choice goes on doing so, since its programs would notice the loss.
fn set_apart(choices: &mut [Choice]) {
    for place in 0..choices.len() {
        let mut weaker = choices[..place].iter();
        if !weaker.any(|other| choices[place].takes_from(other)) {
            choices[place].stand_alone();
        }
    }
}

impl Migration {
    /// `own` is the file of `use`. A policy that cannot be read has no effect, and is left alone.
    pub fn plan(path: PathBuf, own: &PolicyFile, context: &Context) -> Self {
        let policy = PolicyFile::read(Authority::User, &path).unwrap_or_default();
        if policy.choices().next().is_none() {
            return Self::default();
        }
        let mut drop_ins = Vec::new();
        for (authority, other) in settings::policy_files(&context.environment) {
            if authority == Authority::User && other != path {
                let file = PolicyFile::read(authority, &other).unwrap_or_default();
                drop_ins.extend(file.blocks);
            }
        }
        let mut cause = effect::outdated_layer(context).map(|cause| cause.to_string());
        if tooling::is_read_only(&path) {
            cause = Some(tooling::READ_ONLY.to_owned());
        }
        let of_all = cause
            .map(|cause| format!("the choices in {} cannot be moved: {cause}", path.display()));

        let saved: HashMap<_, _> = own
            .choices()
            .map(|it| (it.choice.programs.identity(), it))
            .collect();
        let mut later: Vec<Rule<'_>> = drop_ins.iter().flat_map(rules_of).collect();
        let (mut moving, mut staying) = (Vec::new(), Vec::new());
        for (place, block) in policy.blocks.iter().enumerate().rev() {
            later.extend(rules_of(block).filter(|(_, (_, line))| !block.lines.contains(line)));
            let upper = saved.get(&block.choice.programs.identity());
            // A command that was killed may have copied it already.
            if block.lines.is_empty()
                || (of_all.is_none()
                    && upper.is_some_and(|it| it.choice.is_a_copy_of(&block.choice)))
            {
                continue;
            }
            let (choice, line) = (block.choice.clone(), block.origin.line);
            let of_its_own = || {
                let weaker = &policy.blocks[..place];
                let rule = upper
                    .map(|it| it.origin.clone())
                    .or_else(|| beating_rule(block, &later))
                    .or_else(|| rule_that_unpins(&choice, weaker, context))?;
                let origin = &block.origin;
                Some(format!(
                    "the choice at {origin} cannot be moved: {rule} would no longer hold for its programs"
                ))
            };
            if let Some(why) = of_all.clone().or_else(of_its_own) {
                later.extend(rules_of(block));
                staying.push(Staying { choice, why, line });
            } else {
                moving.push(choice);
            }
        }
        moving.reverse();
        staying.reverse();
        set_apart(&mut moving);
        Self {
            path,
            policy,
            moving,
            staying,
        }
    }

    /// The user's file with only the choices that stay; `None` if it has no others.
    pub fn new_text(&self) -> Option<String> {
        let staying: HashSet<usize> = self.staying.iter().map(|it| it.line).collect();
        let goes = |block: &&Block| !staying.contains(&block.origin.line);
        self.policy.choices().find(goes)?;
        Some(self.policy.text_without(self.policy.choices().filter(goes)))
    }
}

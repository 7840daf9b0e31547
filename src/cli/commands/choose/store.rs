//! The file of saved choices, which is read and written whole.
//!
//! A later section beats an earlier one, so a new choice goes last, but before any that must beat it. Say
//! that one for `--exe game` is saved, and then one for `--engine DXVK`. The second goes in front of the
//! first, and the game keeps its GPU.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use vkpick::core::env_vars::VKPICK_CONFIG;
use vkpick::core::policy::{Authority, syntax};
use vkpick::system::platform::{self, tooling};
use vkpick::system::settings;

use super::choice::Choice;
use super::migration::Migration;
use super::policy_file::PolicyFile;
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::files::{self, cannot};
use crate::output;
use crate::program_match::ProgramMatch;

const HEAD: &str = "# `vkpick use` writes this file. Your own rules go in ../policy.toml.";

pub struct Store {
    pub path: PathBuf,
    /// Weakest first, with those that are about to be moved here.
    pub choices: Vec<Choice>,
    /// The file's comments, which stay at its top.
    head: String,
    migration: Migration,
    /// So that two commands at once lose nothing.
    _lock: File,
}

/// To write the file anew would lose anything but choices and comments.
fn read_own(path: &Path) -> Result<PolicyFile> {
    let file = PolicyFile::read(Authority::Choice, path)?;
    for (place, block) in file.blocks.iter().enumerate() {
        if let Some((key, origin)) = block.others.first() {
            bail!("{origin}: `use` did not write this `{key}`; move it to policy.toml");
        }
        ensure!(
            place == 0 || (block.origin.is_some() && !block.choice.programs.is_invalid),
            "{}: `use` did not write its section {place}; move that to policy.toml",
            path.display()
        );
    }
    Ok(file)
}

impl Store {
    pub fn open(context: &Context) -> Result<Self> {
        if let Some(named) = settings::named_policy(&context.environment) {
            bail!(
                "under {VKPICK_CONFIG}, programs read {} and no saved choice; unset the variable, or edit that file",
                named.display()
            );
        }
        let environment = &context.environment;
        let (directory, path) = platform::user_directory(environment)
            .zip(settings::choices_file(environment))
            .context("HOME is not set to an absolute path")?;
        fs::create_dir_all(&directory).with_context(|| cannot("write", &path))?;
        let lock = tooling::lock_directory(&directory).with_context(|| cannot("write", &path))?;
        let own = read_own(&path).map_err(unchanged)?;
        let mut migration = Migration::plan(context);
        // A command that was killed may have copied them here already.
        let known: HashSet<_> = own
            .choices()
            .map(|(choice, _)| choice.programs.identity())
            .collect();
        let mut choices = std::mem::take(&mut migration.moving);
        choices.retain(|choice| !known.contains(&choice.programs.identity()));
        choices.extend(own.choices().map(|(choice, _)| choice.clone()));
        // TOML has the top level first.
        choices.sort_by_key(|choice| !choice.programs.is_every_program());
        Ok(Self {
            head: own.text_without(|_| true).trim_end().to_owned(),
            path,
            choices,
            migration,
            _lock: lock,
        })
    }

    /// The strongest choice for just these programs, wherever it is.
    pub fn find(&self, programs: &ProgramMatch) -> Option<&Choice> {
        let staying = self.migration.staying.iter().map(|it| &it.choice);
        let mut all = staying.chain(&self.choices);
        all.rfind(|choice| choice.programs.is_the_same_as(programs))
    }

    /// In place of any for the same programs. One of those in policy.toml stays beneath it.
    pub fn save(&mut self, new: Choice) -> Result<()> {
        let is_stronger = |other: &Choice| other.programs.precedence() > new.programs.precedence();
        for staying in &self.migration.staying {
            let old = &staying.choice;
            let would_beat_it =
                !new.programs.is_every_program() && new.programs.may_overlap(&old.programs);
            let would_mix = if is_stronger(old) {
                would_beat_it || old.takes_from(&new)
            } else {
                new.takes_from(old)
            };
            if would_mix && !old.programs.is_invalid {
                let cause = anyhow!(
                    "{}, and this choice would mix with that for {}",
                    staying.why,
                    old.programs
                );
                return Err(unchanged(cause));
            }
        }
        self.choices
            .retain(|choice| !choice.programs.is_the_same_as(&new.programs));
        let place = self.choices.iter().position(is_stronger);
        self.choices
            .insert(place.unwrap_or(self.choices.len()), new);
        Ok(())
    }

    /// `None` stands for every choice. One that was beneath a removed one comes back.
    pub fn remove(&mut self, programs: Option<&ProgramMatch>) -> Vec<Choice> {
        let is_named =
            |choice: &Choice| programs.is_none_or(|it| choice.programs.is_the_same_as(it));
        let mut removed: Vec<Choice> = self.choices.extract_if(.., |it| is_named(it)).collect();
        if removed.is_empty() || programs.is_none() {
            let staying = self
                .migration
                .staying
                .extract_if(.., |it| is_named(&it.choice));
            removed.extend(staying.map(|it| it.choice));
        }
        removed
    }

    pub fn commit(self) -> Result<()> {
        let head = if self.head.is_empty() {
            HEAD
        } else {
            &self.head
        };
        let body: String = self.choices.iter().map(Choice::to_toml).collect();
        let text = format!("{head}\n{body}");
        self.check(&text).map_err(unchanged)?;
        for leftover in platform::leftovers(&self.path.with_file_name("")) {
            // It does no harm where it must stay.
            let _ = fs::remove_file(leftover);
        }
        // The choices arrive here before they leave the user's file, so a kill loses none.
        let mut new_texts = vec![(&*self.path, text)];
        new_texts.extend(self.migration.new_policy());
        files::rewrite(&new_texts)?;
        if body.is_empty() && head == HEAD && !self.path.is_symlink() {
            fs::remove_file(&self.path).with_context(|| cannot("remove", &self.path))?;
        }
        let mut causes: Vec<&String> = self.migration.staying.iter().map(|it| &it.why).collect();
        causes.dedup();
        for cause in causes {
            output::warn(&Kind::FileKept.problem(cause));
        }
        Ok(())
    }

    fn check(&self, text: &str) -> Result<()> {
        let limit = settings::MAX_POLICY_MIB;
        ensure!(
            text.len() as u64 <= limit << 20,
            "{} would be larger than {limit} MiB, and programs would then ignore all of it",
            self.path.display()
        );
        let source = settings::source_of(Authority::Choice, &self.path);
        syntax::parse_file(text).map_err(|error| anyhow!("{}", error.within(&source)))?;
        Ok(())
    }
}

fn unchanged(error: anyhow::Error) -> anyhow::Error {
    anyhow!("{error:#}; nothing was changed")
}

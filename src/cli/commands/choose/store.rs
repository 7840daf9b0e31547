//! The file of saved choices, which is read and written whole.
//!
//! A later section beats an earlier one, so a new choice goes last, but before any that must beat it. Say
//! that one for `--exe game` is saved, and then one for `--engine DXVK`. The second goes in front of the
//! first, and the game keeps its GPU.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use vkpick::core::env_vars::VKPICK_CONFIG;
use vkpick::core::policy::{Authority, syntax};
use vkpick::system::platform::{self, tooling};
use vkpick::system::settings;

use super::choice::Choice;
use super::migration::Migration;
use super::policy_file::{BOM, PolicyFile};
use crate::context::Context;
use crate::diagnostic::Kind;
use crate::files::{self, UNCHANGED, cannot};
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
    /// The file's text with the moved choices, and with no other change.
    after_the_move: String,
    /// So that two commands at once lose nothing.
    _lock: File,
}

/// Gives its comments too. To write the file anew would lose anything else.
fn read_own(path: &Path) -> Result<(PolicyFile, String)> {
    let file = PolicyFile::read(Authority::Choice, path)?;
    let rest = file.text_without(file.choices());
    let mut lines = rest.trim_start_matches(BOM).lines().map(str::trim);
    if let Some(line) = lines.rfind(|line| !line.is_empty() && !line.starts_with('#')) {
        let path = path.display();
        bail!("{path} has more than choices, at `{line}`; move that to policy.toml");
    }
    let head = if rest.is_empty() {
        HEAD
    } else {
        rest.trim_end()
    };
    Ok((file, head.to_owned()))
}

fn text_of(head: &str, choices: &[Choice]) -> String {
    let body: String = choices.iter().map(Choice::to_toml).collect();
    format!("{head}\n{body}")
}

impl Store {
    pub fn open(context: &Context) -> Result<Self> {
        let environment = &context.environment;
        if let Some(named) = settings::named_policy(environment) {
            bail!(
                "under {VKPICK_CONFIG}, programs read {} and no saved choice; unset the variable, or edit that file",
                named.display()
            );
        }
        let (directory, path) = platform::user_directory(environment)
            .zip(settings::choices_file(environment))
            .context("HOME is not set to an absolute path")?;
        fs::create_dir_all(&directory).with_context(|| cannot("write", &path))?;
        let lock = tooling::lock_directory(&directory).with_context(|| cannot("write", &path))?;
        let (own, head) = read_own(&path).map_err(|error| anyhow!("{error}; {UNCHANGED}"))?;
        let migration = Migration::plan(directory.join(settings::POLICY), &own, context);
        let mut choices = migration.moving.clone();
        choices.extend(own.choices().map(|block| block.choice.clone()));
        // TOML has the top level first.
        choices.sort_by_key(|choice| !choice.programs.is_every_program());
        Ok(Self {
            after_the_move: text_of(&head, &choices),
            head,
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
            let (old, why) = (&staying.choice, &staying.why);
            let would_beat_it =
                !new.programs.is_every_program() && new.programs.may_overlap(&old.programs);
            let would_mix = if is_stronger(old) {
                would_beat_it || old.takes_from(&new)
            } else {
                new.takes_from(old)
            };
            ensure!(
                !would_mix,
                "{why}; this choice and that for {} would change each other, so remove that first; {UNCHANGED}",
                old.programs
            );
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
        let (path, migration) = (&*self.path, &self.migration);
        let text = text_of(&self.head, &self.choices);
        let (limit, name) = (syntax::MAX_POLICY_MIB, path.display());
        ensure!(
            text.len() as u64 <= limit << 20,
            "{name} would be larger than {limit} MiB, and programs would then ignore all of it; {UNCHANGED}"
        );
        syntax::parse_file(&text)
            .map_err(|error| anyhow!("{name}: {}; {UNCHANGED}", error.cause))?;
        let mut new_texts = vec![(path, text)];
        // The choices arrive here before they leave the user's file, so a kill loses none.
        if let Some(policy) = migration.new_text() {
            new_texts.splice(
                ..0,
                [(path, self.after_the_move), (&migration.path, policy)],
            );
        }
        files::rewrite(&new_texts)?;
        if self.choices.is_empty() && self.head == HEAD && !path.is_symlink() {
            fs::remove_file(path).with_context(|| cannot("remove", path))?;
        }
        for alike in migration.staying.chunk_by(|a, b| a.why == b.why) {
            output::warn(&Kind::FileKept.problem(&alike[0].why));
        }
        Ok(())
    }
}

//! The flags that come from the tables of keys and match fields.

use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches};
use vkpick::core::env_vars::FLATPAK_ID;
use vkpick::core::policy::facts::{FACTS, Form};
use vkpick::core::policy::keys::{KEYS, Shape};
use vkpick::core::policy::{Fact, Facts, Key, Source, Sources, Variables};
use vkpick::core::text::joined;

use super::headings;
use crate::context::Context;
use crate::program_match::ProgramMatch;
use crate::sandbox::application_id;

/// Implements clap's two traits for a type that has `flags`, which declares its flags, and `read`,
/// which collects their values.
macro_rules! flags_from_table {
    ($type:ty) => {
        impl Args for $type {
            fn augment_args(command: clap::Command) -> clap::Command {
                command.args(Self::flags())
            }

            fn augment_args_for_update(command: clap::Command) -> clap::Command {
                Self::augment_args(command)
            }
        }

        impl FromArgMatches for $type {
            fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
                Ok(Self::read(matches))
            }

            fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
                *self = Self::read(matches);
                Ok(())
            }
        }
    };
}

/// The match fields whose flags are in the short help.
const COMMON_FACTS: &[Fact] = &[Fact::Exe, Fact::Engine, Fact::Battery];

fn flag_for_fact(fact: Fact) -> Arg {
    let field = fact.field();
    let flag = Arg::new(field.name)
        .long(field.name)
        .help(field.help)
        .help_heading(headings::PROGRAM)
        .hide_short_help(!COMMON_FACTS.contains(&fact));
    match field.form {
        Form::Flag => flag
            .value_parser(["true", "false"])
            .num_args(0..=1)
            .default_missing_value("true")
            .require_equals(true)
            .value_name("BOOL"),
        Form::Path => flag.value_name("FILE").action(ArgAction::Append),
        Form::Glob => flag
            .value_name("TEXT")
            .action(ArgAction::Append)
            .allow_hyphen_values(true),
        Form::Variables => flag
            .value_name("NAME=VALUE")
            .action(ArgAction::Append)
            .value_parser(parse_variable),
    }
}

fn parse_variable(text: &str) -> Result<String, &'static str> {
    if !text.contains('=') || text.starts_with('=') {
        return Err("expected NAME=VALUE");
    }
    Ok(text.to_owned())
}

/// A flag for each match field, `--steam` and `--flatpak`.
pub struct ProgramArgs {
    fields: ProgramMatch,
    steam: Vec<String>,
}

flags_from_table!(ProgramArgs);

impl ProgramArgs {
    fn flags() -> impl Iterator<Item = Arg> {
        let steam = Arg::new("steam")
            .long("steam")
            .value_name("ID_OR_NAME")
            .action(ArgAction::Append)
            .help("The Steam game with this ID, or with this in its name; `all` is every game")
            .help_heading(headings::PROGRAM);
        let flatpak = Arg::new("flatpak")
            .long("flatpak")
            .value_name("APP")
            .action(ArgAction::Append)
            .value_parser(application_id)
            .help("The Flatpak application with this ID")
            .help_heading(headings::PROGRAM);
        [steam, flatpak]
            .into_iter()
            .chain(FACTS.iter().copied().map(flag_for_fact))
    }

    fn read(matches: &ArgMatches) -> Self {
        let mut fields = ProgramMatch::default();
        for &fact in FACTS {
            for text in matches
                .get_many::<String>(fact.field().name)
                .into_iter()
                .flatten()
            {
                fields.add(fact, text);
            }
        }
        for app in matches.get_many::<String>("flatpak").into_iter().flatten() {
            fields.add(Fact::Env, &format!("{FLATPAK_ID}={app}"));
        }
        Self {
            fields,
            steam: matches
                .get_many("steam")
                .into_iter()
                .flatten()
                .cloned()
                .collect(),
        }
    }

    pub fn programs(&self, context: &Context) -> anyhow::Result<ProgramMatch> {
        let mut programs = self.fields.clone();
        if self
            .steam
            .iter()
            .any(|text| text.trim().eq_ignore_ascii_case("all"))
        {
            programs.add_all_games();
            return Ok(programs);
        }
        let mut games = Vec::new();
        for text in &self.steam {
            games.push(context.steam().find(text)?);
        }
        programs.add_games(&games);
        Ok(programs)
    }

    /// That program, started with these flags.
    pub fn context(&self, base: &Context, keys: &KeyArgs) -> anyhow::Result<Context> {
        let context = base
            .for_programs(&self.programs(base)?)
            .with_variables(&keys.variables());
        keys.check(context.sources())?;
        Ok(context)
    }
}

fn flag_for_key(key: Key) -> Arg {
    let row = key.row();
    let flag = Arg::new(row.name)
        .long(row.name.replace('_', "-"))
        .help(row.help)
        .help_heading(headings::of_keys(row.affects))
        .hide_short_help(!row.traits.is_common);
    match row.shape {
        Shape::Flag => flag
            .value_name("BOOL")
            .num_args(0..=1)
            .default_missing_value("true")
            // In `run --skip-drivers PROGRAM`, the program must not be taken for the value.
            .require_equals(key == Key::SkipDrivers),
        Shape::Single | Shape::Compound => flag.value_name("VALUE"),
        Shape::List | Shape::Sum => flag.value_name("LIST").action(ArgAction::Append),
    }
}

/// A flag for each policy key.
#[derive(Clone, Default)]
pub struct KeyArgs {
    given: Vec<(Key, String)>,
}

flags_from_table!(KeyArgs);

impl KeyArgs {
    fn flags() -> impl Iterator<Item = Arg> {
        KEYS.iter().copied().map(flag_for_key)
    }

    fn read(matches: &ArgMatches) -> Self {
        let mut given = Vec::new();
        for &key in KEYS {
            if let Some(values) = matches.get_many::<String>(key.name()) {
                given.push((key, joined(values, ",")));
            }
        }
        Self { given }
    }

    /// Acts as if these flags had been given too, where they were not.
    pub fn fill_in(&mut self, flags: Vec<(Key, String)>) {
        for (key, value) in flags {
            if !self.has(key) {
                self.given.push((key, value));
            }
        }
    }

    /// Whether this key's flag was given.
    pub fn has(&self, key: Key) -> bool {
        self.value(key).is_some()
    }

    pub fn value(&self, key: Key) -> Option<&str> {
        let (_, value) = self.given.iter().find(|(given, _)| *given == key)?;
        Some(value)
    }

    pub fn given(&self) -> Vec<Key> {
        self.given.iter().map(|(key, _)| *key).collect()
    }

    /// The variables that carry these flags to the layer: one for each key, and one that lists
    /// the keys which came from flags, here or in an outer `vkpick run`.
    pub fn variables(&self) -> Vec<(String, String)> {
        if self.given.is_empty() {
            return Vec::new();
        }
        let inherited = std::env::var(Variables::FLAGS).unwrap_or_default();
        let mut keys: Vec<Key> = inherited.split(',').flat_map(Key::named).collect();
        let mut variables = Vec::new();
        for (key, value) in &self.given {
            keys.push(*key);
            variables.push((key.variable(), value.clone()));
        }
        keys.sort();
        keys.dedup();
        variables.push((Variables::FLAGS.to_owned(), joined(keys, ",")));
        variables
    }

    /// Fails if a flag has a bad value. An error in a file or an inherited variable costs only itself.
    pub fn check(&self, sources: &Sources) -> anyhow::Result<()> {
        let (_, errors) = sources.resolve(&Facts::default());
        for error in errors {
            for (key, _) in &self.given {
                if error.origin.source == Source::Variable(key.variable().into()) {
                    anyhow::bail!("--{}: {}", key.name().replace('_', "-"), error.cause);
                }
            }
        }
        Ok(())
    }
}

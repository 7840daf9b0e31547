//! The flags that come from the tables of keys and match fields.

use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches};
use vkpick::policy::facts::{FACTS, Form};
use vkpick::policy::keys::{KEYS, Shape};
use vkpick::policy::{Fact, Facts, Key, Source, Sources, Variables};
use vkpick::settings;
use vkpick::text::joined;

/// The rest of clap's two traits, for flags that come from a table.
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
                Self::from_arg_matches(matches).map(|parsed| *self = parsed)
            }
        }
    };
}

/// A flag for each match field.
pub struct ProgramArgs {
    facts: Facts,
    variables: Vec<(String, String)>,
}

flags_from_table!(ProgramArgs);

impl ProgramArgs {
    fn flags() -> impl Iterator<Item = Arg> {
        FACTS.iter().map(|fact| {
            let field = fact.field();
            let flag = Arg::new(field.name)
                .long(field.name)
                .help(field.help)
                .help_heading("Program");
            match field.form {
                Form::Flag => flag
                    .value_parser(["true", "false"])
                    .num_args(0..=1)
                    .default_missing_value("true")
                    .require_equals(true)
                    .value_name("BOOL"),
                Form::Path => flag.value_name("FILE"),
                Form::Glob => flag
                    .value_name("TEXT")
                    .action(ArgAction::Append)
                    .allow_hyphen_values(true),
                Form::Variables => flag
                    .value_name("NAME=VALUE")
                    .action(ArgAction::Append)
                    .value_parser(|text: &str| {
                        text.contains('=')
                            .then(|| text.to_owned())
                            .ok_or("expected NAME=VALUE")
                    }),
            }
        })
    }

    fn read(matches: &ArgMatches) -> Self {
        let (mut facts, mut variables) = (Facts::asking(settings::ask_process).plain(), Vec::new());
        for fact in FACTS {
            let Some(texts) = matches.get_many::<String>(fact.field().name) else {
                continue;
            };
            match fact.field().form {
                Form::Path => {
                    facts = facts.with(
                        *fact,
                        texts.flat_map(|path| crate::program::executables(path.as_ref())),
                    )
                }
                Form::Glob | Form::Flag => facts = facts.with(*fact, texts),
                Form::Variables => {
                    variables.extend(
                        texts
                            .filter_map(|text| text.split_once('='))
                            .map(|(name, value)| (name.into(), value.into())),
                    );
                }
            }
        }
        Self { facts, variables }
    }

    /// What the layer would read in that program, if it were started with these flags.
    pub fn inputs(&self, keys: &KeyArgs) -> anyhow::Result<(Sources, Facts)> {
        let variables = [&self.variables[..], &keys.variables()].concat();
        let sources = settings::load_for(&self.facts, &variables);
        keys.check(&sources)?;
        Ok((
            sources,
            self.facts
                .clone()
                .with(Fact::Env, settings::environment(&variables)),
        ))
    }
}

/// A flag for each policy key.
#[derive(Default)]
pub struct KeyArgs(pub Vec<(Key, String)>);

flags_from_table!(KeyArgs);

impl KeyArgs {
    fn flags() -> impl Iterator<Item = Arg> {
        KEYS.iter().map(|key| {
            let row = key.row();
            let flag = Arg::new(row.name)
                .long(row.name.replace('_', "-"))
                .help(row.help)
                .help_heading("Policy");
            let flag = if row.name.contains('_') {
                flag.alias(row.name)
            } else {
                flag
            };
            match row.shape {
                // `run --skip-drivers PROGRAM` is older than the key.
                Shape::Flag if *key == Key::SkipDrivers => flag
                    .value_name("BOOL")
                    .num_args(0..=1)
                    .default_missing_value("true")
                    .require_equals(true),
                Shape::Flag => flag
                    .value_name("BOOL")
                    .num_args(0..=1)
                    .default_missing_value("true"),
                Shape::Single | Shape::Compound => flag.value_name("VALUE"),
                Shape::List | Shape::Sum => flag.value_name("LIST").action(ArgAction::Append),
            }
        })
    }

    fn read(matches: &ArgMatches) -> Self {
        let given = KEYS
            .iter()
            .filter_map(|key| Some((key, matches.get_many::<String>(key.name())?)));
        Self(
            given
                .map(|(key, values)| (*key, joined(values, ",")))
                .collect(),
        )
    }

    /// The variables that stand for these flags.
    pub fn variables(&self) -> Vec<(String, String)> {
        let inherited = std::env::var(Variables::FLAGS).unwrap_or_default();
        let mut keys: Vec<Key> = inherited
            .split(',')
            .flat_map(Key::named)
            .chain(self.0.iter().map(|(key, _)| *key))
            .collect();
        keys.sort();
        keys.dedup();
        let mark = (!self.0.is_empty()).then(|| (Variables::FLAGS.to_owned(), joined(keys, ",")));
        self.0
            .iter()
            .map(|(key, value)| (key.variable(), value.clone()))
            .chain(mark)
            .collect()
    }

    /// Fails if a flag has a bad value. A mistake in a file or an inherited variable costs only itself.
    pub fn check(&self, sources: &Sources) -> anyhow::Result<()> {
        for fault in sources.resolve(&Facts::default()).1 {
            if let Some((key, _)) = self
                .0
                .iter()
                .find(|(key, _)| fault.origin.source == Source::Variable(key.variable().into()))
            {
                anyhow::bail!("--{}: {}", key.name().replace('_', "-"), fault.cause);
            }
        }
        Ok(())
    }
}

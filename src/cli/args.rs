//! The command line. The help, the man page and the completions all come from here.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, Parser, Subcommand, ValueHint};
use vkpick::policy::facts::{FACTS, Form};
use vkpick::policy::keys::{KEYS, Shape};
use vkpick::policy::{Fact, Facts, Key, Source, Sources, Variables};
use vkpick::registry::Api;
use vkpick::settings;
use vkpick::text::joined;

/// Choose which GPUs Vulkan programs see, in which order, and with which features on
///
/// vkpick is a Vulkan layer for unmodified programs. With no configuration it hides software
/// renderers beside a GPU, puts the best GPU first and enables the 8- and 16-bit shader features.
///
/// The policy is read from /etc/vkpick/policy.toml, ~/.config/vkpick/policy.toml and VKPICK_<KEY>
/// variables; VKPICK_CONFIG=FILE stands in for both files. VKPICK_DISABLE=1 turns the layer off.
#[derive(Parser)]
#[command(name = "vkpick", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "\
Examples:
  vkpick                           list the devices
  vkpick install                   turn it on for all your programs
  vkpick use nvidia                put that GPU first from now on
  vkpick run --only 1 -- vkcube    run one program on device 1
  vkpick doctor                    find out why a GPU is missing")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub list: ListArgs,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show every device in order, and why any is hidden (the default)
    #[command(after_help = "\
Examples:
  vkpick list -v
  vkpick list --engine DXVK        as a Proton game sees them
  vkpick list --prefer intel --insist     try a rule before you save it
  vkpick list --json")]
    List(ListArgs),
    /// Run one program under the layer, installed or not
    #[command(after_help = "\
Each policy key is a flag that sets VKPICK_<KEY>. Lists are split on commas.

Examples:
  vkpick run -- vulkaninfo --summary
  vkpick run --prefer integrated --limit 1 -- ./game
  vkpick run --deny 'llvmpipe*' --validate -- ./tests")]
    Run(RunArgs),
    /// Save which device programs use, in your policy file
    #[command(after_help = "\
Examples:
  vkpick use 1                     device 1 of `vkpick list`
  vkpick use intel --only --exe godot
  vkpick use --reset")]
    Use(UseArgs),
    /// Validate a policy; exits with 1 if it has a mistake
    #[command(after_help = "Example:\n  vkpick check /etc/vkpick/policy.toml")]
    Check {
        /// The file to check, instead of the files and variables in force
        file: Option<PathBuf>,
    },
    /// Print the policy in force, with the origin of each key
    #[command(after_help = "Example:\n  vkpick config --exe firefox")]
    Config(ProgramArgs),
    /// Find out why a GPU is missing or the wrong one is picked; exits with 1 on a fault
    Doctor,
    /// Turn the layer on for every program
    #[command(after_help = "\
Examples:
  vkpick install
  sudo vkpick install --system
  vkpick install --flatpak org.example.App
  vkpick install --system --libdir /usr/lib/vkpick --destdir ./package")]
    Install(InstallArgs),
    /// Remove the layer; the policy stays
    Uninstall(ScopeArgs),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  vkpick completions bash > ~/.local/share/bash-completion/completions/vkpick"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    #[command(after_help = "Example:\n  vkpick man | man -l -")]
    Man,
    /// The child process through which the other commands reach the drivers
    #[command(hide = true)]
    Inspect {
        #[arg(long, value_parser = parse_api)]
        api: Option<Api>,
        library: Option<PathBuf>,
    },
}

fn parse_api(text: &str) -> Result<Api, &'static str> {
    match text.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
        Ok([1, minor @ ..1024] | [1, minor @ ..1024, _]) => Ok(Api(1, *minor)),
        _ => Err("expected a Vulkan version like 1.2"),
    }
}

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
            let flag = Arg::new(field.name).long(field.name).help(field.help).help_heading("Program");
            match field.form {
                Form::Flag => flag
                    .value_parser(["true", "false"])
                    .num_args(0..=1)
                    .default_missing_value("true")
                    .require_equals(true)
                    .value_name("BOOL"),
                Form::Path => flag.value_name("FILE"),
                Form::Glob => flag.value_name("TEXT").action(ArgAction::Append).allow_hyphen_values(true),
                Form::Variables => {
                    flag.value_name("NAME=VALUE").action(ArgAction::Append).value_parser(|text: &str| {
                        text.contains('=').then(|| text.to_owned()).ok_or("expected NAME=VALUE")
                    })
                }
            }
        })
    }

    fn read(matches: &ArgMatches) -> Self {
        let (mut facts, mut variables) = (Facts::asking(settings::ask_process).plain(), Vec::new());
        for fact in FACTS {
            let Some(texts) = matches.get_many::<String>(fact.field().name) else { continue };
            match fact.field().form {
                Form::Path => {
                    facts = facts.with(*fact, texts.flat_map(|path| crate::run::executables(path.as_ref())))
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
        Ok((sources, self.facts.clone().with(Fact::Env, settings::environment(&variables))))
    }
}

#[derive(Args)]
pub struct ListArgs {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Add IDs, the rule behind each place, and what would be enabled
    #[arg(short, long)]
    pub verbose: bool,
    /// As seen by a program that uses this Vulkan version, instead of the newest
    #[arg(long, value_name = "VERSION", value_parser = parse_api)]
    pub api: Option<Api>,
    #[command(flatten)]
    pub program: ProgramArgs,
    #[command(flatten)]
    pub keys: KeyArgs,
}

#[derive(Args)]
pub struct RunArgs {
    /// Load the Khronos validation layer too, if it is installed
    #[arg(long)]
    pub validate: bool,
    /// If no device would be visible, say why and fail, without starting the program
    #[arg(long)]
    pub check: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub keys: KeyArgs,
}

/// A flag for each policy key.
#[derive(Default)]
pub struct KeyArgs(pub Vec<(Key, String)>);

flags_from_table!(KeyArgs);

impl KeyArgs {
    fn flags() -> impl Iterator<Item = Arg> {
        KEYS.iter().map(|key| {
            let row = key.row();
            let flag =
                Arg::new(row.name).long(row.name.replace('_', "-")).help(row.help).help_heading("Policy");
            let flag = if row.name.contains('_') { flag.alias(row.name) } else { flag };
            match row.shape {
                // `run --skip-drivers PROGRAM` is older than the key.
                Shape::Flag if *key == Key::SkipDrivers => {
                    flag.value_name("BOOL").num_args(0..=1).default_missing_value("true").require_equals(true)
                }
                Shape::Flag => flag.value_name("BOOL").num_args(0..=1).default_missing_value("true"),
                Shape::Single | Shape::Compound => flag.value_name("VALUE"),
                Shape::List | Shape::Sum => flag.value_name("LIST").action(ArgAction::Append),
            }
        })
    }

    fn read(matches: &ArgMatches) -> Self {
        let given = KEYS.iter().filter_map(|key| Some((key, matches.get_many::<String>(key.name())?)));
        Self(given.map(|(key, values)| (*key, joined(values, ","))).collect())
    }

    /// The variables that stand for these flags.
    pub fn variables(&self) -> Vec<(String, String)> {
        let inherited = std::env::var(Variables::FLAGS).unwrap_or_default();
        let mut keys: Vec<Key> =
            inherited.split(',').flat_map(Key::named).chain(self.0.iter().map(|(key, _)| *key)).collect();
        keys.sort();
        keys.dedup();
        let mark = (!self.0.is_empty()).then(|| (Variables::FLAGS.to_owned(), joined(keys, ",")));
        self.0.iter().map(|(key, value)| (key.variable(), value.clone())).chain(mark).collect()
    }

    /// Fails if a flag has a bad value. A mistake in a file or an inherited variable costs only itself.
    pub fn check(&self, sources: &Sources) -> anyhow::Result<()> {
        for fault in sources.resolve(&Facts::default()).1 {
            if let Some((key, _)) =
                self.0.iter().find(|(key, _)| fault.origin.source == Source::Variable(key.variable().into()))
            {
                anyhow::bail!("--{}: {}", key.name().replace('_', "-"), fault.cause);
            }
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct UseArgs {
    /// A position from `vkpick list`, part of a name, a vendor, a type, an address or a UUID
    #[arg(required_unless_present = "reset")]
    pub selector: Option<String>,
    /// Also show no other device (limit = 1)
    #[arg(long)]
    pub only: bool,
    /// Only change the order; programs that sort by type may then take another device
    #[arg(long)]
    pub no_insist: bool,
    /// Only for the program with this file name
    #[arg(long, value_name = "FILE")]
    pub exe: Option<String>,
    /// Remove the saved choice
    #[arg(long, conflicts_with_all = ["selector", "only", "no_insist"])]
    pub reset: bool,
}

#[derive(Args)]
pub struct ScopeArgs {
    /// For all users, under /etc/vulkan
    #[arg(long)]
    pub system: bool,
    /// For this Flatpak application, such as org.example.App
    #[arg(long, value_name = "APP", conflicts_with_all = ["system", "destdir"])]
    pub flatpak: Option<String>,
    /// Work under this folder as if it were the root, for packaging
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub destdir: Option<PathBuf>,
}

#[derive(Args)]
pub struct InstallArgs {
    #[command(flatten)]
    pub scope: ScopeArgs,
    /// Stay off unless VKPICK_ENABLE=1 is set
    #[arg(long)]
    pub opt_in: bool,
    /// Put libvkpick.so in this folder
    #[arg(long, conflicts_with = "flatpak", value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub libdir: Option<PathBuf>,
}

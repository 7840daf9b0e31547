//! The command line. The help, the man page and the completions all come from here.

pub mod flags;
pub mod headings;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, ValueHint};
use vkpick::core::policy::Key;
use vkpick::core::registry::Api;

use crate::output;
use flags::{KeyArgs, ProgramArgs};

/// Choose which GPUs Vulkan programs see, in which order, and with which features on
///
/// vkpick is a Vulkan layer for unmodified programs. With no configuration it hides software
/// renderers beside a GPU, puts the best GPU first and enables the 8- and 16-bit shader features.
///
/// The policy is read from /etc/vkpick/policy.toml, ~/.config/vkpick/policy.toml and VKPICK_<KEY>
/// variables; VKPICK_CONFIG=FILE stands in for both files. VKPICK_DISABLE=1 turns the layer off.
#[derive(Parser)]
#[command(
    name = "vkpick",
    version,
    term_width = 0,
    args_conflicts_with_subcommands = true
)]
#[command(after_help = "\
Examples:
  vkpick                           list the devices
  vkpick install                   turn it on for all your programs
  vkpick use intel                 run programs on that GPU from now on
  vkpick use nvidia --exe game     but this one on another
  vkpick use --reset --all         undo every choice
  vkpick run --use 1 -- vkcube     run one program on device 1
  vkpick ps                        see which GPU each program took
  vkpick doctor                    find out why a GPU is missing")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub list: ListArgs,
}

/// The first help that a newcomer reads. Its `after-help` is the examples.
const OVERVIEW: &str = "\
{about}{after-help}

{usage-heading} {usage}

{all-args}

Without a command, vkpick takes the flags of `list`.
`vkpick COMMAND --help` shows a command's flags.";

/// `run -h` teaches `--use`, and leaves the keys that do its job in other ways to `--help`.
const RARE_IN_RUN: [Key; 5] = [Key::Only, Key::Prefer, Key::Order, Key::Insist, Key::Limit];

fn with_short_help_for_run(run: clap::Command) -> clap::Command {
    run.mut_args(|flag| {
        if RARE_IN_RUN.iter().any(|key| flag.get_id() == key.name()) {
            return flag.hide_short_help(true);
        }
        flag
    })
}

impl Cli {
    /// Parses the command line. The flags of `list` work without a command, but stay out of the overview.
    pub fn read() -> Result<Self, clap::Error> {
        let matches = Self::command()
            .mut_args(|flag| flag.hide(true))
            .mut_subcommand("run", with_short_help_for_run)
            .help_template(OVERVIEW)
            .term_width(output::stdout_width().unwrap_or(0))
            .try_get_matches()?;
        Self::from_arg_matches(&matches)
    }
}

/// The child process through which the commands reach the drivers. It is no subcommand, so that neither
/// a completion nor a suggestion can name it.
#[derive(Parser)]
pub struct InspectArgs {
    #[arg(long, value_parser = parse_api)]
    pub api: Option<Api>,
    #[arg(long)]
    pub library: Option<PathBuf>,
    /// Those of the program that a trial stands for. Only the layer reads them.
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show every device in order, and why any is hidden (the default)
    #[command(after_help = "\
Examples:
  vkpick list -v
  vkpick list --engine DXVK        as a Proton game sees them
  vkpick list --deny nvidia        try a rule before you save it
  vkpick list --json")]
    List(ListArgs),
    /// Run one program under the layer, with OpenGL on its saved GPU too
    #[command(after_help = "\
Each policy key is a flag that sets VKPICK_<KEY>. Lists are split on commas.

Examples:
  vkpick run -- %command%          in a Steam game's launch options
  vkpick run --use integrated -- ./game
  vkpick run --check --deny software -- ./train")]
    Run(RunArgs),
    /// Save which device programs use
    #[command(after_help = "\
Examples:
  vkpick use intel                 run programs on the Intel GPU
  vkpick use nvidia --steam elden  but this game on the card
  vkpick use                       list the choices
  vkpick use --reset --all         undo them all")]
    Use(UseArgs),
    /// Show which GPU each running program took, and whether a card sleeps
    #[command(after_help = "\
Examples:
  vkpick ps
  vkpick ps vkcube                 that program's list, and the rules behind it
  vkpick use nvidia --pid 4242     move it, from its next start")]
    Ps(PsArgs),
    /// Print the variables that put Vulkan, OpenGL and CUDA on one GPU
    #[command(after_help = "\
Examples:
  eval \"$(vkpick env nvidia)\"
  vkpick env 1 --format plain > gpu.env")]
    Env(EnvArgs),
    /// Validate a policy file; to check for a GPU, use `run --check`
    #[command(
        after_help = "It exits with 1 if the policy has an error.\n\nExample:\n  vkpick check /etc/vkpick/policy.toml"
    )]
    Check {
        /// The file to check, instead of the files and variables in force
        file: Option<PathBuf>,
    },
    /// Print the policy in force, with the origin of each key
    #[command(after_help = "Example:\n  vkpick config --exe firefox")]
    Config(ProgramArgs),
    /// Find out why a GPU is missing or the wrong one is picked; exits with 1 on a problem
    Doctor {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Turn the layer on for every program
    #[command(after_help = "\
Examples:
  vkpick install
  sudo vkpick install --system
  vkpick install --flatpak all
  vkpick install --system --libdir /usr/lib/vkpick --destdir ./package")]
    Install(InstallArgs),
    /// Remove the layer, from your Flatpaks too; the policy stays
    Uninstall(ScopeArgs),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  vkpick completions bash > ~/.local/share/bash-completion/completions/vkpick"
    )]
    Completions { shell: clap_complete::Shell },
    /// Print the man page of the command, or of the policy
    #[command(after_help = "\
Examples:
  vkpick man | man -l -
  vkpick man policy | man -l -")]
    Man {
        /// Print this page instead of vkpick(1)
        page: Option<ManPage>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ManPage {
    /// vkpick-policy(5), about the policy file
    Policy,
}

/// Takes `1.MINOR` or `1.MINOR.PATCH`, and ignores the patch.
fn parse_api(text: &str) -> Result<Api, &'static str> {
    let numbers: Result<Vec<u32>, _> = text.split('.').map(str::parse).collect();
    match numbers.unwrap_or_default()[..] {
        // Vulkan has ten bits for the minor version.
        [1, minor] | [1, minor, _] if minor < 1024 => Ok(Api(1, minor)),
        _ => Err("expected a Vulkan version like 1.2"),
    }
}

#[derive(Args)]
pub struct ListArgs {
    /// Print JSON
    #[arg(long, help_heading = headings::OUTPUT)]
    pub json: bool,
    /// Add IDs, the rule behind each place, and what would be enabled
    #[arg(short, long, help_heading = headings::OUTPUT)]
    pub verbose: bool,
    /// As seen by a program that uses this Vulkan version, instead of the newest
    #[arg(long, value_name = "VERSION", value_parser = parse_api)]
    #[arg(help_heading = headings::PROGRAM, hide_short_help = true)]
    pub api: Option<Api>,
    #[command(flatten)]
    pub program: ProgramArgs,
    #[command(flatten)]
    pub keys: KeyArgs,
}

#[derive(Args)]
pub struct RunArgs {
    /// Put Vulkan, OpenGL and CUDA on this GPU, whatever a launcher has set
    #[arg(long = "use", value_name = "GPU", conflicts_with = "prefer", help_heading = headings::CHOOSING)]
    pub gpu: Option<String>,
    /// Load the Khronos validation layer too, if it is installed
    #[arg(long, help_heading = headings::STARTING)]
    pub validate: bool,
    /// Fail without starting the program if it would lack a device or a layer
    #[arg(long, help_heading = headings::CHOOSING)]
    pub check: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
    #[command(flatten)]
    pub keys: KeyArgs,
}

#[derive(Args)]
pub struct UseArgs {
    /// A number from `vkpick list`, part of a name, a vendor, a type, an address or a UUID; or several, between commas
    #[arg(value_name = "GPU")]
    pub selector: Option<String>,
    /// Show no other device; a choice for some programs does that anyway
    #[arg(long, requires = "selector", help_heading = headings::SAVING)]
    pub only: bool,
    /// Hold the choice against DRI_PRIME and other launchers' variables; a choice of a card, or for some programs, does anyway
    #[arg(long, requires = "selector", help_heading = headings::SAVING)]
    pub pin: bool,
    /// Let those variables beat the choice
    #[arg(long, requires = "selector", conflicts_with = "pin", help_heading = headings::SAVING)]
    pub no_pin: bool,
    /// Only change the order; programs that sort by type may then take another device
    #[arg(long, requires = "selector", help_heading = headings::SAVING, hide_short_help = true)]
    pub no_insist: bool,
    /// Also keep programs from loading other GPUs' drivers and opening those GPUs, so that a card can sleep
    #[arg(long, requires = "selector", help_heading = headings::SAVING)]
    pub skip_drivers: bool,
    /// Remove the choice that the other flags name, or else the one for all programs
    #[arg(long, conflicts_with_all = ["selector", "only", "pin", "no_pin", "no_insist", "skip_drivers"])]
    #[arg(help_heading = headings::SAVED)]
    pub reset: bool,
    /// With --reset, remove every saved choice
    #[arg(long, requires = "reset", conflicts_with = "selector", help_heading = headings::SAVED)]
    pub all: bool,
    /// List the saved choices as JSON
    #[arg(long, conflicts_with_all = ["selector", "reset"], help_heading = headings::SAVED)]
    pub json: bool,
    /// Add the rules, and the file and line of each
    #[arg(short, long, help_heading = headings::OUTPUT)]
    pub verbose: bool,
    /// The program that runs as this process in `vkpick ps`
    #[arg(long, help_heading = headings::PROGRAM)]
    pub pid: Option<u32>,
    #[command(flatten)]
    pub program: ProgramArgs,
}

#[derive(Args)]
pub struct PsArgs {
    /// Show all that is known of this process, or of the programs with this in their name
    #[arg(value_name = "PID_OR_NAME")]
    pub program: Option<String>,
    /// Add the programs that only have a GPU open, such as those that use OpenGL
    #[arg(long)]
    pub all: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct EnvArgs {
    /// As for `vkpick use`
    #[arg(value_name = "GPU")]
    pub selector: String,
    /// Show Vulkan programs at most this many devices
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Whom the output is for
    #[arg(long, default_value = "sh", ignore_case = true)]
    pub format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// `export` and `unset` lines, for `eval`
    Sh,
    /// NAME=VALUE lines; what must be unset is named on stderr
    Plain,
    /// {"set": {...}, "unset": [...]}
    Json,
    /// Lines for Invoke-Expression
    Powershell,
}

#[derive(Args)]
pub struct ScopeArgs {
    /// For all users, under /etc/vulkan
    #[arg(long, help_heading = headings::SCOPE)]
    pub system: bool,
    /// For this Flatpak application, such as org.example.App; `all` is every one, and installs for you too
    #[arg(long, value_name = "APP", conflicts_with_all = ["system", "destdir"])]
    #[arg(help_heading = headings::SCOPE)]
    pub flatpak: Option<String>,
    /// Work under this directory as if it were the root, for packaging
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    #[arg(help_heading = headings::PLACES, hide_short_help = true)]
    pub destdir: Option<PathBuf>,
}

impl ScopeArgs {
    pub fn is_for_all_flatpaks(&self) -> bool {
        self.flatpak
            .as_ref()
            .is_some_and(|app| app.eq_ignore_ascii_case("all"))
    }
}

#[derive(Args)]
pub struct InstallArgs {
    #[command(flatten)]
    pub scope: ScopeArgs,
    /// Stay off unless VKPICK_ENABLE=1 is set
    #[arg(long, help_heading = headings::SCOPE)]
    pub opt_in: bool,
    /// Put libvkpick.so in this directory
    #[arg(long, conflicts_with = "flatpak", value_name = "DIR", value_hint = ValueHint::DirPath)]
    #[arg(help_heading = headings::PLACES, hide_short_help = true)]
    pub libdir: Option<PathBuf>,
}

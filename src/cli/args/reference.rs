//! Keeps the tables of the manual the same as those of the code. Each stands between two comments in its page.

use std::{env, fs};

use clap::{Arg, Command, CommandFactory};
use vkpick::core::policy::facts::FACTS;
use vkpick::core::policy::keys::KEYS;
use vkpick::core::text::joined;

use super::{Cli, headings};

const END: &str = "<!-- end -->";

fn assert_page_has(page: &str, name: &str, table: &str) {
    let path = format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = fs::read_to_string(&path).unwrap();
    let start = format!("<!-- generated: {name} -->\n");
    let (before, rest) = text.split_once(&start).expect(&start);
    let (found, after) = rest.split_once(END).unwrap();
    if env::var_os("VKPICK_TESTS_UPDATE").is_some() {
        fs::write(&path, format!("{before}{start}{table}{END}{after}")).unwrap();
        return;
    }
    assert_eq!(found, table, "VKPICK_TESTS_UPDATE=1 writes {page} again");
}

fn table(columns: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rule = "|---".repeat(columns.len());
    let mut text = format!("\n| {} |\n{rule}|\n", columns.join(" | "));
    for row in rows {
        text += &format!("| {} |\n", row.join(" | "));
    }
    text + "\n"
}

#[test]
fn the_policys_page_has_every_key_and_match_field() {
    let mut tables = String::new();
    for (heading, keys) in headings::keys_by_heading() {
        let rows = keys.iter().map(|key| {
            let row = key.row();
            let default = format!("`{key} = {}`", row.default.value());
            vec![default, row.help.to_owned()]
        });
        tables += table(&["Key and default", heading], rows).trim_end();
        tables += "\n";
    }
    assert_page_has("policy.md", "keys", &(tables + "\n"));

    let rows = FACTS.iter().map(|fact| {
        let field = fact.field();
        vec![format!("`{}`", field.name), field.help.to_owned()]
    });
    let fields = table(&["Field", "Matches"], rows);
    assert_page_has("policy.md", "match fields", &fields);
}

/// The flags for keys and match fields are in the policy's page.
fn is_the_commands_own(flag: &&Arg) -> bool {
    let help = flag.get_help().unwrap().to_string();
    let is_key = KEYS.iter().any(|key| key.row().help == help);
    let is_field = FACTS.iter().any(|fact| fact.field().help == help);
    !is_key && !is_field
}

fn usage(flag: &Arg) -> Option<String> {
    let long = flag.get_long()?;
    let value = flag.get_value_names().unwrap_or_default();
    if !flag.get_action().takes_values() {
        return Some(format!("`--{long}`"));
    }
    Some(format!("`--{long} {}`", joined(value, " ")))
}

fn flags_of(command: &Command) -> String {
    let flags = command.get_arguments().filter(is_the_commands_own);
    let rows = flags.filter_map(|flag| Some(vec![usage(flag)?, flag.get_help()?.to_string()]));
    table(&["Flag", "Meaning"], rows)
}

#[test]
fn the_commands_page_has_every_command_and_the_flags_of_the_main_ones() {
    let cli = Cli::command();
    let rows = cli.get_subcommands().map(|command| {
        let about = command.get_about().unwrap().to_string();
        vec![format!("`{}`", command.get_name()), about]
    });
    assert_page_has("command.md", "commands", &table(&["Command", "Job"], rows));
    for name in ["list", "run", "use"] {
        let flags = flags_of(cli.find_subcommand(name).unwrap());
        assert_page_has("command.md", &format!("flags of {name}"), &flags);
    }
}

//! What each command's help and the man pages show.

use vkpick::core::policy::facts::FACTS;
use vkpick::core::policy::keys::KEYS;

use crate::world::*;

/// The long flags that a help lists.
fn flags_in(help: &str) -> Vec<&str> {
    let entries = help.lines().filter_map(|line| line.strip_prefix("      "));
    let words = entries.filter_map(|entry| entry.split([' ', '[']).next());
    words.filter(|word| word.starts_with("--")).collect()
}

#[test]
fn the_short_help_is_short_and_points_to_a_long_one_with_every_key() {
    let world = World::bare(Stack::System);
    for command in ["list", "run"] {
        let short = world.vkpick(&[command, "-h"]).ok().stdout;
        assert!(short.lines().count() <= 40, "{short}");
        assert!(short.contains("see more with '--help'"), "{short}");
        let long = world.vkpick(&[command, "--help"]).ok().stdout;
        for key in KEYS {
            let flag = format!("--{}", key.name().replace('_', "-"));
            assert!(flags_in(&long).contains(&flag.as_str()), "{flag}");
        }
    }
}

#[test]
fn the_man_page_has_every_flag_of_the_long_help() {
    let world = World::bare(Stack::System);
    let manual = world.vkpick(&["man"]).ok();
    for command in ["list", "run", "use", "install"] {
        let help = world.vkpick(&[command, "--help"]).ok().stdout;
        assert!(!flags_in(&help).is_empty(), "{help}");
        for flag in flags_in(&help) {
            manual.printed(&[&flag.replace('-', r"\-")]);
        }
    }
}

#[test]
fn the_policy_man_page_names_every_key_and_match_field() {
    let page = World::bare(Stack::System).vkpick(&["man", "policy"]).ok();
    page.printed(&[
        ".TH vkpick-policy 5",
        ".SS \"Choosing devices\"",
        r#"\fBavoid\fR = ["software"]"#,
    ]);
    let keys = KEYS.iter().map(|key| key.name());
    let fields = FACTS.iter().map(|fact| fact.field().name);
    for name in keys.chain(fields) {
        let entry = format!(".TP\n\\fB{name}\\fR = ");
        assert_eq!(page.stdout.matches(&entry).count(), 1, "{name}");
    }
    assert!(!page.stdout.contains('@'), "{}", page.stdout);
}

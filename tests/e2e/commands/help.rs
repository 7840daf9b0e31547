//! What each command's help and the man pages show.

use vkpick::core::policy::facts::FACTS;
use vkpick::core::policy::keys::KEYS;

use crate::world::*;

/// The heading under which a help lists a flag, if it does.
fn heading_of<'a>(help: &'a str, flag: &str) -> Option<&'a str> {
    let mut heading = None;
    for line in help.lines() {
        if !line.starts_with(' ') && line.ends_with(':') {
            heading = line.strip_suffix(':');
        }
        if line.trim_start().split([' ', '[']).next() == Some(flag) {
            return heading;
        }
    }
    None
}

#[test]
fn flags_are_under_headings_and_rare_ones_only_in_the_long_help() {
    let world = World::bare(Stack::System);
    let manual = world.vkpick(&["man"]).ok();
    for (command, flag, heading, is_common) in [
        ("list", "--json", "Output", true),
        ("list", "--steam", "Which programs", true),
        ("list", "--api", "Which programs", false),
        ("list", "--prefer", "Choosing devices", true),
        ("run", "--check", "Choosing devices", true),
        ("run", "--only", "Choosing devices", false),
        ("run", "--skip-drivers", "Starting the program", false),
        ("run", "--follow-cuda", "Choosing devices", false),
        ("run", "--features", "Adding features", true),
        ("run", "--quirk", "Adding features", false),
        ("run", "--mask", "Hiding features", true),
        (
            "run",
            "--max-memory",
            "Capping what a device reports",
            false,
        ),
        ("run", "--log-file", "Messages", false),
        ("use", "--only", "Saving a choice", true),
        ("use", "--reset", "Listing and removing choices", true),
        ("use", "--exe", "Which programs", true),
        ("use", "--windowed", "Which programs", false),
        ("install", "--system", "For whom", true),
        ("install", "--destdir", "Where the files go", false),
    ] {
        let short = world.vkpick(&[command, "-h"]).ok().stdout;
        let long = world.vkpick(&[command, "--help"]).ok().stdout;
        assert_eq!(heading_of(&long, flag), Some(heading), "{flag}\n{long}");
        let expected = is_common.then_some(heading);
        assert_eq!(heading_of(&short, flag), expected, "{flag}\n{short}");
        manual.printed(&[&flag.replace('-', r"\-")]);
    }
}

#[test]
fn the_short_help_has_the_common_keys_and_points_to_the_rest() {
    let world = World::bare(Stack::System);
    for command in ["list", "run"] {
        let short = world.vkpick(&[command, "-h"]).ok().stdout;
        let long = world.vkpick(&[command, "--help"]).ok().stdout;
        assert!(short.lines().count() <= 40, "{short}");
        assert!(short.contains("see more with '--help'"), "{short}");
        for key in KEYS {
            let flag = format!("--{}", key.name().replace('_', "-"));
            assert!(heading_of(&long, &flag).is_some(), "{flag}");
            let is_shown = heading_of(&short, &flag).is_some();
            let is_left_to_use = command == "run"
                && ["only", "prefer", "order", "insist", "limit"].contains(&key.name());
            assert_eq!(
                is_shown,
                key.row().traits.is_common && !is_left_to_use,
                "{flag}"
            );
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

//! The choices that releases up to 0.4.0 marked in policy.toml. Each release's own `use` wrote its fixture.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use crate::world::*;

/// What the user had written before.
const BY_HAND: &str = "# My machine\ndeny = 'amd'  # it overheats\n\n[[app]]\nmatch = { exe = \"editor\" }\nlog = 'warn'\n";
const UNRELATED: &str = "intel --exe other";
const FOR_GAME: &str = "[[app]]\nmatch = { exe = \"game\" }\nprefer = [\"intel\"]  # vkpick use\ninsist = true  # vkpick use\npin = true  # vkpick use\n";

fn fixture(release: &str) -> String {
    fs::read_to_string(format!(
        "{CHECKOUT}/tests/fixtures/old-choices/{release}.toml"
    ))
    .unwrap()
}

fn tower(policy: &str) -> World {
    let world = World::with(Stack::System, DESKTOP);
    world.policy(policy);
    world
}

/// Without their places, and without the unrelated one.
fn listed(world: &World) -> Vec<Value> {
    let mut choices = world.listed_choices();
    choices.retain(|choice| choice["match"]["exe"][0] != "other");
    for choice in &mut choices {
        (choice["file"], choice["line"]) = (Value::Null, Value::Null);
    }
    choices
}

#[test]
fn each_releases_choices_are_listed_move_unchanged_and_can_be_reset() {
    // What that release's own layer gave `game`, and then `game` under DXVK and Steam.
    for (release, count, games) in [
        ("0.1.0", 3, ["rtx4090@2", "rtx4090@2"]),
        ("0.2.0", 3, ["rtx3060@1", "rtx3060@1"]),
        ("0.3.0", 4, ["rtx4090@2 rtx3060@1 iris@0", "rtx4090@2"]),
        ("0.4.0", 4, ["rtx4090@2", "rtx3060@1"]),
    ] {
        let world = tower(&fixture(release));
        let before = (world.seen_by_all(), listed(&world));
        assert_eq!(
            (before.1.len(), [4, 5].map(|at| before.0[at].join(" "))),
            (count, games.map(String::from))
        );
        world.choose("--reset --exe other").ok();
        assert_eq!(world.read(POLICY), fixture(release));

        assert_eq!(world.choose(UNRELATED).ok().stderr, "");
        assert_eq!(world.read(POLICY), BY_HAND);
        assert_eq!((world.seen_by_all(), listed(&world)), before, "{release}");
        world.undo(&world.choose("llvmpipe --only").ok());
        let undone = world.seen_by_all();
        let firsts = |lists: &[Vec<String>]| Vec::from_iter(lists.iter().map(|it| it[0].clone()));
        assert_eq!(firsts(&undone), firsts(&before.0), "{release}");
        // The undo saves the old choice again, and in the first two `--only` meant one of two cards.
        if release >= "0.3.0" {
            assert_eq!(undone, before.0, "{release}");
        }

        for has_moved in [true, false] {
            if !has_moved {
                world.policy(fixture(release));
            }
            world.choose("--reset --exe game").ok();
            assert_eq!(listed(&world).len(), count - 1);
            world.choose("--reset --all").ok();
            assert_eq!((&*world.read(POLICY), &*world.choices()), (BY_HAND, ""));
        }
    }
}

#[test]
fn they_move_however_the_file_was_saved_and_the_users_comments_stay() {
    type Change = fn(&str) -> String;
    let clean = tower(&fixture("0.4.0"));
    let wanted = (clean.seen_by_all(), listed(&clean).len());
    let changes: [(Change, &str); 6] = [
        (|text| format!("\u{feff}{}", text.replace('\n', "\r\n")), ""),
        (
            |text| {
                text.replace("prefer =", "  Prefer\t=")
                    .replace("# vkpick use", "#VKPICK  Use")
            },
            "",
        ),
        (|text| text.replace('\n', "  \n"), ""),
        (
            |text| text.replace("[\"3060\"]", "[ # first\n  \"3060\",\n]"),
            "# first\n",
        ),
        (
            |text| text.replace("RTX 4090", "RTX 4090  # quiet"),
            "# quiet\n",
        ),
        (
            |text| text.replace("use --only\npin", "use --only # one\npin"),
            "# one\n",
        ),
    ];
    for (change, comments) in changes {
        let world = tower(&change(&fixture("0.4.0")));
        world.choose(UNRELATED).ok();
        assert_eq!(world.read(POLICY), change(BY_HAND) + comments);
        assert_eq!((world.seen_by_all(), listed(&world).len()), wanted);
    }
}

#[test]
fn only_the_mark_itself_gives_a_line_away() {
    for text in [
        "prefer = ['3060']  # vkpick use would overwrite this\n",
        "deny = ['4090']  # vkpick use\n",
        "log_file = '''\nprefer = ['3060']  # vkpick use\n'''\n",
        "app = [{ match.exe = 'game', prefer = '3060' }]  # vkpick use\n",
        "[[app]]\nmatch.exee = 'game'\nprefer = '3060'  # vkpick use\n",
        "[[app]]\nmatch = { exe = [], engine = 'DXVK' }\nprefer = '3060'  # vkpick use\n",
        "limit = 'two'  # vkpick use\n",
    ] {
        let world = tower(text);
        assert!(!world.vkpick(&["list"]).stdout.contains("your choice"));
        assert_eq!(world.listed_choices().len(), 0);
        world.choose(UNRELATED).ok();
        world.choose("--reset --all").ok();
        assert_eq!(world.read(POLICY), text);
    }
}

#[test]
fn a_choice_stays_where_a_move_would_change_what_a_program_gets() {
    const DROP_IN: &str = "home/.config/vkpick/policy.d/mine.toml";
    const FOR_DXVK: &str = "[[app]]\nmatch.engine = 'DXVK'\nprefer = '3060'\n";
    let unpinned = "pin = true\n[[app]]\nmatch.engine = 'DXVK'\nprefer = '4090'  # vkpick use\npin = false  # vkpick use\n\
                    [[app]]\nmatch.exe = 'editor'\nprefer = 'intel'  # vkpick use\nlimit = 1  # vkpick use --only\n";
    for (policy, drop_in, stays) in [
        (format!("{FOR_GAME}{FOR_DXVK}"), "", true),
        (FOR_GAME.to_owned(), FOR_DXVK, true),
        (
            "prefer = ['intel']  # vkpick use\n".to_owned(),
            "prefer = '3060'",
            true,
        ),
        (unpinned.to_owned(), "", true),
        (format!("{FOR_DXVK}{FOR_GAME}"), "prefer = '3060'", false),
        (
            format!("{FOR_GAME}[[app]]\nmatch.exe = 'editor'\nprefer = '3060'\n"),
            "",
            false,
        ),
        (
            format!("{FOR_GAME}[[app]]\nmatch.engine = 'DXVK'\ndeny = '3060'\n"),
            "",
            false,
        ),
    ] {
        let world = tower(&policy);
        let before = world.write(DROP_IN, drop_in).seen_by_all();
        let outcome = world.choose("intel --exe other --only").ok();
        assert_eq!(
            outcome.stderr.contains("cannot be moved"),
            stays,
            "{policy}"
        );
        assert_eq!(world.read(POLICY) == policy, stays);
        assert_eq!(world.seen_by_all(), before, "{policy}");
        world.choose("--reset --all").ok();
        assert!(!world.read(POLICY).contains("vkpick use"));
    }
}

#[test]
fn in_a_read_only_file_they_go_on_working_beside_new_ones() {
    let world = tower(FOR_GAME);
    fs::set_permissions(world.path(POLICY), PermissionsExt::from_mode(0o444)).unwrap();
    let before = world.seen_by_all();
    for line in ["3060", "4090 --exe game"] {
        let saved = world.choose(line).ok();
        saved.said_once(&["cannot be moved", "read-only"]);
        assert_ne!(world.seen_by_all(), before);
        world.undo(&saved);
        assert_eq!(world.seen_by_all(), before);
    }
    // The first would beat the game's choice from its later place.
    for line in ["3060 --engine DXVK", "--reset --exe game"] {
        let outcome = world.choose(line);
        outcome.said_once(&["read-only", "nothing was changed"]);
        assert_eq!(
            (outcome.code, world.seen_by_all()),
            (Some(1), before.clone())
        );
    }
    assert_eq!(world.read(POLICY), FOR_GAME);

    // It is not lost beneath a newer one once it could move.
    let saved = world.choose("4090 --exe game").ok();
    fs::set_permissions(world.path(POLICY), PermissionsExt::from_mode(0o644)).unwrap();
    world.choose(UNRELATED).ok();
    world.undo(&saved);
    assert_eq!(world.seen_by_all(), before);
}

#[test]
fn an_undo_gives_no_choice_a_limit_that_only_some_of_its_programs_had() {
    let both = FOR_GAME
        .replace("\"game\"", "[\"game\", \"editor\"]")
        .replace("intel", "4090");
    let world = tower(&format!("{FOR_GAME}limit = 1  # vkpick use --only\n{both}"));
    world.undo(&world.choose("3060 --exe game").ok());
    assert_eq!(world.seen_by_all()[0], DESKTOP_FILTERED);
}

#[test]
fn a_killed_replacement_gives_the_old_choice_or_the_new_and_can_be_repeated() {
    if !has("/usr/bin/strace") {
        return;
    }
    for time in 1..=3 {
        let world = tower(&fixture("0.4.0"));
        assert!(world.kills_at("/^rename", time, &["use", "nvidia"]));
        assert_eq!(world.sees(&[]), ["iris@0"]);
        assert_eq!(world.choose("nvidia").ok().stderr, "");
        assert_eq!(
            (world.sees(&[]), &*world.read(POLICY)),
            (DESKTOP_FILTERED.map(String::from).into(), BY_HAND)
        );
    }
}

#[test]
fn they_stay_while_the_installed_layer_reads_no_drop_in() {
    let world = tower(FOR_GAME);
    let manifest = include_str!("../../fixtures/format-1-manifest.json");
    world.vacate("home/.local/share/vkpick/receipt.json");
    world.write(
        "home/.local/share/vulkan/implicit_layer.d/VkLayer_vkpick_64.json",
        manifest.replace("@LIBRARY@", &world.text_path(INSTALLED_LAYER)),
    );
    world
        .choose(UNRELATED)
        .ok()
        .printed(&["no effect yet", "vkpick install"]);
    assert_eq!(world.read(POLICY), FOR_GAME);
    world.vkpick(&["install"]).ok();
    world.choose(UNRELATED).ok();
    assert_eq!(world.read(POLICY), "");
}

#[test]
fn a_linked_policy_keeps_its_links_and_its_mode() {
    let world = tower("");
    world.write("dots/deep/c", fixture("0.4.0"));
    world.link("deep/c", "dots/a");
    world.link("../../../dots/a", POLICY);
    fs::set_permissions(world.path(POLICY), PermissionsExt::from_mode(0o600)).unwrap();
    world.choose(UNRELATED).ok();
    assert!(world.path(POLICY).is_symlink() && world.path("dots/a").is_symlink());
    assert_eq!(world.path(POLICY).metadata().unwrap().mode() & 0o777, 0o600);
    assert_eq!(world.read("dots/deep/c"), BY_HAND);
}

#[test]
fn a_reset_names_the_file_of_a_choice_that_is_out_of_its_reach() {
    let world = tower("");
    let outcome = world
        .write("home/.config/vkpick/policy.d/mine.toml", FOR_GAME)
        .choose("--reset --all")
        .ok();
    outcome.printed(&["remain", "mine.toml:3"]);
    assert!(!outcome.stdout.contains("--reset"));
}

#[test]
fn a_move_that_is_killed_at_any_point_loses_nothing() {
    if !has("/usr/bin/strace") {
        return;
    }
    let clean = tower(&fixture("0.3.0"));
    let before = (clean.seen_by_all(), listed(&clean));
    for call in ["/^mkdir", "flock", "fchmod", "fsync", "/^rename"] {
        for time in 1.. {
            let world = tower(&fixture("0.3.0"));
            if !world.kills_at(call, time, &["use", "intel", "--exe", "other"]) {
                assert!(time > 1, "{call}");
                break;
            }
            assert_eq!(world.seen_by_all(), before.0, "{call} {time}");
            world.choose(UNRELATED).ok();
            assert_eq!(
                (world.seen_by_all(), listed(&world)),
                before,
                "{call} {time}"
            );
            assert_eq!(world.read(POLICY), BY_HAND);
        }
    }
}

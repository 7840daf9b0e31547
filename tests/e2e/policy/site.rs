//! A site's rules: drop-ins and locks.

use crate::world::*;

const LOCKED: &str = "prefer = '3060'\nlimit = 1\ndeny = 'intel'\nlock = ['Limit', 'deny']";

fn sites(policy: &'static str) -> impl Iterator<Item = World> {
    worlds(DESKTOP)
        .filter(|_| has_namespaces())
        .map(move |mut world| {
            world.site_policy(policy);
            world
        })
}

#[test]
fn drop_ins_apply_in_order_and_leftovers_do_not() {
    for world in sites("prefer = 'llvmpipe'\nlimit = 1") {
        for (file, text, first) in [
            (
                "root/etc/vkpick/policy.d/20-b.toml",
                "prefer = 'intel'",
                "iris@0",
            ),
            (
                "root/etc/vkpick/policy.d/10-a.toml",
                "prefer = '3060'",
                "iris@0",
            ),
            (POLICY, "prefer = '3060'", "rtx3060@1"),
            (
                "home/.config/vkpick/policy.d/00.toml",
                "prefer = '4090'",
                "rtx4090@2",
            ),
        ] {
            for ending in [".dpkg-old", "~", ".swp", ".bak"] {
                world.write(&format!("{file}{ending}"), "deny = '*'");
            }
            world.write("root/etc/vkpick/policy.d/.#30.toml", "deny = '*'");
            assert_eq!(world.write(file, text).sees(&[]), [first]);
        }
        world.write("home/.config/vkpick/policy.d/~last.toml", "prefer = '4090'");
        world.vkpick(&["use", "intel"]).ok();
        (0..101).for_each(|nth| {
            _ = world.write(&format!("home/.config/vkpick/policy.d/x{nth:03}.toml"), "")
        });
        world
            .vkpick(&["check"])
            .said(&["x100.toml", "more than 100 policy files"]);
        assert_eq!(world.sees(&[]), ["iris@0"]);
    }
}

#[test]
fn a_lock_holds_against_every_source_and_says_so() {
    for world in sites(LOCKED) {
        world
            .write("root/etc/vkpick/policy.d/more.toml", "lock = 'prefer'")
            .write("home/other.toml", "limit = 3");
        for (policy, variable, told) in [
            (
                "limit = 0",
                NO_VARIABLE,
                "`limit` is locked (/etc/vkpick/policy.toml:4)",
            ),
            (
                "[[app]]\nmatch.exe = '*'\nprefer = '4090'",
                NO_VARIABLE,
                "`prefer` is locked (/etc/vkpick/policy.d/more.toml:1)",
            ),
            (
                "passthrough = true",
                NO_VARIABLE,
                "does not turn off the keys that are locked",
            ),
            (
                "",
                "VKPICK_PASSTHROUGH=1",
                "does not turn off the keys that are locked",
            ),
            ("", "VKPICK_LIMIT=2", "VKPICK_LIMIT"),
            ("", "VKPICK_CONFIG=other.toml", "other.toml:1"),
            ("", "DRI_PRIME=10de:2684", "DRI_PRIME"),
            (
                "",
                "VK_LOADER_VENDOR_ID_FILTER=0x10de",
                "do not lift `limit`",
            ),
            (
                "lock = 'order'",
                NO_VARIABLE,
                "valid only at the top level of the site's files",
            ),
        ] {
            let outcome = world.policy(policy).job(&[variable], json!({}));
            assert_eq!(outcome.devices(), ["rtx3060@1"], "{policy} {variable}");
            outcome.said_once(&[told]);
        }
        let outcome = world.policy("").launch(&[], &["--limit", "0"], json!({}));
        outcome.said_once(&["locked"]);
        assert_eq!(outcome.devices(), ["rtx3060@1"]);
        world
            .vkpick(&["use", "4090"])
            .said(&["no effect", "locked"]);
        world
            .vkpick(&["config"])
            .printed(&["# `limit` is locked by /etc/vkpick/policy.toml:4"]);
        world.vkpick(&["check"]).ok().said(&["`prefer` is locked"]);
    }
}

#[test]
fn what_a_lock_beats_and_what_it_leaves() {
    for world in sites(LOCKED) {
        let as_engine = |engine: &str| {
            world
                .job(&[], json!({ "api": 1, "engine": engine }))
                .devices()
                .len()
        };
        assert_eq!(
            [
                as_engine("GTK"),
                as_engine("wlroots"),
                world.sees(&["VKPICK_DISABLE=1"]).len()
            ],
            [1, 4, 4]
        );
        let outcome = world.policy("deny = '3060'\nlimit = 1").job(&[], json!({}));
        assert_eq!(
            (outcome.devices(), &*outcome.stderr),
            (vec!["rtx4090@2".into()], "")
        );
        // VKPICK_CONFIG still stands in for all that is not locked.
        assert_eq!(
            world
                .write("home/other.toml", "")
                .sees(&["VKPICK_CONFIG=other.toml"]),
            ["rtx4090@2"]
        );
        assert_eq!(
            world
                .job(&["VKPICK_CONFIG=/etc/vkpick/policy.toml"], json!({}))
                .stderr,
            ""
        );
    }
}

#[test]
fn a_named_policy_gets_round_no_lock_in_a_drop_in() {
    for world in sites("limit = 0") {
        world
            .write(
                "root/etc/vkpick/policy.d/cap.toml",
                "limit = 1\nlock = 'limit'",
            )
            .link("/etc/vkpick/policy.toml", "home/link.toml");
        for named in [
            "/etc/vkpick/policy.toml",
            "/etc/vkpick/./policy.toml",
            "link.toml",
        ] {
            assert_eq!(
                world.sees(&[&format!("VKPICK_CONFIG={named}")]),
                ["rtx4090@2"],
                "{named}"
            );
        }
    }
}

#[test]
fn config_shows_what_passthrough_has_turned_off_under_a_lock() {
    for world in sites("lock = 'limit'") {
        let printed = world.policy("passthrough = true").vkpick(&["config"]).ok();
        printed.printed(&["features = []", "avoid = []", "order = \"keep\""]);
    }
}

#[test]
fn the_neutral_site_file_changes_nothing_until_a_user_chooses() {
    let gpus = ["llvmpipe", "iris@0", "rtx3060@1", "rtx3060@1", "rtx4090@2"];
    for mut world in worlds(&gpus).filter(|_| has_namespaces()) {
        world.site_policy(include_str!("../../../manifest/neutral.toml"));
        for job in [json!({}), json!({ "engine": "ANGLE" })] {
            let without = world.job(&["VKPICK_DISABLE=1"], job.clone()).devices();
            assert_eq!(without.len(), gpus.len());
            assert_eq!(world.job(&[], job).devices(), without);
        }
        let listing = world.vkpick(&["list", "--json"]).ok().stdout;
        let listing: Value = serde_json::from_str(&listing).unwrap();
        for index in 0..gpus.len() {
            assert_eq!(listing["devices"][index]["enables"], json!([]));
        }

        world.vkpick(&["use", "intel"]).ok();
        assert_eq!(world.sees(&[])[0], "iris@0");
    }
}

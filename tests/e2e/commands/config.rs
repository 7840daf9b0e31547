//! `vkpick check` and `vkpick config`.

use crate::world::*;

#[test]
fn check_reports_every_mistake_and_fails() {
    let world = World::bare(Stack::System);
    world.vkpick(&["check"]).ok();
    world
        .policy("limit = 1")
        .vkpick(&["check"])
        .ok()
        .printed(&["policy.toml: ok"]);
    assert_eq!(
        world.run(&["VKPICK_LIMIT=x"], VKPICK, &["check"]).code,
        Some(1)
    );
    let outcome = world
        .write(
            "home/other.toml",
            "limt = 1\n[[app]]\nmatch = { exe = 'x' }\norder = 3",
        )
        .vkpick(&["check", "other.toml"]);
    assert_eq!((outcome.code, outcome.messages().len()), (Some(1), 2));
    outcome.said(&["other.toml:4: unknown order `3`"]);
    world
        .vkpick(&["check", "absent.toml"])
        .said_once(&["absent.toml", "No such file"]);
}

#[test]
fn config_prints_origins_and_is_a_policy_that_changes_nothing() {
    let world = World::with(Stack::System, DESKTOP);
    world.policy("deny = 'amd'\n[[app]]\nmatch = { exe = 'game' }\nprefer = { type = 'igpu' }");
    let outcome = world
        .run(&["VKPICK_DENY=3060"], VKPICK, &["config", "--exe", "game"])
        .ok();
    for (start, origin) in [
        ("    \"amd\",", "policy.toml:1"),
        ("# deny = [\"3060\"]", "VKPICK_DENY"),
        ("# prefer = [{ type = \"igpu\" }]", "policy.toml:4"),
        ("# limit = 0", "built-in"),
    ] {
        assert!(
            outcome
                .stdout
                .lines()
                .any(|line| line.starts_with(start) && line.ends_with(origin)),
            "{start}\n{}",
            outcome.stdout
        );
    }
    world.policy(&outcome.stdout).vkpick(&["check"]).ok();
    assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
    let game = world.run(&[], world.headless_named("game"), &["{}"]);
    assert_eq!(game.devices()[0], "iris@0");
}

#[test]
fn a_saved_config_leaves_a_laptops_desktop_programs_where_they_were() {
    for mut world in worlds(&["iris@0", "rtx3060@1", "llvmpipe"]).filter(|_| has_namespaces()) {
        world
            .screen_on(0)
            .write("root/sys/bus/pci/devices/0000:00:00.0/boot_vga", "1\n");
        let seen = || {
            ["", "GTK", "wgpu-hal", "wlroots"].map(|engine| {
                world
                    .job(&[], json!({ "api": 3, "engine": engine }))
                    .devices()
            })
        };
        let before = seen();
        assert_eq!(before[1], ["iris@0", "rtx3060@1", "llvmpipe"]);
        for flags in [&[][..], &["--engine", "GTK"], &["--exe", "sway"]] {
            let printed = world.vkpick(&[&["config"], flags].concat()).ok();
            world.policy(printed.stdout);
            assert_eq!(seen(), before, "{flags:?}");
        }
    }
}

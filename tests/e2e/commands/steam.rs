//! `--steam` finds a game by its ID or its name.

use crate::world::steam::*;
use crate::world::*;

#[test]
fn a_game_is_found_in_any_library() {
    let world = World::with(Stack::System, LAPTOP);
    world.vkpick(&["use", "intel", "--steam", "620"]).ok();
    assert_eq!(world.sees(&["SteamAppId=620"]), ["iris@0"]);

    install_games(&world);
    let shortcut = format!("SteamGameId={}", u64::from(SHORTCUT) << 32 | 0x0200_0000);
    for (text, variable) in [
        ("PORT", "SteamAppId=620"),
        ("half-life", "SteamAppId=70"),
        ("life 2", "SteamAppId=220"),
        ("hollow", "SteamAppId=367520"),
        ("steam://rungameid/400", "SteamAppId=400"),
        ("dolph", &shortcut),
        (&SHORTCUT.to_string(), &shortcut),
    ] {
        world
            .policy("")
            .vkpick(&["use", "intel", "--steam", text])
            .ok();
        assert_eq!(
            world.sees(&["SteamAppId=0", variable]),
            ["iris@0"],
            "{text}"
        );
        assert_eq!(world.sees(&["SteamAppId=0"]).len(), 2);
        world
            .vkpick(&["list", "--steam", text])
            .printed(&["hidden"]);
        world
            .vkpick(&["config", "--steam", text])
            .printed(&["pin = true"]);
    }
}

#[test]
fn a_name_that_fits_no_one_game_saves_nothing() {
    let world = World::with(Stack::System, LAPTOP);
    install_games(&world);
    for (flags, told) in [
        (
            ["--steam", "half"],
            &["Half-Life (70)", "Half-Life 2 (220)"][..],
        ),
        (["--steam", "doom"], &["5 installed", "unplugged"]),
        (["--steam", "0"], &["no game's ID"]),
        (["--exe", "steam://rungameid/620"], &["URL", "--steam"]),
    ] {
        let outcome = world
            .policy("")
            .vkpick(&[&["use", "intel"], &flags[..]].concat());
        outcome.said_once(told);
        assert_eq!((outcome.code, &*world.choices()), (Some(1), ""));
    }
}

#[test]
fn all_games_have_a_choice_that_each_narrower_one_beats() {
    const APP: &str = "FLATPAK_ID=com.valvesoftware.Steam";
    let choices: [&[&str]; 5] = [
        &["use", "3060", "--steam", "620"],
        &["use", "3060", "--exe", "tool*"],
        &["use", "4090", "--steam", "All"],
        &["use", "llvmpipe", "--flatpak", "com.valvesoftware.Steam"],
        &["use", "intel"],
    ];
    for is_reversed in [false, true] {
        let world = World::with(Stack::System, DESKTOP);
        for place in 0..choices.len() {
            let place = if is_reversed {
                choices.len() - 1 - place
            } else {
                place
            };
            world.vkpick(choices[place]).ok();
        }
        for (variables, first) in [
            (&["SteamAppId=70"][..], "rtx4090@2"),
            (
                &["SteamAppId=0", "SteamGameId=13209349348958863360"],
                "rtx4090@2",
            ),
            (&["SteamAppId=70", APP, "DRI_PRIME=0"], "rtx4090@2"),
            (&["SteamAppId=620", APP], "rtx3060@1"),
            (&[APP], "llvmpipe"),
            // As under Heroic, umu and Steam's own client.
            (&["SteamAppId=0", "SteamGameId=0"], "iris@0"),
            (&["SteamAppId=default", "SteamGameId=default"], "iris@0"),
            (&["SteamAppId=", "SteamEnv=1"], "iris@0"),
        ] {
            assert_eq!(world.sees(variables)[0], first, "{variables:?}");
        }
        let tool = world.run(&["SteamAppId=70"], world.headless_named("tool2"), &[]);
        assert_eq!(tool.devices(), ["rtx3060@1"]);
    }
}

#[test]
fn the_choice_for_all_games_is_listed_replaced_and_removed_by_its_flag() {
    let world = World::with(Stack::System, LAPTOP);
    let first = world.vkpick(&["use", "nvidia", "--steam", "all"]).ok();
    first.printed(&[
        "Steam games now use NVIDIA",
        "for Vulkan.",
        "vkpick use --reset --steam all",
    ]);
    first.printed(&[&format!("`{VKPICK} run -- %command%`")]);
    let second = world.vkpick(&["use", "intel", "--steam", "all"]).ok();
    second.printed(&["To undo it: vkpick use nvidia --steam all"]);
    world.vkpick(&["use"]).printed(&["--steam all", "Intel"]);
    world.vkpick(&["use", "--reset", "--steam", "all"]).ok();
    assert_eq!(world.choices(), "");
}

#[test]
fn a_packages_command_needs_no_path_in_steam() {
    if has_namespaces() {
        let world = World::with(Stack::System, LAPTOP);
        let script =
            r#"mkdir bin; cp "$0" bin; mount -n --bind bin /usr/bin; vkpick use nvidia --steam 7"#;
        world
            .mounting(script, &[VKPICK])
            .printed(&["`vkpick run -- %command%`"]);
    }
}

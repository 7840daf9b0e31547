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

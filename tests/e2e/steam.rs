//! `--steam` finds a game by its ID or its name.

use crate::world::*;

const STEAM: &str = "home/.local/share/Steam";
const SHORTCUT: u32 = 0x9abc_def0;

/// Two libraries and a link to them, Flatpak's Steam, and a non-Steam shortcut.
pub fn install_games(world: &World) {
    let flatpak = "home/.var/app/com.valvesoftware.Steam/.local/share/Steam";
    for (library, id, name) in [
        (STEAM, 70, "Half-Life"),
        (STEAM, 220, "Half-Life 2"),
        ("disk", 620, "Portal 2"),
        (flatpak, 367520, "Hollow Knight"),
    ] {
        let manifest =
            format!(r#""AppState" {{ "appid" "{id}" "name" "{name}" "installdir" "x" }}"#);
        world.write(
            &format!("{library}/steamapps/appmanifest_{id}.acf"),
            manifest,
        );
    }
    let block =
        |(nth, directory)| format!(r#""{nth}" {{ "path" "{}" }} "#, world.text_path(directory));
    let blocks: String = [STEAM, "unplugged", "disk"]
        .into_iter()
        .enumerate()
        .map(block)
        .collect();
    world.write(
        &format!("{STEAM}/steamapps/libraryfolders.vdf"),
        format!(r#""libraryfolders" {{ {blocks} }}"#),
    );
    world.link(world.path(STEAM), "home/.steam/root");
    let fields = b"\x01AppName\0Dolphin\0\x01Exe\0dolphin-emu\0\x01StartDir\0/\0\x08\x08\x08";
    let shortcuts = [
        b"\0shortcuts\0\x000\0\x02appid\0",
        &SHORTCUT.to_le_bytes()[..],
        fields,
    ]
    .concat();
    world.write(
        &format!("{STEAM}/userdata/1/config/shortcuts.vdf"),
        shortcuts,
    );
}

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
        (["--steam", "doom"], &["none of the 5", "unplugged"]),
        (["--steam", "0"], &["no game's ID"]),
        (["--exe", "steam://rungameid/620"], &["URL", "--steam"]),
    ] {
        let outcome = world
            .policy("")
            .vkpick(&[&["use", "intel"], &flags[..]].concat());
        outcome.said_once(told);
        assert_eq!((outcome.code, &*world.read(POLICY)), (Some(1), ""));
    }
}

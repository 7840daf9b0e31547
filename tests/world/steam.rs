//! Installed Steam games.

use super::*;

pub const STEAM: &str = "home/.local/share/Steam";

pub const SHORTCUT: u32 = 0x9abc_def0;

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

//! Names as people type them, and what `use` must never save or lose.

use crate::world::running::Held;
use crate::world::steam::{SHORTCUT, STEAM, install_games};
use crate::world::*;

fn with_games(games: &[(u32, &str)]) -> World {
    let world = World::with(Stack::System, LAPTOP);
    install_games(&world);
    for (id, name) in games {
        let manifest =
            format!(r#""AppState" {{ "appid" "{id}" "name" "{name}" "installdir" "x" }}"#);
        world.write(&format!("{STEAM}/steamapps/appmanifest_{id}.acf"), manifest);
    }
    world
}

#[test]
fn punctuation_and_marks_in_a_games_name_do_not_count() {
    let world = with_games(&[(1, "DARK SOULS™ III"), (2, "Pilot’s Log")]);
    for (typed, id) in [
        ("dark souls iii", 1),
        ("pilots log", 2),
        ("Pilot's Log", 2),
        ("half life", 70),
        ("halflife 2", 220),
    ] {
        world
            .vkpick(&["use", "intel", "--steam", typed])
            .printed(&[&format!(" --steam {id}\n")]);
    }
}

#[test]
fn a_number_stays_an_id() {
    let world = with_games(&[(1091500, "Cyberpunk 2077"), (5, "Route 620")]);
    let outcome = world.vkpick(&["use", "intel", "--steam", "2077"]).ok();
    outcome.said_once(&["Cyberpunk 2077 (1091500)"]);
    outcome.printed(&["--steam 2077"]);
    assert_eq!(
        world.vkpick(&["use", "intel", "--steam", "620"]).messages(),
        [""; 0]
    );
}

#[test]
fn a_steam_file_that_is_too_deep_or_a_fifo_costs_only_itself() {
    let world = with_games(&[]);
    world.write(
        &format!("{STEAM}/steamapps/appmanifest_8.acf"),
        r#""a" { "#.repeat(10_000) + &"}".repeat(10_000),
    );
    for file in [
        "steamapps/appmanifest_9.acf",
        "userdata/2/config/shortcuts.vdf",
    ] {
        world
            .run(
                &[],
                "mkfifo",
                &[&world
                    .vacate(&format!("{STEAM}/{file}"))
                    .display()
                    .to_string()],
            )
            .ok();
    }
    world
        .vkpick(&["use", "intel", "--steam", "620"])
        .ok()
        .printed(&["Portal 2"]);
    world
        .vkpick(&["use", "intel", "--steam", "none"])
        .said_once(&[
            "appmanifest_8.acf: it nests",
            "appmanifest_9.acf: not a regular file",
            "shortcuts.vdf",
        ]);
}

#[test]
fn exe_and_steam_can_be_repeated() {
    let world = with_games(&[]);
    world
        .vkpick(&["use", "intel", "--steam", "70", "--steam", "portal"])
        .ok();
    world
        .vkpick(&["use", "intel", "--steam", "220", "--steam", "dolphin"])
        .ok();
    let shortcut = format!("SteamGameId={}", u64::from(SHORTCUT) << 32 | 0x0200_0000);
    for (variable, first) in [
        ("SteamAppId=70", 0),
        ("SteamAppId=620", 0),
        ("SteamGameId=220", 0),
        (&shortcut, 0),
        ("SteamAppId=7", 1),
    ] {
        assert_eq!(world.sees(&[variable])[0], LAPTOP[first], "{variable}");
    }
    world
        .vkpick(&["use", "intel", "--exe", "headless", "--exe", "other"])
        .ok();
    assert_eq!(world.sees(&[]), ["iris@0"]);
}

#[test]
fn another_tools_word_for_a_mode_is_refused() {
    let world = World::with(Stack::System, LAPTOP);
    world.vkpick(&["use", "rtx"]).ok();
    let before = world.choices();
    for (word, instead) in [
        ("hybrid", "--reset"),
        ("Auto", "--reset"),
        ("default", "--reset"),
        ("on-demand", "--reset"),
        ("dedicated", "`discrete`"),
        ("Card", "`discrete`"),
        ("power-saving", "`integrated`"),
    ] {
        let outcome = world.vkpick(&["use", word]);
        outcome.said_once(&[instead]);
        assert_eq!((outcome.code, world.choices()), (Some(1), before.clone()));
    }
}

#[test]
fn a_desktop_entry_or_a_label_is_no_programs_name() {
    let world = World::with(Stack::System, LAPTOP);
    let outcome = world.vkpick(&["use", "intel", "--exe", "cube.desktop"]);
    outcome.said_once(&["desktop entry", "`Exec=`"]);
    assert_eq!(outcome.code, Some(1));
    world
        .vkpick(&["use", "intel", "--exe", "Cube Game"])
        .ok()
        .printed(&["is on PATH or running"]);
    assert!(
        !world
            .vkpick(&["use", "intel", "--exe", "true"])
            .stdout
            .contains("on PATH")
    );
}

#[test]
fn the_undo_command_always_works() {
    let world = with_games(&[]);
    for flags in [
        &["--exe=-x"][..],
        &["--exe", "a\u{1b}[31m%s\nb"],
        &["--name", "it's \u{202e}$(x)"],
        &["--env", "SteamAppId=2147483649"],
        &["--env", "steamappid=620"],
        &["--env=-a=b"],
        &["--steam", "220", "--steam", "dolphin"],
    ] {
        world.undo(&world.vkpick(&[&["use", "intel"], flags].concat()).ok());
        assert_eq!(world.choices(), "", "{flags:?}");
    }
}

#[test]
fn inline_code_is_never_saved() {
    let world = World::with(Stack::System, LAPTOP);
    let code = "import os, sys; token = 'SECRET'; print('{\"holding\": %d}' % os.getpid()); sys.stdin.read()";
    let held = Held::spawn(world.command("python3").args(["-uc", code]));
    let outcome = world.vkpick(&["use", "intel", "--pid", &held.pid.to_string()]);
    outcome.said_once(&["no script"]);
    assert!(!world.path(CHOICES).exists());
}

#[test]
fn a_policy_never_grows_past_what_can_be_read() {
    let world = World::with(Stack::System, LAPTOP);
    let full = format!("#{}\n", "x".repeat((1 << 20) - 30));
    world
        .write(CHOICES, &full)
        .vkpick(&["use", "intel"])
        .said_once(&["larger than 1 MiB", "nothing was changed"]);
    assert!(world.choices() == full);
}

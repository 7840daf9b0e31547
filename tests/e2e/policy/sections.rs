//! `[[app]]` sections, the built-in ones among them.

use crate::world::*;

#[test]
fn sections_match_by_name_engine_exe_and_window() {
    let policy = "prefer = '3060'
        [[app]]\nmatch = { name = 'quake*', engine = ['id', 'other'] }\nonly = 'intel'
        [[app]]\nmatch = { exe = 'Game.EXE' }\nlimit = 1
        [[app]]\nmatch = { windowed = true }\ndeny = '3060'
        [[app]]\nmatch = { name = 'twice' }\nlimit = 1
        [[app]]\nmatch = { name = 'twice' }\nlimit = 2";
    for world in worlds(DESKTOP) {
        let sees = |job: Value| world.policy(policy).job(&[], job).devices().join(" ");
        assert_eq!(
            sees(json!({ "api": 1, "name": "Quake II", "engine": "ID" })),
            "iris@0"
        );
        assert_eq!(
            sees(json!({ "api": 1, "name": "Quake II", "engine": "id Tech" })),
            "rtx3060@1 rtx4090@2 iris@0"
        );
        assert_eq!(
            sees(json!({ "instance_extensions": ["VK_KHR_surface", WINDOW_SURFACE] })),
            "rtx4090@2 iris@0"
        );
        assert_eq!(
            sees(json!({ "instance_extensions": ["VK_KHR_surface"] })),
            "rtx3060@1 rtx4090@2 iris@0"
        );
        assert_eq!(
            sees(json!({ "api": 1, "name": "twice" })),
            "rtx3060@1 rtx4090@2"
        );
        assert_eq!(
            world
                .job(&["VKPICK_LIMIT=1"], json!({ "api": 1, "name": "twice" }))
                .devices(),
            ["rtx3060@1"]
        );
        let as_game = if ON_WINE {
            world.run(&[], world.headless_named("game"), &[])
        } else {
            world.run(
                &[],
                "bash",
                &[
                    "-c",
                    r"exec -a 'C:\Games\game.exe' $0",
                    headless().to_str().unwrap(),
                ],
            )
        };
        assert_eq!(as_game.devices(), ["rtx3060@1"]);
    }
}

#[test]
fn built_in_sections_leave_the_desktop_alone() {
    for world in worlds(DESKTOP) {
        world.policy("prefer = '4090'\nlimit = 1");
        let as_program = |field: &str, name: &str| {
            world.create(&[], json!({ "api": 1, field: name, "requests": [{}] }))
        };
        for (field, name) in [
            ("engine", "mesa zink"),
            ("engine", "wlroots"),
            ("name", "gamescope"),
            ("name", "jay"),
        ] {
            let (outcome, calls) = as_program(field, name);
            assert_eq!(
                (outcome.devices(), &calls[0]["features"]),
                (DESKTOP_UNFILTERED.map(String::from).into(), &json!([]))
            );
        }
        let mut software_last = DESKTOP_UNFILTERED;
        software_last.sort_by_key(|label| *label == "llvmpipe");
        for (field, name) in [("engine", "GTK"), ("name", "Chromium")] {
            assert_eq!(as_program(field, name).0.devices(), software_last);
        }
        for (exe, count) in [("Xwayland", 4), ("mpv", 4), ("ffmpeg", 1)] {
            assert_eq!(
                world
                    .run(&[], world.headless_named(exe), &[])
                    .devices()
                    .len(),
                count
            );
        }
        world.policy("[[app]]\nmatch = { engine = 'mesa zink' }\npassthrough = false");
        assert_eq!(
            as_program("engine", "mesa zink").0.devices(),
            DESKTOP_FILTERED
        );
    }
}

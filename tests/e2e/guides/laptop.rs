//! docs/laptop.md.

use super::*;
use crate::world::machines::{OFFLOAD, steering};
use crate::world::masks::{CARD, DISCRETE, GIB, INTEGRATED, lost, offers_job};
use crate::world::skipping::{Laptop, laptops};
use crate::world::steam::install_games;

/// The first device of a program with this name, and whether it loads the card's driver.
fn start(world: &World, exe: &str, variables: &[&str]) -> (String, bool) {
    world.link(headless(), exe);
    let variables = [variables, &["LD_DEBUG=files"]].concat();
    let job = json!({ "query": "layers" }).to_string();
    let outcome = world.run(&variables, world.path(exe), &[&job]).ok();
    (
        outcome.devices().remove(0),
        outcome.drivers().contains("nvidia"),
    )
}

#[test]
fn three_commands_and_one_launch_option() {
    const GAME: &str = "SteamAppId=1245620";
    let [install, default, games] = steps("Set it up");
    let [launch_option] = steps("OpenGL games");
    let [ps] = steps("Check it");
    let [reset, uninstall] = steps("Undo it");
    for (laptop, stack) in Laptop::ALL
        .into_iter()
        .flat_map(|it| stacks().map(move |stack| (it, stack)))
    {
        if !has_namespaces() {
            return;
        }
        let world = laptop.on(stack);
        world.install_flatpak("org.example.App");
        let run = |line: &str| shell(&world, &[], line, json!({})).ok();
        for command in [&install, &default, &games] {
            let answer = run(command);
            assert!(
                !format!("{}{}", answer.stdout, answer.stderr).contains("warning"),
                "{command}"
            );
        }
        run(&ps).printed(&["asleep"]);

        let start = |variables: &[&str], engine: &str| {
            let job = json!({ "api": 3, "engine": engine, "query": "extensions" });
            world.wakes_card(|| world.job(variables, job).devices().join(" "))
        };
        let (on_card, card_asleep) = (
            (laptop.card().to_owned(), true),
            (laptop.integrated().to_owned(), false),
        );
        assert_eq!(start(&[], ""), card_asleep);
        assert_eq!(start(&[], "GTK"), card_asleep);
        assert_eq!(start(&[GAME, "container=pressure-vessel"], "DXVK"), on_card);

        let sandbox = world.flatpak_sandbox("org.example.Later");
        let sandbox = Vec::from_iter(sandbox.iter().map(String::as_str));
        assert_eq!(start(&sandbox, "GTK"), (card_asleep.0.clone(), true));
        assert_eq!(start(&sandbox, "GTK"), card_asleep);
        assert_eq!(start(&[&sandbox[..], &[GAME]].concat(), "DXVK"), on_card);

        // The desktop has started Steam on the integrated GPU, with no other's driver.
        let desktop = [
            GAME,
            "DRI_PRIME=pci-0000_00_00_0",
            "VK_LOADER_DRIVERS_SELECT=*intel*",
        ];
        let opengl_game = launch_option.replace("%command%", "env");
        let (game, has_woken) =
            world.wakes_card(|| shell(&world, &desktop, &opengl_game, json!({})));
        let wanted = match laptop {
            Laptop::IntelAndNvidia => {
                "__GLX_VENDOR_LIBRARY_NAME=nvidia __NV_PRIME_RENDER_OFFLOAD=1"
            }
            _ => "DRI_PRIME=pci-0000_01_00_0",
        };
        assert!(
            steering(&game).contains(wanted) && !has_woken,
            "{}",
            game.stdout
        );
        assert_eq!(gets(&world, &desktop, &launch_option), laptop.card());

        run(&reset);
        assert_eq!(
            start(&[], "").0,
            [laptop.card(), laptop.integrated()].join(" ")
        );
        run(&uninstall);
        assert_eq!(world.files("home/.local"), [""; 0]);
    }
}

#[test]
fn exceptions() {
    let [one_game, program, flatpak] = steps("Make an exception");
    let [install, default, games] = steps("Set it up");
    for world in laptops() {
        install_games(&world);
        for line in [&install, &default, &one_game, &program, &flatpak, &games] {
            save(&world, line);
        }
        let first = |exe: &str, variables: &[&str]| start(&world, exe, variables).0;
        assert_eq!(first("other", &["SteamAppId=620"]), "iris@0");
        assert_eq!(first("other", &["SteamAppId=70"]), "rtx3060@1");
        assert_eq!(first("game", &[]), "rtx3060@1");
        assert_eq!(
            first("other", &["FLATPAK_ID=com.heroicgameslauncher.hgl"]),
            "rtx3060@1"
        );
        assert_eq!(first("other", &[]), "iris@0");
    }
}

#[test]
fn the_card_as_the_default() {
    let [toolkits, battery] = steps("Another way: move only some programs off the card");
    for mut world in laptops().filter(|_| has_namespaces()) {
        world
            .replace("/sys")
            .power_supply("BAT0", "type=Battery status=Full")
            .vkpick(&["install"])
            .ok();
        save(&world, &toolkits);
        save(&world, &battery);
        let start = |variables: &[&str]| start(&world, "other", variables);
        world.link(simulated_driver(), "lib/libgtk-4.so.1");
        assert_eq!(
            start(&["LD_PRELOAD=libgtk-4.so.1"]),
            ("iris@0".into(), false)
        );
        assert_eq!(
            start(&["LD_PRELOAD=libgtk-4.so.1", "DRI_PRIME=1"]),
            ("rtx3060@1".into(), true)
        );
        world.link(simulated_driver(), "lib/libQt6Gui.so.6");
        assert_eq!(
            start(&["LD_PRELOAD=libQt6Gui.so.6"]),
            ("rtx3060@1".into(), true)
        );
        assert_eq!(start(&[]), ("rtx3060@1".into(), true));
        world.power_supply("BAT0", "status=Discharging");
        assert_eq!(start(&[]), ("iris@0".into(), false));
        for launcher in ["DRI_PRIME=1", OFFLOAD] {
            for preload in ["LD_PRELOAD=", "LD_PRELOAD=libgtk-4.so.1"] {
                assert_eq!(start(&[launcher, preload]), ("rtx3060@1".into(), true));
            }
        }
    }
}

#[test]
fn a_frozen_game() {
    let [command, quirk] = steps("A game freezes after a driver update");
    let with_twin = CARD.replace("has = [", "has = ['VK_KHR_present_wait2', ");
    for world in worlds(&[&with_twin]) {
        let left = extensions(shell(&world, &[], &command, offers_job()));
        assert!(
            left.contains("VK_KHR_present_id") && !left.contains("VK_KHR_present_wait"),
            "{left}"
        );
        assert_eq!(lost(world.policy(&quirk), &[], 0), "");
        assert_eq!(
            lost(world.gpus(&[&CARD.replace("rx7900", "rtx3060")]), &[], 0),
            "VK_KHR_present_wait"
        );
    }
}

#[test]
fn a_game_that_does_not_start() {
    let [version, allocation, device_type, policy] = steps("A game does not start");
    for world in worlds(&["rtx3060@1"]) {
        assert_eq!(told(&world, &version, 0).numbers("version"), [1, 3, 303]);
        assert_eq!(
            told(&world, &allocation, 0).numbers("allocation"),
            [2 * GIB; 2]
        );
        let saved = as_program(world.policy(&policy), "game", figures_job());
        assert_eq!(Told::to(&saved, 0).numbers("version"), [1, 3, 303]);

        world.gpus(&["780m@1"]);
        assert_eq!(told(&world, "./game", 0).get("type"), INTEGRATED);
        assert_eq!(told(&world, &device_type, 0).get("type"), DISCRETE);
    }
}

#[test]
fn a_driver_that_crashes() {
    let [policy] = steps("Every Vulkan program crashes");
    for world in worlds(LAPTOP) {
        world
            .driver("mali", "crash = true\ndevice = [{ model = 'mali' }]")
            .policy(&policy)
            .vkpick(&["list"])
            .ok();
        assert_eq!(
            world.job(&[], json!({ "query": "layers" })).devices().len(),
            2
        );
    }
}

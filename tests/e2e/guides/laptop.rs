//! docs/laptop.md.

use super::*;
use crate::world::machines::{OFFLOAD, towers};
use crate::world::masks::{CARD, DISCRETE, GIB, INTEGRATED, lost, offers_job};
use crate::world::skipping::laptops;

fn as_engine(world: &World, variables: &[&str], engine: &str) -> String {
    world
        .job(variables, json!({ "api": 3, "engine": engine }))
        .devices()
        .join(" ")
}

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
fn from_the_install_to_the_undoing() {
    let [install, list, doctor] = steps("Turn vkpick on");
    let [default, steam, exe, ps] = steps("Choose a default and an exception");
    let [reset_one, reset_all, uninstall] = steps("Undo it");
    let (on_card, card_asleep) = (("rtx3060@1".to_owned(), true), ("iris@0".to_owned(), false));
    for mut world in laptops().filter(|_| has_namespaces()) {
        world
            .replace("/sys")
            .pci_device(1, ["030000", "10de", "2520"])
            .power_state(1, "suspended");
        let run = |line: &str| shell(&world, &[], line, json!({})).ok();
        run(&install);
        run(&list).printed(&["NVIDIA", "Intel"]);
        run(&doctor);
        for choice in [&default, &steam, &exe] {
            run(choice);
        }
        run(&ps).printed(&["asleep"]);
        assert_eq!(start(&world, "other", &[]), card_asleep);
        assert_eq!(start(&world, "other", &["SteamAppId=1245620"]), on_card);
        assert_eq!(start(&world, "game", &[]), on_card);

        run(&reset_one);
        assert_eq!(start(&world, "game", &[]), card_asleep);
        run(&reset_all);
        assert_eq!(start(&world, "game", &[]), on_card);
        run(&uninstall);
        assert_eq!(world.sees(&[]).len(), 3);
    }
}

#[test]
fn launch_options() {
    let [for_all_apis, for_vulkan] = steps("In place of prime-run");
    for world in towers("iris@0") {
        let got = gets_in_both_apis(&world, &["DRI_PRIME=1!"], &for_all_apis);
        assert_eq!(got, ("rtx3060@1".into(), cuda_name(1)));
        save(&world, "vkpick use discrete --only --engine DXVK");
        let job = json!({ "api": 3, "engine": "DXVK" });
        assert_eq!(shell(&world, &[], &for_vulkan, job).devices(), ["iris@0"]);
    }
}

#[test]
fn the_card_as_the_default() {
    let [toolkits, battery] = steps("Keep the card as the default");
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
fn all_proton_games_but_one() {
    let [all_games] = steps("All Proton games");
    for world in worlds(LAPTOP) {
        world.policy("order = 'power'\n");
        save(&world, "vkpick use integrated --steam 620");
        save(&world, &all_games);
        for engine in ["DXVK", "vkd3d", "Damavand"] {
            assert_eq!(as_engine(&world, &["SteamAppId=70"], engine), "rtx3060@1");
            assert_eq!(as_engine(&world, &["SteamAppId=620"], engine), "iris@0");
            assert_eq!(
                as_engine(&world, &["SteamAppId=620", OFFLOAD], engine),
                "iris@0"
            );
        }
    }
}

#[test]
fn proton_games_keep_the_card_under_a_launchers_variable() {
    let [command] = steps("All Proton games");
    for world in towers("iris@0") {
        save(&world, &command);
        assert_eq!(
            as_engine(&world, &["DRI_PRIME=1"], "DXVK"),
            "iris@0 rtx3060@1"
        );
        save(&world, &command.replace("--no-pin", "--pin"));
        assert_eq!(as_engine(&world, &["DRI_PRIME=1"], "DXVK"), "rtx3060@1");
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

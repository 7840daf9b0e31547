//! A choice holds against the variables that desktops and launchers set.

use crate::world::machines::{OFFLOAD, towers};
use crate::world::rendering::*;
use crate::world::steam::install_games;
use crate::world::*;

const PRIME: &str = "DRI_PRIME=1";

fn game_sees(world: &World, variables: &[&str]) -> String {
    world
        .job(variables, json!({ "api": 3, "engine": "DXVK" }))
        .devices()
        .join(" ")
}

#[test]
fn choosing_the_card_does_not_hide_the_card() {
    for world in towers("iris@0") {
        world.vkpick(&["use", "discrete", "--no-pin"]).ok();
        assert_eq!(game_sees(&world, &[PRIME]), "iris@0 rtx3060@1");
        assert_eq!(game_sees(&world, &["DRI_PRIME=1!"]), "iris@0");
        assert_eq!(game_sees(&world, &[PRIME, "VKPICK_INSIST=1"]), "iris@0");
        let listed = world.run(&[PRIME], VKPICK, &["list", "-v"]).ok();
        listed.printed(&[
            "placed by DRI_PRIME=1",
            "DRI_PRIME=1 beats prefer = [\"discrete\"]",
        ]);

        world.vkpick(&["use", "discrete", "--pin"]).ok();
        for variable in [PRIME, "DRI_PRIME=1!", "MESA_VK_DEVICE_SELECT=8086:46a6!"] {
            assert_eq!(game_sees(&world, &[variable]), "rtx3060@1 iris@0");
        }
        assert_eq!(world.job(&[PRIME], json!({})).stderr, "");
        world
            .run(&[PRIME], VKPICK, &["list"])
            .printed(&["DRI_PRIME=1 is ignored, because of your choice"]);
        assert_eq!(game_sees(&world, &[PRIME, "VKPICK_PREFER=intel"]), "iris@0");
        assert_eq!(
            game_sees(&world, &[PRIME, "VKPICK_PIN=0"]),
            "iris@0 rtx3060@1"
        );

        world.vacate(CHOICES);
        world.policy("[[app]]\nmatch.engine = ['DXVK', 'vkd3d']\nprefer = 'discrete'\nlimit = 1");
        assert_eq!(game_sees(&world, &[PRIME]), "iris@0 rtx3060@1");
    }
}

#[test]
fn only_leaves_the_chosen_card_beside_the_launchers() {
    for mut world in towers("rx7900@2") {
        world.vkpick(&["use", "3060", "--only", "--no-pin"]).ok();
        assert_eq!(game_sees(&world, &[PRIME]), "rx7900@2 rtx3060@1");
        world.vkpick(&["use", "3060", "--only", "--pin"]).ok();
        assert_eq!(game_sees(&world, &[PRIME]), "rtx3060@1");
        world.vacate(CHOICES);
        world
            .site_policy("limit = 1\nlock = 'limit'")
            .policy("prefer = '3060'");
        assert_eq!(game_sees(&world, &[PRIME]), "rx7900@2");
    }
}

#[test]
fn a_choice_for_one_program_holds_and_leaves_the_others() {
    for world in worlds(LAPTOP) {
        install_games(&world);
        let other = world.path("other");
        std::fs::copy(headless(), &other).unwrap();
        for flags in [
            &["--exe", "headless"][..],
            &["--exe", "*/examples/head*"],
            &["--steam", "620"],
            &["--steam", "portal"],
            &["--engine", "DXVK"],
            &["--args", "*DXVK*"],
            &["--env", "SteamAppId=6*", "--engine", "dx*"],
        ] {
            world.vkpick(&[&["use", "intel"], flags].concat()).ok();
            assert_eq!(
                game_sees(&world, &[OFFLOAD, "SteamAppId=620"]),
                "iris@0",
                "{flags:?}"
            );
            let another = world.run(&[OFFLOAD, "SteamAppId=70"], &other, &["{}"]);
            assert_eq!(another.devices()[0], "rtx3060@1", "{flags:?}");

            world
                .vkpick(&[&["use", "intel", "--no-pin"], flags].concat())
                .ok();
            assert_eq!(
                game_sees(&world, &[OFFLOAD, "SteamAppId=620"]),
                "rtx3060@1 iris@0",
                "{}",
                world.choices()
            );
            world.vkpick(&[&["use", "--reset"], flags].concat()).ok();
            assert_eq!(world.choices(), "");
        }
    }
}

#[test]
fn vkcube_lands_by_its_pinned_choice() {
    for world in stacks()
        .filter(|stack| VKCUBE.is_installed(*stack))
        .map(World::rendering_laptop)
    {
        world.vkpick(&["use", "intel", "--steam", "620"]).ok();
        world
            .land(&VKCUBE, &[OFFLOAD, "SteamAppId=620"])
            .is_on(Gpu::Intel);
        world
            .land(&VKCUBE, &[OFFLOAD, "SteamAppId=70"])
            .is_on(Gpu::Nvidia);
        world.vkpick(&["use", "intel", "--exe", "vkcube"]).ok();
        world.land(&VKCUBE, &[OFFLOAD]).is_on(Gpu::Intel);
    }
}

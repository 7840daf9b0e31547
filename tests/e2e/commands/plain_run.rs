//! Plain `run` takes a saved choice to OpenGL and compute.

use crate::world::machines::{cuda_name, steering};
use crate::world::skipping::installed_laptops;
use crate::world::*;

const ON_INTEL: &str = "DRI_PRIME=pci-0000_00_00_0";
const ON_NVIDIA: &str = "__GLX_VENDOR_LIBRARY_NAME=nvidia __NV_PRIME_RENDER_OFFLOAD=1";

/// What `env` finds under `run`, apart from the variables that it had anyway.
#[track_caller]
fn set_for(world: &World, variables: &[&str], command: &[&str]) -> String {
    let outcome = world
        .vkpick_with(variables, &[&["run", "--"], command].concat())
        .ok();
    assert_eq!(outcome.messages(), [""; 0]);
    let steering = steering(&outcome);
    let is_ours = |word: &&str| !word.starts_with("Steam");
    Vec::from_iter(steering.split_whitespace().filter(is_ours)).join(" ")
}

fn with_cuda() -> String {
    format!("CUDA_VISIBLE_DEVICES={} {ON_NVIDIA}", cuda_name(1))
}

#[test]
fn only_a_programs_own_choice_narrows_compute() {
    for world in installed_laptops() {
        assert_eq!(set_for(&world, &[], &["env"]), "");
        for (choice, wanted) in [
            (&["use", "intel"][..], ON_INTEL.to_owned()),
            (&["use", "nvidia"], ON_NVIDIA.to_owned()),
            (
                &["use", "intel", "--exe", "env"],
                format!("{ON_INTEL} ZE_AFFINITY_MASK=0"),
            ),
            (&["use", "nvidia", "--exe", "env"], with_cuda()),
        ] {
            world.vkpick(choice).ok();
            assert_eq!(set_for(&world, &[], &["env"]), wanted, "{choice:?}");
        }
    }
}

#[test]
fn it_sets_nothing_where_vulkan_would_not_follow_and_always_starts() {
    for world in installed_laptops() {
        world.policy("prefer = 'intel'");
        assert_eq!(set_for(&world, &[], &["env"]), "");
        world.policy("prefer = ['intel']  # vkpick use\n");
        assert_eq!(set_for(&world, &[], &["env"]), ON_INTEL);

        world.vkpick(&["use", "nvidia"]).ok();
        for variable in [
            "VKPICK_DISABLE=1",
            "VKPICK_PASSTHROUGH=1",
            "VKPICK_DENY=nvidia",
            "VKPICK_PREFER=intel",
        ] {
            assert_eq!(set_for(&world, &[variable], &["env"]), "", "{variable}");
        }
        let without = world.vkpick(&["run", "--prefer", "", "--", "env"]).ok();
        assert_eq!(
            (steering(&without), without.messages()),
            (String::new(), vec![])
        );
        for spared in ["mpv", "sway"] {
            world.link("/usr/bin/env", &format!("bin/{spared}"));
            assert_eq!(
                set_for(&world, &[], &[&world.text_path(&format!("bin/{spared}"))]),
                ""
            );
        }
        world.vacate(&format!("{DRIVERS}/nvidia.json"));
        assert_eq!(set_for(&world, &["DRI_PRIME=1"], &["env"]), "DRI_PRIME=1");
        world.driver("mali", "crash = true");
        assert_eq!(
            set_for(&world, &["XDG_CACHE_HOME=/proc/nowhere"], &["env"]),
            ""
        );
    }
}

#[test]
fn only_a_pinned_choice_clears_a_launchers_variables() {
    for world in installed_laptops() {
        let intels = format!(
            "VK_DRIVER_FILES={}",
            world.text_path(&format!("{DRIVERS}/intel.json"))
        );
        for launcher in [
            "DRI_PRIME=0",
            "VK_LOADER_DRIVERS_SELECT=*intel*",
            "VK_LOADER_DRIVERS_DISABLE=nvidia*",
            "__GLX_VENDOR_LIBRARY_NAME=mesa",
            "__EGL_VENDOR_LIBRARY_FILENAMES=/50_mesa.json",
            &intels,
        ] {
            world.vkpick(&["use", "nvidia", "--no-pin"]).ok();
            assert_eq!(set_for(&world, &[launcher], &["env"]), launcher);
            world.vkpick(&["use", "nvidia", "--pin"]).ok();
            assert_eq!(set_for(&world, &[launcher], &["env"]), ON_NVIDIA);
            assert_eq!(
                world.launch(&[launcher], &[], json!({})).devices()[0],
                "rtx3060@1"
            );
        }
    }
}

#[test]
fn a_child_with_a_choice_of_its_own_gets_it() {
    for world in installed_laptops() {
        let game = world.headless_named("game");
        let first_of = |program: &str| {
            world
                .vkpick(&["run", "--", "env", program])
                .devices()
                .remove(0)
        };
        world.vkpick(&["use", "intel"]).ok();
        world
            .vkpick(&["use", "nvidia", "--exe", "game", "--no-pin"])
            .ok();
        assert_eq!(first_of(&game), "rtx3060@1");

        // The parent's own choice reaches the others, and does not count as a scheduler's list.
        world.policy("follow_visible = true");
        world.vkpick(&["use", "nvidia", "--exe", "env"]).ok();
        world
            .vkpick(&["use", "intel", "--exe", "game", "--no-pin"])
            .ok();
        assert_eq!(first_of(&world.headless_named("other")), "rtx3060@1");
        assert_eq!(first_of(&game), "iris@0");

        world
            .policy("")
            .vkpick(&["use", "intel", "--exe", "printenv", "--no-pin"])
            .ok();
        let nested = set_for(&world, &[], &["env", VKPICK, "run", "--", "printenv"]);
        assert_eq!(nested, format!("{ON_INTEL} ZE_AFFINITY_MASK=0"));
    }
}

#[test]
fn it_knows_a_game_behind_steams_wrappers_and_an_application_behind_flatpak() {
    let world = World::with(Stack::System, LAPTOP);
    world.link("/usr/bin/env", "bin/game");
    world.vkpick(&["use", "nvidia", "--exe", "game"]).ok();
    let command = ["nice", "--", &world.text_path("bin/game")];
    assert_eq!(set_for(&world, &[], &command), "");
    assert_eq!(set_for(&world, &["SteamAppId=7"], &command), with_cuda());

    let flatpak = world
        .write("bin/flatpak", "#!/bin/sh\nexec printenv")
        .text_path("bin/flatpak");
    world.run(&[], "chmod", &["+x", &flatpak]).ok();
    world.vkpick(&["install", "--flatpak", "all"]).ok();
    let saved = world
        .vkpick(&["use", "nvidia", "--flatpak", "org.example.App"])
        .ok();
    saved.printed(&["`vkpick run -- flatpak run org.example.App`"]);
    let set = |app: &str| set_for(&world, &[], &[&flatpak, "run", app]).contains(ON_NVIDIA);
    assert!(set("org.example.App") && !set("org.example.Other"));
}

//! The variables with which programs choose a GPU for themselves.

use crate::world::skipping::installed_laptops;
use crate::world::*;

const MACHINE: &[&str] = &["llvmpipe", "iris@0", "nvk3060@1", "rtx3060@1"];
const GGML: &str = "GGML_VK_VISIBLE_DEVICES=2";
const DXVK: &str = "DXVK_FILTER_DEVICE_NAME=NVIDIA";

fn seen_as(world: &World, variables: &[&str], program: &str) -> String {
    let field = if program.starts_with("ggml") {
        "name"
    } else {
        "engine"
    };
    let job = json!({ "api": 3, field: program, "query": "layers" });
    world.job(variables, job).devices().join(" ")
}

#[test]
fn what_the_soft_keys_hid_comes_last_for_that_program_only() {
    for world in worlds(MACHINE) {
        let by_default = seen_as(&world, &[GGML], "ggml-vulkan");
        assert_eq!(by_default, "rtx3060@1 iris@0 nvk3060@1 llvmpipe");
        for choice in ["intel", "intel --exe headless"] {
            world.choose(choice).ok();
            for (variable, readers) in [
                (GGML, &["ggml-vulkan"][..]),
                (DXVK, &["DXVK", "vkd3d"]),
                ("DXVK_FILTER_DEVICE_UUID=a1a1", &["DXVK", "vkd3d"]),
                ("VKD3D_VULKAN_DEVICE=1", &["vkd3d"]),
                ("VKD3D_FILTER_DEVICE_NAME=RTX", &["vkd3d"]),
                ("DXVK_FILTER_DEVICE_NAME=", &[]),
            ] {
                for program in ["ggml-vulkan", "DXVK", "vkd3d", "other"] {
                    let wanted = if readers.contains(&program) {
                        "iris@0 rtx3060@1 nvk3060@1 llvmpipe"
                    } else {
                        "iris@0"
                    };
                    assert_eq!(seen_as(&world, &[variable], program), wanted, "{variable}");
                }
            }
        }
    }
}

#[test]
fn strict_keys_and_locks_hold() {
    for mut world in worlds(MACHINE).filter(|_| has_namespaces()) {
        for (site, seen) in [
            ("deny = ['software', 'nvk']", "rtx3060@1 iris@0"),
            ("only = 'intel'", "iris@0"),
            ("lock = ['avoid', 'dedupe']", "rtx3060@1 iris@0"),
            ("limit = 1\nlock = 'limit'", "rtx3060@1"),
        ] {
            assert_eq!(
                seen_as(world.site_policy(site), &[GGML], "ggml-vulkan"),
                seen
            );
        }
    }
}

#[test]
fn no_driver_that_the_variable_may_name_is_skipped() {
    for world in installed_laptops() {
        world.choose("intel --skip-drivers").ok();
        assert!(seen_as(&world, &[DXVK], "DXVK").starts_with("iris@0 rtx3060@1"));
    }
}

#[test]
fn use_names_the_variable_where_it_may_beat_the_choice() {
    let world = World::with(Stack::System, LAPTOP);
    for (flags, is_named, claims_success) in [
        (&[][..], true, true),
        (&["--steam", "620"], true, false),
        (&["--engine", "DXVK"], true, false),
        (&["--engine", "Godot"], false, true),
    ] {
        let arguments = [&["use", "intel"], flags].concat();
        let printed = world.run(&[DXVK], VKPICK, &arguments).ok().stdout;
        let found = (printed.contains(DXVK), printed.contains(" now use"));
        assert_eq!(found, (is_named, claims_success), "{printed}");
    }
}

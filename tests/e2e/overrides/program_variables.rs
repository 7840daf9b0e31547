//! `run --check` and the variables with which programs choose a GPU for themselves.

use crate::world::*;

const LAPTOP: &[&str] = &["iris@0", "rtx3060@1, uuid = 0xab", "llvmpipe"];

/// Whatever the check says, the program must start.
#[track_caller]
fn checked(world: &World, variable: &str, flags: &[&str]) -> Outcome {
    let arguments = [&["run", "--check"], flags, &["--", "echo", "started"]].concat();
    let outcome = world.run(&[variable], VKPICK, &arguments).ok();
    assert_eq!(outcome.stdout, "started\n");
    outcome
}

#[track_caller]
fn assert_silent(outcome: Outcome) {
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_value_that_its_program_accepts_gets_no_warning() {
    for world in worlds(LAPTOP) {
        for variable in [
            "GGML_VK_VISIBLE_DEVICES=1,0",
            "GGML_VK_VISIBLE_DEVICES= 0, 1,",
            "GGML_VK_VISIBLE_DEVICES=0;7",
            "VKD3D_VULKAN_DEVICE=1",
            "VKD3D_VULKAN_DEVICE=1,7",
            "VKD3D_VULKAN_DEVICE=",
            "VKD3D_FILTER_DEVICE_NAME=Iris",
            "DXVK_FILTER_DEVICE_NAME=RTX 3060",
            "DXVK_FILTER_DEVICE_UUID=abababababababababababababababab",
            "DXVK_FILTER_DEVICE_UUID=baba",
        ] {
            assert_silent(checked(&world, variable, &[]));
        }
    }
}

#[test]
fn a_value_that_names_no_visible_device_gets_a_warning() {
    const NO_GPU_AT_ALL: &str = "llama.cpp (ggml) uses no Vulkan GPU at all";
    for world in worlds(LAPTOP) {
        for (variable, part) in [
            ("GGML_VK_VISIBLE_DEVICES=2", NO_GPU_AT_ALL),
            ("GGML_VK_VISIBLE_DEVICES=0,2", NO_GPU_AT_ALL),
            ("GGML_VK_VISIBLE_DEVICES=0 -1", NO_GPU_AT_ALL),
            ("GGML_VK_VISIBLE_DEVICES=Vulkan0", NO_GPU_AT_ALL),
            ("GGML_VK_VISIBLE_DEVICES=", NO_GPU_AT_ALL),
            ("VKD3D_VULKAN_DEVICE=2", "; 1 = Intel"),
            ("VKD3D_VULKAN_DEVICE=nvidia", "chooses a GPU by itself"),
            ("VKD3D_FILTER_DEVICE_NAME=iris", "chooses a GPU by itself"),
            ("DXVK_FILTER_DEVICE_NAME=nvidia", "DXVK sees: NVIDIA"),
            ("DXVK_FILTER_DEVICE_NAME=llvmpipe", "DXVK finds no GPU"),
            ("DXVK_FILTER_DEVICE_UUID=ABAB", "abababab = NVIDIA"),
            ("DXVK_FILTER_DEVICE_UUID=abababab-abab", "DXVK finds no GPU"),
        ] {
            checked(&world, variable, &[]).said_once(&[variable, part]);
        }
    }
}

#[test]
fn each_is_judged_against_the_list_of_its_own_program() {
    const SECOND_FOR_GGML: &str = "GGML_VK_VISIBLE_DEVICES=1";
    for world in worlds(LAPTOP) {
        checked(&world, SECOND_FOR_GGML, &["--limit", "1"]).said_once(&[SECOND_FOR_GGML]);

        world.vkpick(&["use", "intel", "--engine", "DXVK"]).ok();
        checked(&world, "DXVK_FILTER_DEVICE_NAME=NVIDIA", &[]).said_once(&["DXVK sees: Intel"]);
        assert_silent(checked(&world, "VKD3D_FILTER_DEVICE_NAME=NVIDIA", &[]));
        assert_silent(checked(&world, SECOND_FOR_GGML, &[]));

        world.policy("limit = 1\n[[app]]\nmatch.engine = 'vkd3d'\nlimit = 2");
        assert_silent(checked(&world, "VKD3D_VULKAN_DEVICE=1", &[]));
        checked(&world, SECOND_FOR_GGML, &[]).said_once(&[SECOND_FOR_GGML]);

        world.policy("[[app]]\nmatch.windowed = true\ndeny = '*'");
        checked(&world, "VKD3D_VULKAN_DEVICE=0", &[]).said_once(&["leaves vkd3d-proton no device"]);
        assert_silent(checked(&world, SECOND_FOR_GGML, &[]));
    }
}

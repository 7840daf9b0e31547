//! `follow_visible`: a job sees the GPUs that its scheduler gave it, counted as their runtime counts.

use crate::world::machines::{NODES, rocm_node};
use crate::world::*;

/// Each case is variables between spaces, with `*` for `_VISIBLE_DEVICES`, and what the job sees.
#[track_caller]
fn check(world: &World, cases: &[(&str, &str)]) {
    for (variables, expected) in cases {
        let variables = variables
            .replace('*', "_VISIBLE_DEVICES")
            .replace("ZE=", "ZE_AFFINITY_MASK=");
        let variables: Vec<&str> = variables
            .split(' ')
            .chain(["VKPICK_FOLLOW_VISIBLE=1", "VKPICK_AVOID="])
            .collect();
        assert_eq!(world.sees(&variables).join(" "), *expected, "{variables:?}");
        let checked = world.run(&variables, VKPICK, &["run", "--check", "--", "true"]);
        assert_eq!(
            checked.code,
            Some(expected.is_empty().into()),
            "{variables:?}"
        );
    }
}

#[test]
fn three_radeons_are_counted_as_rocm_counts_them() {
    let gpus = [
        "rx7900@1, card = 1",
        "rx7900@2",
        "rx7900@3, card = 3",
        "llvmpipe",
    ];
    for mut world in worlds(&gpus).filter(|_| has_namespaces()) {
        world
            .replace("/sys")
            .replace("/dev")
            .job(
                &["VKPICK_FOLLOW_VISIBLE=1", "HIP_VISIBLE_DEVICES=0"],
                json!({}),
            )
            .said_once(&["PCI order"]);
        world
            .write(&format!("{NODES}/0/gpu_id"), "0\n")
            .write(&format!("{NODES}/0/properties"), "simd_count 0\n");
        for (number, bus, unique_id) in [(2, 3, 0xabc1 << 48), (9, 1, 0xabd2 << 48), (10, 2, 0)] {
            rocm_node(&world, number, bus, unique_id);
        }
        check(
            &world,
            &[
                (NO_VARIABLE, "rx7900@1 rx7900@2 rx7900@3 llvmpipe"),
                ("ROCR*=0", "rx7900@3"),
                ("ROCR*=0x2,1", "rx7900@2 rx7900@1"),
                ("ROCR*=gpu-ABD,0", "rx7900@1 rx7900@3"),
                ("ROCR*=2,GPU-ab,0", "rx7900@2"),
                ("ROCR*=1,1,0", "rx7900@1"),
                ("ROCR*=GPU-0", ""),
                ("ROCR*=", ""),
                ("ROCR*=2,0 HIP*=1", "rx7900@3"),
                ("ROCR*=2,0 HIP*=1 CUDA*=0", "rx7900@3"),
                ("ROCR*=2,0 CUDA*=1", "rx7900@3"),
                ("HIP*=1,1,0,01", "rx7900@1 rx7900@3"),
                ("HIP*=GPU-ab", "rx7900@3"),
                ("CUDA*=2", "rx7900@2"),
                ("CUDA*=1 ROCR*=1 ZE=1", "rx7900@1"),
            ],
        );
        // One that Vulkan does not list keeps its number. One that the job may not use does not.
        rocm_node(&world, 1, 7, 0);
        check(&world, &[("ROCR*=1", "rx7900@3"), ("ROCR*=0", "")]);
        world.vacate(&format!("{NODES}/1/gpu_id"));
        check(&world, &[("ROCR*=0", "rx7900@3")]);
        check(
            world.write("root/dev/dri/renderD130", ""),
            &[("ROCR*=0", "rx7900@2")],
        );
    }
}

#[test]
fn two_arcs_are_counted_before_the_igpu() {
    for world in worlds(&[
        "iris@0",
        "iris@1, type = 'discrete'",
        "iris@2, type = 'discrete'",
    ]) {
        check(
            &world,
            &[
                ("ZE=0", "iris@1"),
                ("ZE=1,7,0", "iris@1 iris@2"),
                ("ZE=2", "iris@0"),
                ("ZE=1.0", "iris@2"),
                ("ZE=1.0 ZE_FLAT_DEVICE_HIERARCHY=FLAT", ""),
                ("ZE=0 ZE_ENABLE_PCI_ID_DEVICE_ORDER=1", "iris@0"),
                ("ZE=default", "iris@1 iris@2 iris@0"),
                ("ZE=", "iris@1 iris@2 iris@0"),
                ("CUDA*=1 ROCR*=1 ZE=1", "iris@2"),
            ],
        );
        world
            .job(
                &["VKPICK_FOLLOW_VISIBLE=1", "CUDA_VISIBLE_DEVICES=0"],
                json!({}),
            )
            .said_once(&["no GPU that it could be about"]);
        let checked = world.run(
            &["ROCR_VISIBLE_DEVICES=0"],
            VKPICK,
            &["run", "--check", "--follow-visible", "--", "true"],
        );
        checked.said_once(&["was not started", "ROCR_VISIBLE_DEVICES"]);
    }
}

#[test]
fn each_variable_is_about_its_own_vendor() {
    for world in worlds(&["iris@0", "a100@1", "a100@2", "rx7900@3", "llvmpipe"]) {
        check(
            &world,
            &[
                ("CUDA*=0", "a100@1"),
                ("ROCR*=0", "rx7900@3"),
                ("CUDA*=1 ROCR*=0", "a100@2 rx7900@3"),
                ("CUDA*=0 ROCR*=0", "a100@1 rx7900@3"),
                ("CUDA*=0 ROCR*=0 ZE=0", "a100@1"),
                ("CUDA*=-1", ""),
            ],
        );
        check(
            world.gpus(&["780m@0", "a100@1"]),
            &[("CUDA*=0 ROCR*=0", "a100@1")],
        );
    }
}

//! While an unmodified program runs, `vkpick ps` names the GPU whose driver saw it make a device.

use crate::world::rendering::*;
use crate::world::*;

const WGPU_SCRIPT: &str = "
import signal, wgpu
device = wgpu.gpu.request_adapter_sync(power_preference='high-performance').request_device_sync()
signal.pause()";

fn name_of(gpu: Gpu) -> &'static str {
    match gpu {
        Gpu::Intel => "Intel(R) Xe Graphics (TGL GT2)",
        Gpu::Nvidia => "NVIDIA GeForce RTX 3060 Laptop GPU",
    }
}

/// The devices that `ps --json` marks as used by this process.
fn used_by(world: &World, pid: u32) -> Vec<Value> {
    let output = world.vkpick(&["ps", "--json"]).ok().stdout;
    let listing: Value = serde_json::from_str(&output).unwrap();
    let processes = listing["processes"].as_array().unwrap();
    processes
        .iter()
        .filter(|process| process["pid"] == pid)
        .flat_map(|process| process["devices"].as_array().unwrap())
        .filter(|device| device["used"] == true)
        .cloned()
        .collect()
}

/// The drivers and `ps` must both name `gpu` alone. Gives the rule that `ps` says placed it.
#[track_caller]
fn both_name(gpu: Gpu, world: &World, program: &Program, variables: &[&str]) -> Value {
    let mut used = Vec::new();
    // The driver notes a device a moment before the layer does.
    let landing = world.land_and_look(program, variables, &mut |pid| {
        used = used_by(world, pid);
        !used.is_empty()
    });
    landing.is_on(gpu);
    let names: Vec<&Value> = used.iter().map(|device| &device["name"]).collect();
    assert_eq!(names, [name_of(gpu)], "{}", landing.story);
    used[0]["rule"].clone()
}

fn ps_agrees_with_the_drivers(program: &Program) {
    for stack in stacks().filter(|stack| program.is_installed(*stack)) {
        let world = World::rendering_laptop(stack);
        both_name(Gpu::Nvidia, &world, program, &[]);

        world.vkpick(&["use", "intel"]).ok();
        let rule = both_name(Gpu::Intel, &world, program, &[]);
        assert!(
            rule["origin"].to_string().contains("vkpick-use.toml:"),
            "{rule}"
        );

        let rule = both_name(
            Gpu::Nvidia,
            &world,
            program,
            &["__NV_PRIME_RENDER_OFFLOAD=1"],
        );
        assert!(
            rule["origin"]
                .to_string()
                .contains("__NV_PRIME_RENDER_OFFLOAD"),
            "{rule}"
        );

        // These programs sort by type, so they pass over the first device.
        world.vkpick(&["use", "intel", "--no-insist"]).ok();
        both_name(Gpu::Nvidia, &world, program, &[]);
    }
}

#[test]
fn vkcube() {
    ps_agrees_with_the_drivers(&VKCUBE.kept_open(&[]));
}

#[test]
fn mpv() {
    let arguments = &[
        "--no-config",
        "--gpu-api=vulkan",
        "--vo=gpu",
        "--pause",
        "av://lavfi:testsrc",
    ];
    ps_agrees_with_the_drivers(&MPV.kept_open(arguments));
}

#[test]
fn wgpu() {
    ps_agrees_with_the_drivers(&WGPU.kept_open(&["-c", WGPU_SCRIPT]));
}

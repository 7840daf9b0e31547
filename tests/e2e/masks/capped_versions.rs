//! Programs on lavapipe under each `max_api`, with the validation layer below vkpick and above it.

use std::collections::BTreeSet;

use vkpick::core::registry::Api;

use crate::world::lavapipe::feature_structs;
use crate::world::*;

/// Each comes with whether validation is above vkpick, where it sees the lowered version.
fn validated_worlds() -> Vec<(World, bool)> {
    let mut all = Vec::new();
    for is_above in [false, true] {
        for mut world in worlds(&[]) {
            world.set("VKPICK_LOG", "info").lavapipe();
            if is_above {
                world.move_validation_above();
            } else {
                world.set("VK_INSTANCE_LAYERS", VALIDATION);
            }
            all.push((world, is_above));
        }
    }
    all
}

fn error_kinds(outcome: &Outcome) -> BTreeSet<String> {
    let kind = |line: &&str| line.split(']').next().unwrap().to_owned();
    outcome.validation_errors().iter().map(kind).collect()
}

/// `run` takes variables, and the minor version that they lead to. `excused` gives the kinds of error
/// that are the program's own at a version, and is asked only if there are new ones.
#[track_caller]
fn check_except(
    world: &World,
    run: impl Fn(&[&str], u32) -> Outcome,
    excused: impl Fn(u32) -> BTreeSet<String>,
) {
    let uncapped = run(&["LD_DEBUG=libs"], 3).ok();
    assert!(uncapped.stderr.contains("libVkLayer_khronos_validation.so"));
    for minor in 0..=3 {
        let capped = run(&[&format!("VKPICK_MAX_API=1.{minor}")], minor).ok();
        capped.said(&["made a device on llvmpipe"]);
        // The system's lavapipe may be no newer than 1.3.
        if minor < 3 || world.stack == Stack::New {
            capped.said(&[&format!("reports its Vulkan version as 1.{minor}.")]);
        }
        let new = &error_kinds(&capped) - &error_kinds(&uncapped);
        assert!(
            new.is_empty() || new.is_subset(&excused(minor)),
            "{:?} at 1.{minor}: {}",
            world.stack,
            capped.stdout
        );
    }
}

#[track_caller]
fn check(world: &World, run: impl Fn(&[&str], u32) -> Outcome) {
    check_except(world, run, |_| BTreeSet::new());
}

#[test]
fn the_headless_program_is_valid_at_each_version() {
    for (world, is_above) in validated_worlds() {
        // From above, validation cannot see the features that vkpick adds for the shader.
        let shader = (!is_above).then(|| world.shader());
        check(&world, |cap, minor| {
            let outcome = world.job(cap, json!({ "api": 3, "requests": [{}], "shader": shader }));
            assert_eq!(
                (outcome.result(), outcome.validation_errors()),
                (0, vec![]),
                "1.{minor}"
            );
            outcome.said(&["enabled shaderInt8"]);
            outcome
        });
    }
}

#[test]
fn all_that_is_left_at_each_version_can_be_enabled() {
    for (world, _) in validated_worlds() {
        check(&world, |cap, minor| {
            let extensions = [
                "VK_KHR_surface",
                "VK_KHR_get_surface_capabilities2",
                "VK_KHR_get_physical_device_properties2",
                "VK_EXT_debug_report",
            ];
            let job = json!({ "api": 3, "instance_extensions": extensions, "takes_all": feature_structs(Api(1, minor)) });
            world.job(cap, job)
        });
    }
}

#[test]
fn only_validation_above_sees_the_lowered_version() {
    for (world, is_above) in validated_worlds() {
        let has_errors = |cap: &str| {
            // This needs VK_KHR_external_memory, which is core from Vulkan 1.1 on.
            let job =
                json!({ "api": 3, "requests": [{ "extensions": ["VK_KHR_external_memory_fd"] }] });
            !world.job(&[cap], job).validation_errors().is_empty()
        };
        assert_eq!(
            ["VKPICK_MAX_API=1.1", "VKPICK_MAX_API=1.0"].map(has_errors),
            [false, is_above],
            "{:?}",
            world.stack
        );
    }
}

#[test]
fn vkcube_is_valid_at_each_version() {
    if !has("/usr/bin/xvfb-run") {
        return;
    }
    for (world, _) in validated_worlds() {
        let vkcube = world.stack.program("vkcube").display().to_string();
        check(&world, |cap, _| {
            world.run(cap, "xvfb-run", &["-a", &vkcube, "--c", "2"])
        });
    }
}

/// Below Vulkan 1.2, wgpu uses extensions that it has not enabled, on any device.
#[test]
fn wgpu_fares_at_each_version_as_on_such_a_device() {
    let python = rig("wgpu/bin/python");
    if !has(&python) {
        return;
    }
    for (world, is_above) in validated_worlds() {
        let run = |variables: &[&str]| world.run(variables, &python, &["-c", WGPU_COMPUTE]);
        let without_vkpick = |minor: u32| {
            assert!(is_above && minor < 2, "new errors at 1.{minor}");
            world.test_layer();
            error_kinds(&run(&["VKPICK_DISABLE=1", &format!("TEST_LAYER_MINOR={minor}")]).ok())
        };
        check_except(&world, |cap, _| run(cap), without_vkpick);
    }
}

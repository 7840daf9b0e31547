//! When another layer fails, the command names that layer and accuses no driver.

use crate::world::*;

const CRASH: &str = "TEST_LAYER_FAULT=crash-on-load";
const LAYER_NAME: &str = "VK_LAYER_VKPICK_test";
const MANIFEST: &str = "early/vulkan/implicit_layer.d/test.json";
const SWITCH: &str = "NEVER_SET=1";

/// A laptop with a driver for each GPU, the tests' own layer, and a policy that skips drivers.
fn laptops() -> impl Iterator<Item = World> {
    stacks().map(|stack| {
        let world = World::with(stack, &["iris@0"]);
        world.driver(
            "card",
            &format!("device = {}", fixture_list(&["rtx3060@1"])),
        );
        world.test_layer().policy("skip_drivers = true");
        world
    })
}

/// Drivers are skipped only in a program that asks something before it makes an instance.
fn sees_with_skipping(world: &World, variables: &[&str]) -> Vec<String> {
    world.job(variables, json!({ "query": "layers" })).devices()
}

fn problems_about<'a>(doctor: &'a Outcome, subject: &str) -> Vec<&'a str> {
    let is_wanted = |line: &&str| line.starts_with("problem: ") && line.contains(subject);
    doctor.stdout.lines().filter(is_wanted).collect()
}

#[test]
fn a_layer_that_crashes_or_hangs_is_named_and_no_driver_is() {
    for (fault, what) in [
        (CRASH, "crashed"),
        ("TEST_LAYER_FAULT=crash-on-create", "crashed"),
        ("TEST_LAYER_FAULT=hang-on-create", "hung"),
    ] {
        for world in laptops() {
            let parts = [LAYER_NAME, &world.text_path(MANIFEST), what, SWITCH];
            let list = world.run(&[fault], VKPICK, &["list"]).ok();
            list.said_once(&parts);
            list.printed(&["RTX 3060", "Iris"]);

            let doctor = world.run(&[fault], VKPICK, &["doctor"]);
            doctor.printed(&parts);
            assert_eq!(problems_about(&doctor, what).len(), 1, "{doctor:?}");
            assert_eq!((doctor.code, doctor.stderr.as_str()), (Some(1), ""));

            // The advice helps, and the inventory keeps no driver out.
            assert_eq!(
                sees_with_skipping(&world, &[fault, SWITCH]),
                ["rtx3060@1", "iris@0"]
            );
        }
    }
}

#[test]
fn a_broken_layer_and_a_broken_driver_are_both_named() {
    for world in laptops() {
        world.driver("broken", "crash = true\ndevice = [{ model = 'mali' }]");
        let doctor = world.run(&[CRASH], VKPICK, &["doctor"]);
        let problems = problems_about(&doctor, "crashed");
        assert_eq!(problems.len(), 2, "{doctor:?}");
        assert!(problems[0].contains("broken.json") && problems[1].contains(LAYER_NAME));
        assert_eq!(
            sees_with_skipping(&world, &[CRASH, SWITCH]),
            ["rtx3060@1", "iris@0"]
        );
    }
}

#[test]
fn a_variable_that_adds_a_broken_layer_is_named() {
    for world in laptops() {
        world.write(
            "share/vulkan/explicit_layer.d/test.json",
            world.read(MANIFEST),
        );
        world.vacate(MANIFEST);
        let named = format!("VK_INSTANCE_LAYERS={LAYER_NAME}");
        let list = world.run(&[CRASH, &named], VKPICK, &["list"]).ok();
        list.said_once(&["crashed", "unset VK_INSTANCE_LAYERS"]);
        assert_eq!(sees_with_skipping(&world, &[]), ["rtx3060@1", "iris@0"]);
    }
}

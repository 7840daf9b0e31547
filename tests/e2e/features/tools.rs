//! Validation and capture layers, which must see the program as it is.

use std::collections::BTreeSet;

use crate::world::*;

fn world_with_capture(stack: Stack, tool: &CaptureTool, directory: &str) -> World {
    let mut world = World::with(stack, &[]);
    let mut layer = world.capture_layer(tool);
    layer["layer"]["disable_environment"] = json!({ "NEVER_SET": "1" });
    layer["layer"]["enable_environment"] = json!({ "CAPTURE": "1" });
    world.write(&format!("{directory}/capture.json"), layer.to_string());
    world
}

#[test]
fn above_a_capture_only_what_the_user_named_is_added() {
    let cases = stacks().flat_map(|stack| [(stack, &GFXRECONSTRUCT), (stack, &RENDERDOC)]);
    for (stack, tool) in cases.filter(|(_, tool)| has(tool.library())) {
        let additions = |world: &World, variable: &str| {
            let variables = ["CAPTURE=1", "VKPICK_LOG=info", variable];
            let outcome = world.job(&variables, json!({ "requests": [{}] }));
            let mut lines = outcome.messages();
            lines.retain(|line| line.starts_with("enabled") || line.starts_with("asked for"));
            lines.join("; ")
        };
        let world = world_with_capture(stack, tool, LOWER_LAYERS);
        assert_eq!(additions(world.lavapipe(), NO_VARIABLE), "");
        assert!(!additions(&world, "VKPICK_PREFER=cpu").contains("enabled"));
        let named = additions(&world, "VKPICK_FEATURES=shaderInt16");
        assert!(named.ends_with("; enabled shaderInt16"), "{named}");

        let world = world_with_capture(stack, tool, UPPER_LAYERS);
        assert!(additions(world.lavapipe(), NO_VARIABLE).contains("enabled shaderInt8"));
    }
}

#[test]
fn a_capture_replays_on_a_lesser_gpu() {
    let replay = rig("gfxreconstruct/usr/bin/gfxrecon-replay");
    for stack in stacks().filter(|_| has(&replay)) {
        let world = world_with_capture(stack, &GFXRECONSTRUCT, LOWER_LAYERS);
        let replays_after = |variable: &str| {
            let variables = [
                "CAPTURE=1",
                "GFXRECON_CAPTURE_FILE=frame.gfxr",
                "GFXRECON_CAPTURE_FILE_TIMESTAMP=false",
                variable,
            ];
            let job = json!({ "api": 3, "requests": [{}] });
            let captured = world.gpus(&["rtx4090@1"]).job(&variables, job);
            assert_eq!((captured.result(), captured.messages().len()), (0, 0));
            world.gpus(&["gtx1060@1"]);
            let replayed = world.run(&["VKPICK_DISABLE=1"], &replay, &["frame.gfxr"]);
            replayed.code == Some(0)
        };
        assert!(replays_after(NO_VARIABLE));
        assert!(!replays_after("VKPICK_FEATURES=16bit"));
    }
}

/// The rules that validation says were broken.
fn broken_rules(outcome: &Outcome) -> BTreeSet<String> {
    let errors = outcome.validation_errors().into_iter();
    errors
        .map(|line| line.split(']').next().unwrap().to_owned())
        .collect()
}

#[test]
fn run_validate_reports_all_that_validation_does_without_vkpick() {
    let named = format!("VK_INSTANCE_LAYERS={VALIDATION}");
    for world in stacks().flat_map(|stack| [World::bare(stack), World::with(stack, &[])]) {
        let forgets_a_feature =
            json!({ "api": 1, "requests": [{}], "shader": world.lavapipe().shader() });
        let forgets_an_instance_extension =
            json!({ "requests": [{ "extensions": ["VK_KHR_multiview"] }] });
        for job in [forgets_a_feature, forgets_an_instance_extension] {
            // Validation keeps its verdict on a shader in that directory.
            let forget_verdicts = || world.vacate("home/.cache");
            forget_verdicts();
            let alone = broken_rules(&world.job(&["VKPICK_DISABLE=1", &named], job.clone()));
            assert!(!alone.is_empty(), "{job}");
            for variable in [
                NO_VARIABLE,
                &named,
                "VK_LOADER_LAYERS_ENABLE=*validation",
                "VK_INSTANCE_LAYERS=VK_LAYER_MESA_device_select",
                "VK_LOADER_LAYERS_DISABLE=~implicit~",
            ] {
                forget_verdicts();
                let outcome = world.launch(&[variable], &["--validate"], job.clone());
                assert_eq!(broken_rules(&outcome), alone, "{variable} {job}");
                assert!(!outcome.stderr.contains("above the validation layer"));
            }
        }
        world.vkpick(&["uninstall"]).ok();
        assert!(!world.path("home/.cache/vkpick").exists());
    }
}

#[test]
fn run_validate_judges_by_the_capped_device() {
    for world in worlds(&[]) {
        // What it depends on is core from Vulkan 1.2 on.
        let job = json!({ "api": 3, "requests": [{ "extensions": ["VK_KHR_dynamic_rendering"] }] });
        let errors =
            |flags: &[&str]| broken_rules(&world.lavapipe().launch(&[], flags, job.clone()));
        assert_eq!(errors(&["--validate"]).len(), 0);
        assert_ne!(errors(&["--validate", "--max-api", "1.1"]).len(), 0);
    }
}

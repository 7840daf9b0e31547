//! The layer's log.

use crate::world::*;

#[test]
fn the_log_explains_each_verdict_and_can_go_to_a_file() {
    for world in worlds(DESKTOP) {
        let outcome = world
            .policy("\nprefer = 'intel'")
            .job(&["VKPICK_LOG=info"], json!({ "api": 3, "requests": [{}] }));
        outcome.said(&["device 0: Intel", "prefer = \"intel\"", "policy.toml:2"]);
        outcome.said(&[
            "device 1: NVIDIA GeForce RTX 4090",
            "order = \"performance\" (built-in)",
        ]);
        outcome.said(&["hidden: llvmpipe", "avoid = \"software\" (built-in)"]);
        outcome.said(&["enabled shaderInt8"]);

        world
            .write("home/log", "earlier\n")
            .policy("log_file = '~/log'\nlimit = 'x'");
        assert_eq!(world.job(&[], json!({})).stderr, "");
        assert!(
            world.read("home/log").starts_with("earlier\nvkpick: ")
                && world.read("home/log").contains("whole number")
        );
        world
            .job(&["VKPICK_LOG_FILE=/nowhere/log"], json!({}))
            .said(&["cannot write log_file /nowhere/log"]);
        assert_eq!(
            world
                .policy("limit = 'x'")
                .job(&["VKPICK_LOG=off"], json!({}))
                .stderr,
            ""
        );
    }
}

/// What the layer writes when descriptor 2 is a regular file.
fn written_to_a_file(world: &World, variables: &[&str]) -> String {
    let job = json!({ "api": 3, "requests": [{}] }).to_string();
    let program = headless().display().to_string();
    let line = ["-c", "exec \"$@\" 2>data", "sh", &program, &job];
    world.run(variables, "/bin/sh", &line).ok();
    world.read("home/data")
}

#[test]
fn a_regular_file_on_descriptor_2_gets_only_what_a_rule_has_caused() {
    let validation = format!("VK_INSTANCE_LAYERS={VALIDATION}");
    for world in worlds(&["llvmpipe"]) {
        world.policy("prefer = 'intel'");
        for (gpus, variable) in [
            (&["llvmpipe"][..], NO_VARIABLE),
            (&["iris@0"], &validation),
            (&["iris@0, refuses = ['shaderInt8']"], NO_VARIABLE),
            (&["a100@1", "a100@2, extensions_error = -3"], NO_VARIABLE),
        ] {
            let job = json!({ "api": 3, "requests": [{}] });
            let variables = [variable, "NODEVICE_SELECT=1", "VK_LOADER_DISABLE_SELECT=1"];
            let in_a_pipe = world.gpus(gpus).job(&variables, job);
            assert_eq!(in_a_pipe.messages().len(), 1, "{gpus:?}");
            assert_eq!(written_to_a_file(&world, &variables), "", "{gpus:?}");
        }
        world.gpus(&["llvmpipe"]);
        for rule in ["VKPICK_AVOID=cpu", "VKPICK_LIMIT=x", "VKPICK_LOG=warn"] {
            let written = written_to_a_file(&world, &[rule]);
            assert_eq!(written.matches("vkpick: ").count(), 1, "{rule}");
        }
        world.gpus(LAPTOP).mesa(Mesa::Above);
        assert_eq!(written_to_a_file(&world, &[]), "");
    }
}

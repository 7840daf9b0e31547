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

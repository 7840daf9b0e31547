//! `run --check` is a gate that CI can trust, and nothing that is asked for is ignored in silence.

use crate::world::skipping::laptops;
use crate::world::*;

const NODE: &[&str] = &["a100@1", "a100@2"];

#[test]
fn what_fails_the_gate() {
    let world = World::with(Stack::System, NODE);
    let gate = |variable, flags: &str| {
        let flags: Vec<&str> = flags.split(' ').collect();
        world.run(
            &[variable],
            VKPICK,
            &[&["run", "--check"], &flags[..], &["--", "echo", "started"]].concat(),
        )
    };
    for (variable, flags, cause) in [
        (NO_VARIABLE, "--only 01:00.0,09:00.0", "09:00.0"),
        (NO_VARIABLE, "--only 01:00.0,GPU-dead", "GPU-dead"),
        (NO_VARIABLE, "--only 0,7", "no such position"),
        (NO_VARIABLE, "--prefer 09:00.0", "09:00.0"),
        (NO_VARIABLE, "--use 09:00.0,nvidia", "09:00.0"),
        ("VKPICK_DISABLE=1", "--only 01:00.0", "VKPICK_DISABLE"),
        ("VKPICK_DISABLE=1", "--validate", "VKPICK_DISABLE"),
        (
            "VKPICK_LAYERS=VK_LAYER_none",
            "--limit 1",
            "VK_LAYER_none is not installed",
        ),
        (
            NO_VARIABLE,
            "--layers VK_LAYER_none",
            "VK_LAYER_none is not installed",
        ),
        (
            "VK_LAYER_PATH=/none",
            "--validate",
            "validation is not installed",
        ),
    ] {
        let outcome = gate(variable, flags);
        assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""), "{flags}");
        outcome.said_once(&[cause]);
    }
    for flags in [
        "--only nvidia,amd",
        "--only 0,02:00.0",
        "--deny 09:00.0",
        "--avoid 09:00.0",
        "--prefer amd",
        "--use 01:00.0,02:00.0 --limit 1",
        "--validate",
    ] {
        assert_eq!(gate(NO_VARIABLE, flags).ok().messages(), [""; 0], "{flags}");
    }
}

#[test]
fn a_schedulers_list_that_vulkan_ignores() {
    let world = World::with(Stack::System, NODE);
    for command in ["list", "doctor"] {
        let says_so = |variables: &[&str]| {
            world
                .run(variables, VKPICK, &[command])
                .stdout
                .contains("Vulkan ignores CUDA_VISIBLE_DEVICES")
        };
        assert!(says_so(&["CUDA_VISIBLE_DEVICES=1"]));
        assert!(!says_so(&["CUDA_VISIBLE_DEVICES=0,1"]));
        assert!(!says_so(&[
            "CUDA_VISIBLE_DEVICES=1",
            "VKPICK_FOLLOW_VISIBLE=1"
        ]));
        assert!(!says_so(&[
            "CUDA_VISIBLE_DEVICES=1",
            "VKPICK_FOLLOW_CUDA=1"
        ]));
    }
    world
        .run(&["CUDA_VISIBLE_DEVICES=1"], VKPICK, &["list"])
        .printed(&["01:00.0", "follow_visible = true"]);
}

#[test]
fn a_feature_that_is_named_but_lacking() {
    let world = World::with(Stack::System, &["gtx660@1"]);
    let create = || json!({ "api": 1, "requests": [{}] });
    world
        .vkpick(&["list", "--features", "shaderFloat16"])
        .printed(&["lacks shaderFloat16"]);
    world
        .launch(&[], &["--features", "shaderFloat16"], create())
        .said_once(&["lacks shaderFloat16"]);
    assert!(
        !world
            .vkpick(&["list", "--features", "16bit"])
            .stdout
            .contains("lacks")
    );
    assert_eq!(
        world
            .launch(&[], &["--features", "16bit"], create())
            .messages(),
        [""; 0]
    );
    world.policy("features = ['shaderFloat16']");
    world
        .vkpick(&["doctor", "--json"])
        .printed(&["lacking_feature"]);
}

#[test]
fn the_commands_work_while_sigchld_is_ignored() {
    let world = World::with(Stack::System, LAPTOP);
    let ignoring = |arguments: &[&str]| {
        world
            .run(&[], "env", &[&["--ignore-signal=CHLD"], arguments].concat())
            .ok()
            .stdout
    };
    let inherited = ["grep", "SigIgn", "/proc/self/status"];
    let through_run = ignoring(
        &[
            &[VKPICK, "run", "--check", "--use", "intel", "--"],
            &inherited[..],
        ]
        .concat(),
    );
    assert_eq!(through_run, ignoring(&inherited));
    assert!(ignoring(&[VKPICK, "list"]).contains("Iris"));
}

#[test]
fn the_layer_does_not_deny_what_run_has_skipped() {
    for world in laptops() {
        let flags = ["--skip-drivers", "--only", "intel", "--log", "info"];
        let outcome = world.launch(&[], &flags, json!({ "api": 3, "query": "extensions" }));
        outcome.said(&["skipping the drivers"]);
        assert!(!outcome.stderr.contains("skipping no driver"));
    }
}

//! `run --check` is a gate that CI can trust, and nothing that is asked for is ignored in silence.

use crate::world::skipping::laptops;
use crate::world::*;

const NODE: &[&str] = &["a100@1", "a100@2"];

fn gate(world: &World, variable: &str, flags: &str) -> Outcome {
    let mut command = vec!["run", "--check"];
    command.extend(flags.split_whitespace().chain(["--", "echo", "started"]));
    world.vkpick_with(&[variable], &command)
}

/// Asserts that the gate starts nothing, and gives this cause.
#[track_caller]
fn assert_stops(world: &World, variable: &str, flags: &str, cause: &[&str]) {
    let outcome = gate(world, variable, flags);
    assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""), "{flags}");
    outcome.said_once(cause);
}

#[test]
fn what_fails_the_gate() {
    let world = World::with(Stack::System, NODE);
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
        assert_stops(&world, variable, flags, &[cause]);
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
        assert_eq!(
            gate(&world, NO_VARIABLE, flags).ok().messages(),
            [""; 0],
            "{flags}"
        );
    }
}

#[test]
fn a_named_layer_that_the_loader_does_not_load() {
    for world in worlds(NODE) {
        let mut manifest = world.other_layer("VK_LAYER_gone", "NEVER_SET");
        manifest["layer"]["library_path"] = json!("/gone.so");
        world.write(
            "share/vulkan/explicit_layer.d/gone.json",
            manifest.to_string(),
        );
        assert_stops(
            &world,
            NO_VARIABLE,
            "--layers VK_LAYER_gone",
            &["VK_LAYER_gone"],
        );

        let flags = [
            "run",
            "--check",
            "--validate",
            "--",
            "env",
            "VK_LOADER_DEBUG=layer",
        ];
        let program = headless().display().to_string();
        let job = world.vkpick_with(
            &["VK_LOADER_LAYERS_DISABLE=~all~"],
            &[&flags[..], &[&program, "{}"]].concat(),
        );
        let is_validated = job
            .stderr
            .contains(&format!("Insert instance layer \"{VALIDATION}"));
        assert_eq!(job.code == Some(0), is_validated, "{job:?}");
    }
}

#[test]
fn a_policy_that_cannot_do_what_it_says() {
    let world = World::with(Stack::System, &["llvmpipe"]);
    assert_eq!(
        world.launch(&[], &["--check"], json!({})).devices(),
        ["llvmpipe"]
    );
    assert_stops(&world, "VKPICK_CONFIG=/none.toml", "", &["/none.toml"]);
    assert_stops(&world, "VKPICK_LIMIT=many", "", &["VKPICK_LIMIT"]);
    assert_stops(
        &world,
        "VKPICK_PASSTHROUGH=1",
        "--deny software",
        &["no effect", "VKPICK_PASSTHROUGH"],
    );
    assert_stops(&world, "VKPICK_DISABLE=1", "", &["VKPICK_DISABLE"]);
    world.policy("passthrough = true");
    assert_stops(
        &world,
        NO_VARIABLE,
        "--deny software",
        &["no effect", "policy.toml:1"],
    );
    for (text, cause) in [
        ("deny = 'software'\n[", "policy.toml:2"),
        ("dney = 'software'", "did you mean `deny`"),
    ] {
        world.policy(text);
        assert_stops(&world, NO_VARIABLE, "", &["error", cause]);
    }
}

#[test]
fn a_flag_that_the_site_has_locked() {
    if !has_namespaces() {
        return;
    }
    let mut world = World::with(Stack::System, NODE);
    world.site_policy("limit = 2\nlock = ['limit']");
    assert_stops(&world, NO_VARIABLE, "--limit 1", &["lock"]);
    assert_stops(
        &world,
        "VKPICK_PASSTHROUGH=1",
        "--deny 01:00.0",
        &["VKPICK_PASSTHROUGH"],
    );
    assert_eq!(
        world
            .launch(&[], &["--check", "--deny", "01:00.0"], json!({}))
            .devices(),
        ["a100@2"]
    );
}

#[test]
fn a_named_card_that_something_else_hides() {
    let world = World::with(Stack::System, NODE);
    let both = "--only 01:00.0,02:00.0";
    assert_stops(&world, "VKPICK_DENY=02:00.0", both, &["02:00.0", "hidden"]);
    world.policy("follow_visible = true");
    assert_stops(
        &world,
        "CUDA_VISIBLE_DEVICES=0",
        both,
        &["02:00.0", "hidden"],
    );
}

#[test]
fn a_misspelt_word_in_any_flag_is_refused() {
    let world = World::with(Stack::System, &["llvmpipe"]);
    for check in [&[][..], &["--check"]] {
        for flag in ["--only", "--deny", "--prefer", "--avoid", "--use"] {
            for (words, meant) in [("sofware", "`software`"), ("amd,nvidai", "`nvidia`")] {
                let outcome =
                    world.vkpick(&[&["run", flag, words], check, &["--", "echo"]].concat());
                assert_eq!((outcome.code, &*outcome.stdout), (Some(1), ""));
                outcome.said(&["did you mean", meant]);
            }
        }
    }
    world
        .vkpick(&["run", "--check", "--deny", "name=sofware,arc", "--", "true"])
        .ok();
}

#[test]
fn a_flatpak_that_the_layer_does_not_reach() {
    const APP: &str = "com.valvesoftware.Steam";
    let world = World::with(Stack::System, LAPTOP);
    let exported = format!("home/.local/share/flatpak/exports/bin/{APP}");
    for file in ["flatpak", &exported] {
        world.link("/bin/true", file);
    }
    let (flatpak, exported) = (world.text_path("flatpak"), world.text_path(&exported));
    let commands = [
        &[&*flatpak, "run", "--branch=stable", APP][..],
        &[&exported],
    ];
    let run = |check: &[&str], command: &[&str]| {
        world.vkpick(&[&["run", "--only", "intel"], check, &["--"], command].concat())
    };
    let cure = format!("vkpick install --flatpak {APP}");
    for command in commands {
        run(&["--check"], command).said_once(&["was not started", &cure]);
        run(&[], command).ok().said_once(&[&cure]);
    }
    run(&["--check"], &[&flatpak, "info", APP]).ok();
    world.vkpick(&["install", "--flatpak", APP]).ok();
    for command in commands {
        assert_eq!(run(&["--check"], command).ok().messages(), [""; 0]);
    }
}

#[test]
fn a_feature_that_is_named_but_lacking() {
    let world = World::with(Stack::System, &["gtx660@1"]);
    let create = || json!({ "api": 1, "requests": [{}] });
    world
        .vkpick(&["list", "-v", "--features", "shaderFloat16"])
        .printed(&["skips shaderFloat16: the device does not offer it"]);
    world
        .launch(&[], &["--features", "shaderFloat16"], create())
        .said_once(&["skipped shaderFloat16", "does not offer it"]);
    assert_eq!(
        world
            .launch(&[], &["--features", "16bit"], create())
            .messages(),
        [""; 0]
    );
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

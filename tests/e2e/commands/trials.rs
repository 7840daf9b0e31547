//! A claim rests on a trial through the real loader, and none is made where a trial cannot speak.

use crate::world::doctor::*;
use crate::world::release::{DEBIAN_11, build_for_i386, installed_on_each_loader};
use crate::world::running::{Held, takes};
use crate::world::skipping::laptops;
use crate::world::*;

/// Asserts that `use` and the gate succeed just if a program gets the layer, and name `file` if it does not.
#[track_caller]
fn gets_the_layer(world: &World, file: &str) -> bool {
    world.policy("deny = 'nvidia'");
    let has_layer = world.sees(&[]) == ["iris@0"];
    let saved = world.vkpick(&["use", "intel"]).ok();
    assert_eq!(saved.stdout.contains(" now use"), has_layer, "{saved:?}");
    let gated = world.vkpick(&["run", "--check", "--", "true"]);
    let is_filtered = world.launch(&[], &[], json!({ "api": 3 })).devices() == ["iris@0"];
    assert_eq!(gated.code == Some(0), is_filtered, "{gated:?}");
    if !has_layer {
        saved.printed(&[file, "probably"]);
        world
            .vkpick(DOCTOR)
            .printed(&[r#""kind": "loader_settings""#, file]);
    }
    has_layer
}

#[test]
fn an_override_layers_blacklist() {
    for world in installed_on_each_loader(LAPTOP) {
        world.override_layer("home/.local/share", &[LAYER], None);
        assert!(!gets_the_layer(&world, "VkLayer_override.json"));
    }
}

#[test]
fn a_blacklist_for_one_program_is_beyond_a_trial() {
    let world = World::with(Stack::System, LAPTOP);
    world.override_layer("share", &[LAYER], Some(headless()));
    let program = headless().display().to_string();
    // This loader ignores that variable.
    for variable in [NO_VARIABLE, "VK_IMPLICIT_LAYER_PATH=/none"] {
        let gated = world.vkpick_with(&[variable], &["run", "--check", "--", &program, "{}"]);
        gated.said_once(&["was not started", "VkLayer_override.json"]);
    }
}

#[test]
fn settings_files_that_loaders_read_differently() {
    const USERS: &str = "home/.local/share";
    let cases: [&[(&str, &[&str])]; 6] = [
        &[(USERS, &["mesa"]), ("xdg", &["unlisted"])],
        &[(USERS, &["unlisted"]), ("xdg", &["mesa"])],
        &[(USERS, &["stale"])],
        &[(USERS, &["explicit"])],
        &[("home/.config", &["mesa"])],
        &[(USERS, &[])],
    ];
    let mut outcomes = Vec::new();
    for files in cases {
        for world in installed_on_each_loader(LAPTOP) {
            for (root, layers) in files {
                world.loader_settings_in(root, layers, None);
            }
            outcomes.push(gets_the_layer(&world, "vk_loader_settings.json"));
        }
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}

#[test]
fn blender_turns_layers_off() {
    let world = World::with(Stack::New, LAPTOP);
    let saved = world.vkpick(&["use", "intel", "--exe", "blender"]).ok();
    saved.printed(&["Blender turns implicit layers off", "vkpick run"]);
    assert!(!saved.stdout.contains(" now use"), "{saved:?}");
    let blender = world.headless_named("blender");
    let flags = ["run", "--check", "--use", "intel", "--", &blender, "{}"];
    let job = world.vkpick_with(&["VK_LOADER_LAYERS_DISABLE=~implicit~"], &flags);
    assert_eq!(job.ok().devices(), ["iris@0"]);
}

#[test]
fn a_32_bit_program_with_no_such_layer() {
    let world = World::with(Stack::System, LAPTOP);
    build_for_i386("-static", &world.vacate("game32"));
    let game = world.text_path("game32");
    let saved = world.vkpick(&["use", "intel", "--exe", &game]).ok();
    saved.printed(&["no effect yet", "no 32-bit layer"]);
    assert!(!saved.stdout.contains(" now use"), "{saved:?}");
    let gated = world.vkpick(&["run", "--check", "--use", "intel", "--", &game]);
    gated.said_once(&["was not started", "no 32-bit layer"]);

    world.driver_for_32_bits();
    world
        .vkpick(&["install"])
        .printed(&["is on for 64-bit programs", "32-bit games are not covered"]);
}

#[test]
fn under_sudo_install_says_whose_it_is() {
    let world = World::bare(Stack::System);
    let install = |caller| {
        world
            .gpus(LAPTOP)
            .vkpick_with(&["USER=root", caller], &["install"])
            .ok()
    };
    install("SUDO_USER=ann").said_once(&["root's own install", "for ann", "--system"]);
    assert_eq!(install("SUDO_USER=root").messages(), [""; 0]);
}

#[test]
fn an_install_behind_the_systems_opt_in_one_is_not_said_to_be_on() {
    if !has_namespaces() {
        return;
    }
    let mut world = World::bare(Stack::New);
    world.replace("/etc").replace("/usr/local").gpus(DESKTOP);
    world.vkpick(&["install", "--system", "--opt-in"]).ok();
    let data = format!("XDG_DATA_HOME={}", world.text_path("data"));
    let without_home = |program: &str, argument| {
        world
            .run(&[&data], "env", &["-u", "HOME", program, argument])
            .ok()
    };
    let installed = without_home(VKPICK, "install");
    assert_eq!(
        without_home(headless().to_str().unwrap(), "{}")
            .devices()
            .len(),
        DESKTOP.len()
    );
    installed.said(&["opt-in"]);
    assert!(!installed.stdout.contains("is on"), "{installed:?}");
}

#[test]
fn list_starts_the_drivers_once_and_plain_run_never() {
    for world in worlds(LAPTOP) {
        // The first one also inspects each driver, for the layer.
        world.vkpick(&["list"]).ok();
        world.events("instance");
        world.vkpick(&["list"]).ok();
        assert_eq!(world.events("instance").len(), 1);
    }
    for world in laptops() {
        for flags in [
            &[][..],
            &["--only", "intel", "--deny", "software", "--validate"],
        ] {
            let command = [&["run"], flags, &["--", "true"]].concat();
            assert_eq!(
                world
                    .vkpick_with(&["LD_DEBUG=files"], &command)
                    .ok()
                    .drivers(),
                ""
            );
        }
    }
}

#[test]
fn no_trial_runs_with_another_processs_variables() {
    let world = World::with(Stack::System, LAPTOP);
    let log = format!("LD_DEBUG_OUTPUT={}", world.vacate("logs/linker").display());
    let held = Held::start(&world, &["LD_DEBUG=files", &log], takes(0));
    let before = world.files("logs");
    let pid = held.pid.to_string();
    world
        .vkpick(&["use", "intel", "--pid", &pid])
        .printed(&["now uses Intel"]);
    held.details(&world);
    assert_eq!(world.files("logs"), before);
}

#[test]
fn a_trial_leaves_no_capture_behind() {
    let mut world = World::with(Stack::System, LAPTOP);
    let manifest = world.capture_layer(&GFXRECONSTRUCT);
    world.write(
        "share/vulkan/explicit_layer.d/capture.json",
        manifest.to_string(),
    );
    let captures = || {
        world
            .files("home")
            .iter()
            .filter(|file| file.ends_with(".gfxr"))
            .count()
    };
    let flags = [
        "--check",
        "--layers",
        manifest["layer"]["name"].as_str().unwrap(),
    ];
    world
        .vkpick(&[&["run"], &flags[..], &["--", "true"]].concat())
        .ok();
    assert_eq!(captures(), 0);
    world.launch(&[], &flags, json!({}));
    assert_eq!(captures(), 1);
}

#[test]
fn a_long_command_line_passes_the_gate() {
    let world = World::with(Stack::System, LAPTOP);
    let word = "x".repeat(100_000);
    world
        .vkpick(&[&["run", "--check", "--", "true"][..], &[&*word; 12]].concat())
        .ok();
}

#[test]
fn a_library_that_is_loaded_but_not_in_the_chain_has_not_answered() {
    let world = World::bare(Stack::System);
    let preload = format!("LD_PRELOAD={}", plain_library().display());
    let saved = world
        .gpus(LAPTOP)
        .vkpick_with(&[&preload], &["use", "intel"]);
    saved.printed(&["not installed"]);
    assert!(!saved.stdout.contains(" now use"), "{saved:?}");
}

#[test]
fn an_old_loader_gives_mesas_layer_only_to_programs_of_its_version() {
    if !has(rig("loaders").join(DEBIAN_11)) {
        return;
    }
    for version in ["1.1.73", "1.3.211"] {
        let world = World::released_on(DEBIAN_11);
        let path = format!("{LOWER_LAYERS}/mesa.json");
        let mut mesa: Value = serde_json::from_str(&world.read(&path)).unwrap();
        mesa["layer"]["api_version"] = json!(version);
        world
            .write(&path, mesa.to_string())
            .gpus(DESKTOP)
            .vkpick(&["install"])
            .ok();
        world.job(&[], json!({ "api": 1 })).said(&["Mesa's"]);
        world.vkpick(DOCTOR).printed(&[r#""kind": "below_mesa""#]);
    }
}

#[test]
fn more_choices_cost_no_more_starts_on_an_old_loader() {
    if !has(rig("loaders").join(DEBIAN_11)) {
        return;
    }
    let world = World::released_on(DEBIAN_11);
    world
        .mesa(Mesa::Absent)
        .gpus(DESKTOP)
        .vkpick(&["install"])
        .ok();
    let starts = ["one", "two"].map(|program| {
        world.vkpick(&["use", "nvidia", "--exe", program]).ok();
        world.events("instance");
        world.vkpick(&["use"]).ok();
        world.events("instance").len()
    });
    assert_eq!(starts[0], starts[1]);
}

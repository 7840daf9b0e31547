//! No command reports success for a choice that cannot arrive.

use crate::world::running::{Held, instance, job_of, takes};
use crate::world::steam::install_games;
use crate::world::*;

#[track_caller]
fn assert_obstacle(outcome: Outcome, parts: &[&str]) {
    let stdout = outcome.ok().stdout;
    let first_line = stdout.lines().next().unwrap();
    assert!(
        parts.iter().all(|part| first_line.contains(part)),
        "{stdout}"
    );
    assert!(!stdout.contains(" now use"), "{stdout}");
}

#[test]
fn without_an_install_no_gpu_is_promised() {
    let world = World::with(Stack::System, LAPTOP);
    world.vkpick(&["uninstall"]).ok();
    assert_obstacle(
        world.vkpick(&["use", "intel"]),
        &["not installed", "vkpick install"],
    );
    assert!(world.choices().contains("intel"));
    let listing = world.vkpick(&["use"]).stdout;
    assert!(
        listing.contains("not installed") && !listing.contains("Iris"),
        "{listing}"
    );
    assert!(
        !world
            .vkpick(&["use", "--reset"])
            .stdout
            .contains(" now use")
    );
}

#[test]
fn a_game_of_flatpaks_or_snaps_steam() {
    let world = World::with(Stack::System, LAPTOP);
    install_games(&world);
    let manifest = r#""AppState" { "appid" "400" "name" "Portal" "installdir" "x" }"#;
    world.write(
        "home/snap/steam/common/.local/share/Steam/steamapps/appmanifest_400.acf",
        manifest,
    );
    let choose = |game| world.vkpick(&["use", "intel", "--steam", game]);
    assert_obstacle(
        choose("hollow"),
        &["vkpick install --flatpak com.valvesoftware.Steam"],
    );
    assert_obstacle(choose("400"), &["snap"]);
    choose("620").printed(&["now uses Intel"]);
    world.vkpick(&["use"]).printed(&["Flatpak sandbox", "snap"]);
    let findings = world.vkpick(&["doctor", "--json"]).stdout;
    assert_eq!(findings.matches(r#""kind": "sandbox""#).count(), 2);

    world
        .vkpick(&["install", "--flatpak", "com.valvesoftware.Steam"])
        .ok();
    assert_obstacle(choose("hollow"), &["hint:", "cannot be tried", "sandbox"]);
}

#[test]
fn a_running_programs_own_variables() {
    let world = World::with(Stack::System, LAPTOP);
    let choose = |variable: &str| {
        let held = Held::start(&world, &[variable], takes(0));
        world
            .vkpick(&["use", "intel", "--pid", &held.pid.to_string()])
            .ok()
    };
    choose("VKPICK_PREFER=nvidia").said_once(&["no effect", "VKPICK_PREFER"]);
    choose("VKPICK_ONLY=nvidia").said_once(&["no effect", "VKPICK_ONLY"]);
    let other = world.write("other.toml", "").text_path("other.toml");
    assert_obstacle(
        choose(&format!("VKPICK_CONFIG={other}")),
        &["reads", "other.toml"],
    );
    assert_obstacle(choose("VKPICK_DISABLE=1"), &["VKPICK_DISABLE"]);
    choose(NO_VARIABLE).printed(&["now uses Intel"]);
}

#[test]
fn a_flatpak_whose_runtime_lacks_mesas_layer_is_not_below_it() {
    const APP: &str = "com.valvesoftware.Steam";
    if !has_namespaces() {
        return;
    }
    let world = World::bare(Stack::New);
    world.gpus(LAPTOP).mesa(Mesa::Above);
    world.vkpick(&["install", "--flatpak", APP]).ok();
    let mut command = world.sandbox("touch .flatpak-info", "-Urm");
    let config = world.path(&format!("home/.var/app/{APP}/config"));
    command
        .env("FLATPAK_ID", APP)
        .env("XDG_CONFIG_HOME", config);
    let held = Held::spawn(command.arg(headless()).arg(job_of(takes(0))));
    let saved = world.vkpick(&["use", "intel", "--pid", &held.pid.to_string()]);
    saved.printed(&["now uses Intel"]);
    assert_eq!(saved.messages(), [""; 0]);
}

#[test]
fn another_users_process() {
    if !can_run(is_root(), "root") {
        return;
    }
    let world = World::with(Stack::System, LAPTOP);
    let script = r#"echo "{\"holding\": $$}"; exec cat"#;
    let held = Held::spawn(world.command("setpriv").args([
        "--reuid=65534",
        "--",
        "sh",
        "-c",
        "exec bash -c \"$0\"",
        script,
    ]));
    // The shell becomes `cat` just after it has reported.
    while !std::fs::read_link(format!("/proc/{}/exe", held.pid))
        .unwrap()
        .ends_with("cat")
    {
        std::thread::yield_now();
    }
    assert_obstacle(
        world.vkpick(&["use", "intel", "--pid", &held.pid.to_string()]),
        &["another user's", "as that user"],
    );
}

#[test]
fn a_settings_file_that_drops_the_layer() {
    let world = World::with(Stack::New, LAPTOP);
    world.loader_settings(&["mesa"]);
    assert_obstacle(
        world.vkpick(&["use", "intel"]),
        &["vk_loader_settings.json"],
    );
    world
        .vkpick(&["run", "--only", "intel", "--", "true"])
        .ok()
        .said_once(&["vk_loader_settings.json"]);
    let gated = world.vkpick(&["run", "--check", "--use", "intel", "--", "true"]);
    gated.said_once(&["not started", "vk_loader_settings.json"]);
    assert_eq!(gated.code, Some(1));
    Held::start(&world, &[], takes(0)).has_no_record(&world, &["vk_loader_settings.json"]);
}

#[test]
fn a_settings_file_that_puts_mesas_layer_first() {
    let world = World::with(Stack::New, LAPTOP);
    world.loader_settings(&["mesa", "unlisted"]);
    world.policy("prefer = 'intel'\npin = true");
    let outcome = world.launch(&[], &["--use", "intel"], json!({ "api": 3 }));
    outcome.said(&["vk_loader_settings.json", "below Mesa's"]);
    assert!(!outcome.stderr.contains("`vkpick run`"));
    let [_, why] = Held::start(&world, &["MESA_VK_DEVICE_SELECT=10de:2520"], takes(0)).row(&world);
    assert!(why.contains("Mesa's device-select layer"), "{why}");
    let [_, why] = Held::start(&world, &[], takes(0)).row(&world);
    assert!(!why.contains("passed over"), "{why}");
}

#[test]
fn the_variables_of_steams_container_are_not_blamed() {
    const CONTAINER: [&str; 2] = ["container=pressure-vessel", "VK_IMPLICIT_LAYER_PATH=/none"];
    let world = World::with(Stack::New, &["iris@0"]);
    world.policy("prefer = 'nvidia'\npin = true");
    let drivers = format!("VK_DRIVER_FILES={}", world.text_path(DRIVERS));
    assert_eq!(
        world.job(&[CONTAINER[0], &drivers], json!({})).messages(),
        [""; 0]
    );
    let unimported = [
        CONTAINER[0],
        CONTAINER[1],
        "PRESSURE_VESSEL_IMPORT_VULKAN_LAYERS=0",
    ];
    Held::start(&world, &unimported, json!([instance()])).has_no_record(&world, &[unimported[2]]);
    let provided = [CONTAINER[0], "PRESSURE_VESSEL_GRAPHICS_PROVIDER=/fex"];
    Held::start(&world, &provided, json!([])).has_no_record(&world, &[provided[1]]);
    world.vkpick(&["uninstall"]).ok();
    Held::start(&world, &CONTAINER, json!([instance()])).has_no_record(&world, &["not installed"]);
}

#[test]
fn a_choice_does_not_beat_the_variables_that_came_with_it() {
    for world in worlds(LAPTOP) {
        for gpu in ["nvidia", "intel"] {
            let mut run = world.command(VKPICK);
            let held = Held::spawn(
                run.args(["run", "--use", gpu, "--"])
                    .arg(headless())
                    .arg(job_of(takes(0))),
            );
            let details = held.details(&world).stdout;
            assert!(
                details.contains("VKPICK_PREFER") && !details.contains("PRIME"),
                "{details}"
            );
        }
    }
}

#[test]
fn install_says_that_the_layer_is_on_only_if_it_is() {
    let world = World::with(Stack::New, LAPTOP);
    let assert_warns = |variable: &str, cause: &str| {
        let outcome = world.run(&[variable], VKPICK, &["install"]).ok();
        outcome.said_once(&[cause]);
        assert!(!outcome.stdout.contains("is on"), "{outcome:?}");
    };
    world.vkpick(&["install"]).ok().printed(&["is on"]);
    assert_warns("VKPICK_DISABLE=1", "VKPICK_DISABLE");
    assert_warns("VK_LOADER_LAYERS_DISABLE=~all~", "VK_LOADER_LAYERS_DISABLE");
    assert_warns("VK_IMPLICIT_LAYER_PATH=/none", "VK_IMPLICIT_LAYER_PATH");
    world.loader_settings(&["mesa"]);
    assert_warns(NO_VARIABLE, "vk_loader_settings.json");
    world.write("lib/libvulkan.so.1", "");
    assert_warns(NO_VARIABLE, "loader cannot be loaded");
}

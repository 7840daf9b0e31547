//! Everything on the integrated GPU with the card asleep, but one game on the card.

use crate::world::running::{Held, job_of, takes};
use crate::world::skipping::mapped;
use crate::world::*;

/// The entry for the card in `ps --json`.
fn card(world: &World) -> Value {
    let all: Value = serde_json::from_str(&world.vkpick(&["ps", "--json"]).ok().stdout).unwrap();
    assert_eq!(all["gpus"][0]["power"], Value::Null);
    all["gpus"][1].clone()
}

#[test]
fn only_the_game_loads_the_cards_driver_and_holds_the_card() {
    if !has_namespaces() {
        return;
    }
    let world = World::everyday_laptop();
    world.power_state(1, "suspended");
    world
        .vkpick(&["use", "integrated", "--skip-drivers"])
        .ok()
        .printed(&["stay unloaded", "nvidia.json"]);
    world.vkpick(&["use", "nvidia", "--steam", "7"]).ok();
    assert_eq!(mapped(&world, &[]), "intel");
    assert!(mapped(&world, &["SteamAppId=7"]).contains("nvidia"));
    world
        .vkpick(&["ps"])
        .printed(&["Laptop GPU (01:00.0) is asleep"]);
    assert_eq!(card(&world)["power"], "suspended");

    world.power_state(1, "active");
    let (game, other) = (
        Held::start(&world, &["SteamAppId=7"], takes(0)),
        Held::start(&world, &[], takes(0)),
    );
    let holders = card(&world)["pids"].as_array().unwrap().clone();
    assert!(holders.contains(&json!(game.pid)) && !holders.contains(&json!(other.pid)));
    world
        .vkpick(&["ps"])
        .printed(&["is awake, and open in", &format!("headless ({})", game.pid)]);

    world.vkpick(&["use", "--reset", "--all"]).ok();
    assert_eq!(
        (world.choices(), mapped(&world, &[])),
        (String::new(), "intel lvp nvidia".to_owned())
    );
}

#[test]
fn a_program_without_vulkan_holds_a_card_by_its_device_file() {
    if !has_namespaces() {
        return;
    }
    let mut world = World::everyday_laptop();
    world
        .replace("/dev")
        .write("root/dev/dri/renderD129", "")
        .write("root/dev/nvidia0", "");
    world.link("../../0000:01:00.0", "root/sys/class/drm/renderD129/device");
    for node in ["/dev/dri/renderD129", "/dev/nvidia0"] {
        let script = format!(r#"exec 3<{node}; echo "{{\"holding\": $$}}"; exec cat"#);
        let held = Held::spawn(world.command("sh").args(["-c", &script]));
        assert!(
            card(&world)["pids"]
                .as_array()
                .unwrap()
                .contains(&json!(held.pid)),
            "{node}"
        );
    }
}

#[test]
fn ps_finds_a_program_by_its_name() {
    let world = World::with(Stack::System, LAPTOP);
    let program = world.vacate("Rare Name");
    std::fs::copy(headless(), &program).unwrap();
    let held = Held::spawn(world.command(program).arg(job_of(takes(0))));
    world
        .vkpick(&["ps", "rare n"])
        .ok()
        .printed(&[&format!("Process {}", held.pid)]);
    world
        .vkpick(&["ps", "no such name"])
        .said_once(&["no program", "--all"]);
}

#[test]
fn a_choice_says_why_the_cards_driver_must_load() {
    if !has_namespaces() {
        return;
    }
    let world = World::everyday_laptop();
    world.vkpick(&["use", "nvidia", "--engine", "DXVK"]).ok();
    world
        .vkpick(&["use", "intel", "--skip-drivers"])
        .printed(&["the driver of NVIDIA", "still loads"]);
}

#[test]
fn ps_says_why_the_card_is_awake() {
    if !has_namespaces() {
        return;
    }
    const CARD: &str = "root/sys/bus/pci/devices/0000:01:00.0";
    let world = World::everyday_laptop();
    let says = |words: &str| {
        world
            .vkpick(&["ps"])
            .printed(&[&format!("(01:00.0) is {words}")])
    };
    world.write(&format!("{CARD}/power/control"), "on\n");
    says("awake, because its power/control is \"on\"");
    world.power_state(1, "active").connector(1, "enabled");
    says("awake, because it drives a screen");
    world.power_state(1, "suspended").connector(1, "disabled");
    for (state, words) in [
        ("D3cold", "asleep\n"),
        ("D3hot", "asleep, in power state D3hot"),
        ("D0", "awake, because"),
    ] {
        world.write(&format!("{CARD}/power_state"), state);
        says(words);
    }

    world.power_state(1, "active");
    let script = r#"mount -n -t tmpfs none /proc/driver; mkdir -p "$1"; echo "$2" >"$1/power"; exec "$0" ps"#;
    for (status, is_the_cause) in [
        ("Disabled by default", true),
        ("Enabled (fine-grained)", false),
    ] {
        let line = format!("Runtime D3 status:          {status}");
        let ps = world.mounting(
            script,
            &[VKPICK, "/proc/driver/nvidia/gpus/0000:01:00.0", &line],
        );
        assert_eq!(ps.ok().stdout.contains(status), is_the_cause);
    }

    let _held = [(); 5].map(|()| Held::start(&world, &[], takes(0)));
    let ps = world.vkpick(&["ps"]).stdout;
    let line = ps.lines().next().unwrap();
    assert!(
        line.matches("headless").count() <= 3 && line.ends_with(" more"),
        "{line}"
    );
}

//! The inventory of drivers outlasts reboots, and a card that comes and goes.

use std::fs;

use crate::world::skipping::{ALL, EVERYWHERE, installed_laptops, mapped};
use crate::world::*;

const IRIS: [&str; 3] = ["030000", "8086", "9a49"];
const RTX: [&str; 3] = ["030000", "10de", "2520"];

fn on_bus(bus: u8, file: &str) -> String {
    format!("root/sys/bus/pci/devices/0000:{bus:02x}:00.0/{file}")
}

/// Laptops whose two GPUs are on the bus.
fn laptops() -> Vec<World> {
    let mut worlds = Vec::new();
    if has_namespaces() {
        worlds.extend(installed_laptops());
    }
    for world in &mut worlds {
        world.replace("/sys").pci_device(0, IRIS).pci_device(1, RTX);
        world.policy(EVERYWHERE);
    }
    worlds
}

#[test]
fn the_boot_flag_may_move() {
    for world in laptops() {
        world
            .write(&on_bus(1, "boot_vga"), "1\n")
            .vkpick(&["list"])
            .ok();
        assert_eq!(mapped(&world, &["DRI_PRIME=0"]), "intel nvidia");
        world
            .write(&on_bus(1, "boot_vga"), "0\n")
            .write(&on_bus(0, "boot_vga"), "1\n");
        assert_eq!(mapped(&world, &["DRI_PRIME=1"]), "intel nvidia");
        assert_eq!(mapped(&world, &[]), "intel");
    }
}

/// Gives each GPU's nodes a number, as the kernel does at a boot. No driver's file changes.
fn number_nodes(world: &World, cards: [u8; 2]) {
    for (bus, name, model) in [(0, "intel", "iris"), (1, "nvidia", "rtx3060")] {
        let card = cards[usize::from(bus)];
        let _ = fs::remove_dir_all(world.path(&on_bus(bus, "drm")));
        for node in [format!("card{card}"), format!("renderD{}", 128 + card)] {
            world.write(&on_bus(bus, &format!("drm/{node}/dev")), "");
        }
        let fixture = format!("device = [{{ model = '{model}', bus = {bus}, card = {card} }}]");
        world.write(&format!("drivers/lib{name}.so.toml"), fixture);
    }
}

#[test]
fn the_cards_may_swap_their_numbers() {
    for world in laptops() {
        number_nodes(&world, [0, 1]);
        world.vkpick(&["list"]).ok();
        let by_node = ["VKPICK_ONLY=/dev/dri/renderD128"];
        assert_eq!(mapped(&world, &by_node), "intel");
        number_nodes(&world, [1, 0]);
        assert_eq!(mapped(&world, &[]), "intel");
        assert_eq!(mapped(&world, &by_node), "nvidia");
    }
}

#[test]
fn the_command_finds_that_no_gpu_lacks_a_device() {
    for world in laptops() {
        world.vkpick(&["list"]).ok();
        world.bind(1, "nvidia");
        // The first program refreshes the inventory, but cannot tell that.
        assert_eq!(mapped(&world, &[]), ALL);
        assert_eq!(mapped(&world, &[]), "amd intel");
        world.vkpick(&["list"]).ok();
        assert_eq!(mapped(&world, &[]), "intel");
    }
}

fn plug_card(world: &World, is_in: bool) {
    let mut gpus = Vec::new();
    if is_in {
        world.pci_device(1, RTX);
        gpus.push("rtx3060@1");
    } else {
        fs::remove_dir_all(world.path(&on_bus(1, ""))).unwrap();
    }
    world.write(
        "drivers/libnvidia.so.toml",
        format!("device = {}", fixture_list(&gpus)),
    );
}

#[test]
fn an_external_card_may_come_and_go() {
    for world in laptops() {
        world.policy("skip_drivers = true");
        for is_in in [false, true] {
            plug_card(&world, is_in);
            world.vkpick(&["list"]).ok();
        }
        for (is_in, drivers) in [(false, "intel"), (true, "intel nvidia"), (false, "intel")] {
            plug_card(&world, is_in);
            assert_eq!(mapped(&world, &[]), drivers);
        }
    }
}

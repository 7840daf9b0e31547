//! `run` and `env` take their GPU from the inventory.

use std::fs::File;
use std::time::SystemTime;

use crate::world::machines::cuda_name;
use crate::world::skipping::{cache_file, laptops};
use crate::world::*;

/// What a command prints, and whether it or a child of it has loaded any driver.
fn traced(world: &World, arguments: &[&str]) -> (String, bool) {
    let _ = std::fs::remove_dir_all(world.path("traces"));
    let output = format!(
        "LD_DEBUG_OUTPUT={}",
        world.write("traces/of", "").text_path("traces/of")
    );
    let outcome = world.vkpick_with(&["LD_DEBUG=files", &output], arguments);
    let mut traces = world.files("traces").into_iter();
    let has_loaded = traces.any(|file| {
        world
            .read(&format!("traces/{file}"))
            .contains("/drivers/lib")
    });
    (outcome.stdout, has_loaded)
}

#[test]
fn they_load_no_driver_while_it_is_fresh_and_make_it_when_it_is_not() {
    for world in laptops() {
        world.vkpick(&["install"]).ok();
        world.vkpick(&["use", "intel"]).ok();
        for command in [
            &["run", "--", "true"][..],
            &["run", "--use", "intel", "--", "true"],
            &["run", "--use", "1", "--skip-drivers", "--", "true"],
            &["run", "--use", "amd", "--", "true"],
            &["run", "--deny", "sofware", "--", "true"],
            &["env", "nvidia"],
        ] {
            let _ = std::fs::remove_dir_all(world.path("home/.cache"));
            let (printed, has_loaded) = traced(&world, command);
            assert!(has_loaded, "{command:?}");
            assert_eq!(traced(&world, command), (printed, false), "{command:?}");
        }
        assert!(traced(&world, &["run", "--check", "--use", "intel", "--", "true"]).1);
    }
}

#[test]
fn a_card_may_be_another_after_a_reboot() {
    for world in laptops() {
        world.vkpick(&["list"]).ok();
        let inventory = File::open(world.path(&cache_file(&world))).unwrap();
        inventory.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        world.write(
            "drivers/libnvidia.so.toml",
            "device = [{ model = 'rtx3060', bus = 1, uuid = 0xa7 }]",
        );
        assert!(!traced(&world, &["env", "intel"]).1);
        for has_to_ask in [true, false] {
            let (printed, has_loaded) = traced(&world, &["env", "nvidia"]);
            assert!(
                printed.contains(&cuda_name(7)) && has_loaded == has_to_ask,
                "{printed}"
            );
        }
    }
}

#[test]
fn two_jobs_on_one_node_do_not_get_each_others_card() {
    for mut world in laptops().filter(|_| has_namespaces()) {
        world.replace("/sys").replace("/dev");
        for bus in [1, 2] {
            world.pci_device(bus, ["030200", "10de", "20b0"]);
        }
        for bus in [1, 2, 1] {
            let _ = std::fs::remove_dir_all(world.path("root/dev"));
            world.write(&format!("root/dev/nvidia{bus}"), "");
            let card = format!("device = [{{ model = 'a100', bus = {bus} }}]");
            world.write("drivers/libnvidia.so.toml", card);
            world.vkpick(&["env", "nvidia"]).printed(&[&cuda_name(bus)]);
        }
    }
}

#[test]
fn an_inventory_that_a_launchers_variable_has_cut_short_misleads_no_launch() {
    for mut world in laptops().filter(|_| has_namespaces()) {
        world
            .replace("/sys")
            .pci_device(1, ["030200", "10de", "2520"]);
        world.driver(
            "nvidia",
            "egl_vendor = 'nvidia'\ndevice = [{ model = 'rtx3060', bus = 1 }]",
        );
        for variable in [
            "VK_LOADER_DRIVERS_SELECT=*intel*",
            "__EGL_VENDOR_LIBRARY_FILENAMES=/50_mesa.json",
        ] {
            world.vkpick_with(&[variable], &["list"]).ok();
            assert_eq!(
                world.launch(&[], &["--use", "0"], json!({})).devices(),
                ["rtx3060@1"]
            );
        }
    }
}

#[test]
fn a_position_in_the_systems_order_is_that_of_list() {
    for world in worlds(DESKTOP) {
        let listed = world.policy("order = 'keep'").sees(&[]);
        for (position, gpu) in listed.iter().enumerate() {
            let launched = world.launch(&[], &["--use", &position.to_string()], json!({}));
            assert_eq!(launched.devices(), [&**gpu]);
        }
    }
}

#[test]
fn egl_is_left_to_mesa_where_nvidias_driver_is_skipped() {
    const VENDORS: &str = "__EGL_VENDOR_LIBRARY_FILENAMES";
    for mut world in laptops().filter(|_| has_namespaces()) {
        world
            .write("egl/10_nvidia.json", "")
            .write("egl/50_mesa.json", "");
        let (directory, mesas) = (world.text_path("egl"), world.text_path("egl/50_mesa.json"));
        world
            .set("__EGL_VENDOR_LIBRARY_DIRS", &directory)
            .screen_on(0);
        let vendors = |variable: &str, flags: &[&str]| {
            let command = [&["run"], flags, &["--", "printenv", VENDORS]].concat();
            world
                .vkpick_with(&[variable], &command)
                .stdout
                .trim()
                .to_owned()
        };
        let skipping = ["--only", "intel", "--skip-drivers"];
        assert_eq!(vendors(NO_VARIABLE, &skipping), mesas);
        assert_eq!(
            vendors(NO_VARIABLE, &["--use", "intel", "--skip-drivers"]),
            mesas
        );
        assert_eq!(
            vendors(&format!("{VENDORS}=/own.json"), &skipping),
            "/own.json"
        );
        assert_eq!(vendors(NO_VARIABLE, &["--use", "intel"]), "");
        assert_eq!(vendors(NO_VARIABLE, &["--skip-drivers"]), "");
        // OpenGL needs NVIDIA's library in these.
        assert_eq!(vendors("__NV_PRIME_RENDER_OFFLOAD=1", &skipping), "");
        world.connector(0, "disabled").connector(1, "enabled");
        assert_eq!(vendors(NO_VARIABLE, &skipping), "");
    }
}

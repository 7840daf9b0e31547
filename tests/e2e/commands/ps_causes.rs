//! The causes that `vkpick ps` gives for a missing record, on the release build. Those that come of what a
//! program does to its own process are in `record`.

use crate::world::release::*;
use crate::world::running::*;
use crate::world::*;

#[test]
fn a_variable_or_key_that_turns_the_record_off_is_named() {
    for world in released_worlds(LAPTOP) {
        for (variable, cause) in [
            (
                "VKPICK_DISABLE=1",
                "not under vkpick: VKPICK_DISABLE is set",
            ),
            (
                "VK_LOADER_LAYERS_DISABLE=~implicit~",
                "VK_LOADER_LAYERS_DISABLE=~implicit~ probably",
            ),
            ("VKPICK_RECORD=0", "(VKPICK_RECORD)"),
        ] {
            Held::start(&world, &[variable], takes(0)).has_no_record(&world, &[cause]);
        }
        let program = Held::start(world.policy("record = false"), &[], takes(0));
        program.has_no_record(&world, &["probably", "record = false", "policy.toml:1"]);
        assert!(program.records().is_empty());
    }
}

#[test]
fn an_install_that_is_missing_late_or_opt_in_is_named() {
    for world in stacks().map(World::released) {
        let early = Held::start(world.gpus(LAPTOP), &[], takes(0));
        early.has_no_record(&world, &["not under vkpick", "probably", "not installed"]);

        // The kernel gives a process's start only in hundredths of a second.
        std::thread::sleep(std::time::Duration::from_millis(50));
        world.vkpick(&["install"]).ok();
        early.has_no_record(&world, &["probably started before the install"]);

        world.vkpick(&["install", "--opt-in"]).ok();
        Held::start(&world, &[], takes(0)).has_no_record(&world, &["opt-in", "VKPICK_ENABLE=1"]);
        let enabled = Held::start(&world, &["VKPICK_ENABLE=1"], takes(0));
        assert_eq!(enabled.row(&world)[0], rtx_cell());
    }
}

#[test]
fn a_sandbox_without_the_layer_is_named() {
    for world in released_worlds(LAPTOP).filter(|_| has_namespaces()) {
        let script = "mount -n -t tmpfs none \"$HOME\"; exec \"$@\"";
        let mut command = world.command("unshare");
        command.args([unshare_flag(), "sh", "-ec", script, "sh"]);
        let program = Held::spawn(command.arg(headless()).arg(job_of(takes(0))));
        program.has_no_record(&world, &["probably in a sandbox without the layer"]);
    }
}

#[test]
fn a_flatpak_without_the_layer_is_named() {
    for world in stacks().map(World::released).filter(|_| has_namespaces()) {
        let mut command = world.gpus(LAPTOP).sandbox("touch .flatpak-info", "-Urm");
        command.env("FLATPAK_ID", "org.example.App");
        let program = Held::spawn(command.arg(headless()).arg(job_of(takes(0))));
        program.has_no_record(&world, &["vkpick install --flatpak org.example.App"]);
    }
}

#[test]
fn a_program_that_has_not_started_vulkan_or_has_none_is_named() {
    for world in released_worlds(LAPTOP) {
        Held::start(&world, &[], json!([])).has_no_record(&world, &["not started Vulkan yet"]);
        let shell = Held::spawn(world.command("sh").args(["-c", HOLD_IN_SHELL]));
        shell.details(&world).printed(&["it has no Vulkan loader"]);
    }
}

#[test]
fn a_32_bit_program_is_told_only_of_a_layer_that_is_missing() {
    for world in released_worlds(LAPTOP) {
        build_for_i386("-static", &world.path("game"));
        world.write("home/libvulkan.so.1", "a stand-in");
        let program = Held::spawn(&mut world.command(world.path("game")));
        assert!(!program.row(&world)[1].contains("32-bit"));
        world.vacate("home/.local/share/vkpick/lib32/libvkpick.so");
        program.has_no_record(&world, &["lib32/libvkpick.so cannot be read"]);
        world.run(&[], VKPICK, &["install"]).ok();
        program.has_no_record(&world, &["no 32-bit layer is installed"]);
    }
}

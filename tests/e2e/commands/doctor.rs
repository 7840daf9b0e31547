//! `vkpick doctor`, on a healthy machine and on one with each problem.

use std::os::unix::fs::PermissionsExt;

use crate::world::doctor::*;
use crate::world::*;

#[test]
fn a_healthy_machine_has_no_finding() {
    check(&[], |_| {}, &[]);
    check(
        &[
            "NVIDIA_DRIVER_CAPABILITIES=compute,graphics",
            "VKPICK_LOG=info",
        ],
        |world| drop(world.vkpick(&["use", "intel"]).ok()),
        &[],
    );
}

#[test]
fn no_loader() {
    let remove = |world: &mut World| {
        world.write("lib/libvulkan.so.1", "");
    };
    check(&[], remove, &[&["problem no_loader", "libvulkan.so.1"]]);
}

#[test]
fn a_manifest_whose_library_is_missing() {
    for library in ["/gone/libvulkan_gone.so", "libvulkan_gone.so"] {
        check(
            &[],
            |world| _ = world.driver_manifest("gone", library),
            &[&[
                "problem broken_driver",
                "gone.json",
                "libvulkan_gone.so",
                "No such file",
            ]],
        );
    }
}

#[test]
fn no_permission_on_a_render_node() {
    for world in healthy() {
        std::fs::set_permissions(
            world.path("root/dev/dri/renderD128"),
            PermissionsExt::from_mode(0o400),
        )
        .unwrap();
        let outcome = world.run(
            &[],
            "setpriv",
            &[
                "--bounding-set=-all",
                "--inh-caps=-all",
                VKPICK,
                "doctor",
                "--json",
            ],
        );
        assert_findings(
            outcome,
            &[&["problem no_permission", "/dev/dri/renderD128", "usermod"]],
        );
    }
}

#[test]
fn an_nvidia_container_without_graphics() {
    let expected: &[&str] = &[
        "problem no_graphics_capability",
        "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics",
    ];
    check(
        &["NVIDIA_DRIVER_CAPABILITIES=compute,utility"],
        |world| _ = world.write("root/dev/nvidiactl", "").gpus(&["iris@0"]),
        &[expected],
    );
    let by_default = |world: &mut World| {
        world
            .replace("/run")
            .write("root/run/.containerenv", "")
            .write("root/dev/nvidiactl", "")
            .gpus(&["iris@0"]);
    };
    check(&[], by_default, &[expected]);
}

#[test]
fn duplicate_manifests() {
    check(
        &[],
        |world| _ = world.driver_manifest("again", world.path("drivers/libsim.so")),
        &[&["problem duplicate_manifest", "again.json", "sim.json"]],
    );
}

#[test]
fn only_software_devices_or_none() {
    let without_gpus = |world: &mut World| {
        std::fs::remove_dir_all(world.gpus(&["llvmpipe"]).path("root/sys/bus")).unwrap()
    };
    check(&[], without_gpus, &[&["problem no_device", "llvmpipe"]]);
    let without_drivers = |world: &mut World| {
        without_gpus(world);
        world.vacate(&format!("{DRIVERS}/sim.json"));
    };
    check(&[], without_drivers, &[&["problem no_device"]]);
}

#[test]
fn our_layer_absent_stale_or_disabled() {
    check(
        &[],
        |world| drop(world.vkpick(&["uninstall"])),
        &[&["problem not_installed", "vkpick install"]],
    );
    check(
        &[],
        |world| drop(world.vacate(INSTALLED_LAYER)),
        &[&["problem stale_install", "cannot be read"]],
    );
    check(
        &[],
        |world| _ = world.write(INSTALLED_LAYER, "junk"),
        &[&["problem stale_install", "damaged"]],
    );
    // As a distribution's own build, or a library that it stripped again.
    check(&[], |world| world.link(&*DEBUG_LAYER, INSTALLED_LAYER), &[]);
    let make_older = |world: &mut World| {
        let manifest = "home/.local/share/vulkan/implicit_layer.d/VkLayer_vkpick_64.json";
        world.write(
            manifest,
            world
                .read(manifest)
                .replace(env!("CARGO_PKG_VERSION"), "0.0.9"),
        );
    };
    check(
        &[],
        make_older,
        &[&["problem stale_install", "version 0.0.9", "vkpick install"]],
    );
    check(
        &["VKPICK_DISABLE=0"],
        |_| {},
        &[&["note disabled", "VKPICK_DISABLE"]],
    );
    check(
        &["VK_LOADER_LAYERS_DISABLE=*vkpick*"],
        |_| {},
        &[&["note disabled", "VK_LOADER_LAYERS_DISABLE"]],
    );
    let opt_in = |world: &mut World| drop(world.vkpick(&["install", "--opt-in"]));
    check(&[], opt_in, &[&["note opt_in", "VKPICK_ENABLE=1"]]);
    check(&["VKPICK_ENABLE=1"], opt_in, &[]);
}

#[test]
fn our_layer_below_mesas() {
    check(
        &[],
        |world| _ = world.mesa(Mesa::Above),
        &[&["problem below_mesa", "NODEVICE_SELECT=1"]],
    );
    check(
        &["NODEVICE_SELECT=1"],
        |world| _ = world.mesa(Mesa::Above),
        &[],
    );
    for world in healthy() {
        // An older loader leaves a named layer in its place.
        let moved: &[&[&str]] = &[&["problem below_mesa", "VK_INSTANCE_LAYERS"]];
        let outcome = world.run(
            &["VK_INSTANCE_LAYERS=VK_LAYER_VKPICK_select"],
            VKPICK,
            DOCTOR,
        );
        assert_findings(
            outcome,
            if world.stack == Stack::New {
                moved
            } else {
                &[]
            },
        );
    }
}

#[test]
fn drivers_for_32_bit_programs_without_our_32_bit_layer() {
    let add = |world: &mut World| {
        world.driver_for_32_bits();
    };
    check(&[], add, &[&["note bitness", ".deb"]]);
}

#[test]
fn overrides_of_the_policy() {
    for variable in [
        "DRI_PRIME=pci-0000_00_00_0",
        "MESA_VK_DEVICE_SELECT=8086:46a6",
        "VKPICK_LIMIT=1",
        "VK_LOADER_DRIVERS_DISABLE=other.json",
    ] {
        check(
            &[variable],
            |_| {},
            &[&["note override", variable, "unset"]],
        );
    }
}

#[test]
fn policy_errors_and_stale_rules() {
    check(
        &[],
        |world| _ = world.policy("\nlimt = 1"),
        &[&[
            "problem policy_error",
            "policy.toml:2",
            "did you mean `limit`",
            "vkpick check",
        ]],
    );
    check(
        &[],
        |world| _ = world.policy("prefer = ['AMD VANGOGH']\nlimit = 1"),
        &[&["note ineffective_rule", "AMD VANGOGH"]],
    );
    check(
        &[],
        |world| _ = world.policy("deny = '*'"),
        &[&["problem all_hidden"]],
    );
}

#[test]
fn a_driver_that_crashes_is_named() {
    for world in healthy() {
        world.driver("broken", "crash = true\ndevice = [{ model = 'mali' }]");
        assert_findings(
            world.vkpick(DOCTOR),
            &[&[
                "problem broken_driver",
                "broken.json crashed",
                "VK_LOADER_DRIVERS_DISABLE=broken.json",
            ]],
        );
        world
            .vkpick(&["list"])
            .said_once(&["crashed", "vkpick doctor"]);
    }
}

#[test]
fn a_gpu_in_mig_mode() {
    check(
        &["CUDA_VISIBLE_DEVICES=MIG-a1a1"],
        |world| _ = world.gpus(&["iris@0"]),
        &[&["problem mig", "whole GPU"]],
    );
}

fn amds_layer(world: &World) -> Value {
    world.other_layer(
        "VK_LAYER_AMD_switchable_graphics_64",
        "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1",
    )
}

#[test]
fn a_manifest_that_holds_both_a_driver_and_a_layer() {
    let add_amds_file = |world: &mut World| {
        let driver = format!("{DRIVERS}/sim.json");
        let mut both: Value = serde_json::from_str(&world.read(&driver)).unwrap();
        both["layer"] = amds_layer(world)["layer"].take();
        world.write(&driver, both.to_string());
        world.write(&format!("{UPPER_LAYERS}/amd.json"), both.to_string());
    };
    check(&[], add_amds_file, &[]);
}

#[test]
fn for_people_notes_come_before_problems() {
    for world in healthy() {
        world.vkpick(&["uninstall"]).ok();
        let text = world.run(&["VKPICK_LIMIT=1"], VKPICK, &["doctor"]).stdout;
        let ending = "
note: VKPICK_LIMIT=1 may overrule the policy's files
      unset VKPICK_LIMIT, unless you mean it

problem: the vkpick layer is not installed
    fix: run `vkpick install`, or start programs with `vkpick run`
";
        assert!(text.ends_with(ending), "{text}");
    }
}

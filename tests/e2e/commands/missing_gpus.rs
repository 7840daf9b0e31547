//! The real cause of a GPU that is on the bus, but has no Vulkan device.

use std::os::unix::fs::PermissionsExt;

use crate::world::doctor::*;
use crate::world::skipping::driver;
use crate::world::*;

const CARD: &str = "root/sys/bus/pci/devices/0000:04:00.0";

fn add_radeon(world: &mut World) {
    world
        .pci_device(4, ["030000", "1002", "744c"])
        .bind(4, "amdgpu");
}

/// The laptop's two GPUs, each with a driver of its own.
fn split_drivers(world: &mut World) {
    world.gpus(&["llvmpipe"]);
    driver(world, "intel_icd", &["iris@0"]);
    driver(world, "nvidia_icd", &["rtx3060@1"]);
}

/// A library that needs another, which does not exist.
fn library_that_needs(world: &World, path: &str, missing: &str) {
    let (stub, library) = (world.vacate("stub.so"), world.vacate(path));
    let mut compile = std::process::Command::new("sh");
    let script =
        "cc -shared -x c /dev/null -Wl,-soname,$2 -o $0 && cc -shared -Wl,--no-as-needed $0 -o $1";
    succeed(
        compile
            .args(["-c", script])
            .arg(stub)
            .arg(library)
            .arg(missing),
    );
}

#[test]
fn no_manifest_names_the_package_of_this_system_only() {
    for (release, fix) in [
        ("ID=debian", "install mesa-vulkan-drivers"),
        (
            "ID=rocky\nID_LIKE=\"rhel fedora\"",
            "install mesa-vulkan-drivers",
        ),
        ("ID=manjaro\nID_LIKE=arch", "install vulkan-radeon"),
        (
            "ID=opensuse-tumbleweed\nID_LIKE=\"opensuse suse\"",
            "install libvulkan_radeon",
        ),
        (
            "ID=void",
            "your system's package that holds libvulkan_radeon.so",
        ),
    ] {
        let change = |world: &mut World| {
            add_radeon(world);
            world.distribution(release);
        };
        check(
            &[],
            change,
            &[&["problem no_driver", "amd GPU at 0000:04:00.0", fix]],
        );
    }
}

#[test]
fn a_card_for_a_virtual_machine_is_not_missing() {
    for placeholder in ["vfio-pci", "pci-stub"] {
        let change = |world: &mut World| {
            add_radeon(world);
            world.bind(4, placeholder);
        };
        check(&[], change, &[]);
    }
}

#[test]
fn a_driver_that_is_too_old_is_named_by_doctor_and_mentioned_by_the_others() {
    for mut world in healthy() {
        add_radeon(&mut world);
        driver(&world, "radeon_icd", &[]);
        let expected = [
            "problem driver_gives_no_device",
            "radeon_icd.json",
            "too old",
            "amdgpu",
        ];
        assert_findings(world.vkpick(DOCTOR), &[&expected]);

        const LINE: &str = "the amd GPU at 0000:04:00.0 (1002:744c, kernel driver amdgpu) has no Vulkan device; `vkpick doctor` looks for the cause";
        for command in [&["list"][..], &["use", "intel"], &["use"]] {
            world.vkpick(command).printed(&[LINE]);
        }
        world
            .vkpick(&["run", "--use", "amd", "--", "true"])
            .said(&[LINE]);
        for flags in [["--only", "amd"], ["--use", "amd"]] {
            world
                .vkpick(&[&["run", "--check"], &flags[..], &["--", "true"]].concat())
                .said(&expected[1..]);
        }
    }
}

#[test]
fn a_variable_that_leaves_a_driver_out_is_the_one_cause() {
    for mut world in healthy() {
        split_drivers(&mut world);
        let manifests =
            ["nvidia_icd", "sim"].map(|name| world.text_path(&format!("{DRIVERS}/{name}.json")));
        let (old, new) = ["VK_ICD_FILENAMES", "VK_DRIVER_FILES"]
            .map(|name| format!("{name}={}", manifests.join(":")))
            .into();
        for variables in [
            &[&*old][..],
            &[&old, &new],
            &["VK_LOADER_DRIVERS_SELECT=*nvidia*"],
            &["VK_LOADER_DRIVERS_DISABLE=intel*"],
        ] {
            let expected = [&["note driver_left_out", "intel GPU"], variables].concat();
            assert_findings(world.run(variables, VKPICK, DOCTOR), &[&expected]);
        }
        let none = world.run(&["VK_LOADER_DRIVERS_SELECT=none"], VKPICK, DOCTOR);
        assert_findings(
            none,
            &[&["problem driver_left_out", "intel GPU", "nvidia GPU"]],
        );
    }
}

#[test]
fn a_variable_that_is_not_the_cause_is_not_blamed() {
    const EGL: &str = "__EGL_VENDOR_LIBRARY_FILENAMES=/egl/50_mesa.json";
    check(
        &[EGL],
        |world| _ = world.gpus(&["iris@0"]),
        &[&["problem no_driver", "nvidia GPU"]],
    );
}

#[test]
fn a_layer_that_leaves_a_gpu_out() {
    let add_layer = |world: &mut World| {
        let manifest = world.other_layer("VK_LAYER_VENDOR_filter", "NO_FILTER");
        world.write(&format!("{LOWER_LAYERS}/filter.json"), manifest.to_string());
    };
    check(
        &["TEST_LAYER_FAULT=hide-all"],
        add_layer,
        &[&[
            "problem other_layer",
            "VK_LAYER_VENDOR_filter",
            "NO_FILTER=1",
        ]],
    );
}

#[test]
fn a_library_that_the_driver_links() {
    let change = |world: &mut World| {
        add_radeon(world);
        world.distribution("ID=arch");
        library_that_needs(world, "drivers/libvulkan_radeon.so", "libgone.so.1");
        world.driver_manifest("radeon_icd", world.path("drivers/libvulkan_radeon.so"));
    };
    check(
        &[],
        change,
        &[&["problem missing_library", "amd GPU", "holds libgone.so.1"]],
    );
}

#[test]
fn the_egl_library_that_nvidias_driver_opens_later() {
    let change = |world: &mut World| {
        split_drivers(world);
        driver(world, "nvidia_icd", &[]);
        world.distribution("ID=ubuntu\nID_LIKE=debian");
        world.write("lib/libEGL.so.1", "");
    };
    check(
        &[],
        change,
        &[&[
            "problem missing_library",
            "nvidia GPU",
            "libEGL.so.1",
            "install libegl1",
        ]],
    );
}

#[test]
fn no_permission_is_reported_once() {
    for mut world in healthy() {
        add_radeon(&mut world);
        driver(&world, "radeon_icd", &[]);
        world
            .write(&format!("{CARD}/drm/renderD129/dev"), "")
            .write("root/dev/dri/renderD129", "");
        std::fs::set_permissions(
            world.path("root/dev/dri/renderD129"),
            PermissionsExt::from_mode(0o400),
        )
        .unwrap();
        let unprivileged = [
            "--bounding-set=-all",
            "--inh-caps=-all",
            VKPICK,
            "doctor",
            "--json",
        ];
        let outcome = world.run(&[], "setpriv", &unprivileged);
        assert_findings(
            outcome,
            &[&["problem no_permission", "amd GPU", "renderD129"]],
        );
    }
}

#[test]
fn the_other_cards_of_a_node_are_a_note_in_a_container() {
    let change = |world: &mut World| {
        split_drivers(world);
        world.pci_device(4, ["030200", "10de", "2520"]);
        world.write("lib/libEGL.so.1", c_library("layer.c", &[]));
        world.replace("/run").write("root/run/.containerenv", "");
    };
    check(&[], change, &[&["note not_passed_in", "0000:04:00.0"]]);
}

#[test]
fn a_driver_that_cannot_load_is_not_said_to_load() {
    for world in healthy() {
        world.driver_manifest("gone", "libvulkan_gone.so");
        let text = world.vkpick(&["doctor"]).stdout;
        assert!(
            text.contains("gone.json") && !text.contains("loads"),
            "{text}"
        );
    }
}

//! `vkpick doctor`, on a healthy machine and on one with each fault.

use std::os::unix::fs::PermissionsExt;

use crate::world::*;

/// A laptop with the layer installed, in which the doctor sees nothing of the real machine.
fn healthy() -> impl Iterator<Item = World> {
    worlds(&["iris@0", "rtx3060@1", "llvmpipe"])
        .filter(|_| has_namespaces())
        .map(|mut world| {
            world
                .replace("/etc")
                .replace("/sys")
                .replace("/dev")
                .write("root/dev/dri/renderD128", "");
            world.pci_device(0, ["030000", "8086", "46a6"]);
            world.pci_device(1, ["030200", "10de", "2520"]);
            world.pci_device(2, ["020000", "8086", "15f3"]);
            world.pci_device(3, ["030000", "1a03", "2000"]);
            world
        })
}

/// Each item of `expected` is the parts of one finding, with its fix. A note's first part is `NOTE`.
#[track_caller]
fn assert_findings(outcome: Outcome, expected: &[&[&str]]) {
    let findings: Vec<&str> = outcome
        .stdout
        .split("\n\n")
        .filter(|it| it.trim_start().starts_with(NOTE) || it.trim_start().starts_with("problem: "))
        .collect();
    let has_fault = expected.iter().any(|parts| parts[0] != NOTE);
    assert_eq!(
        (findings.len(), outcome.code),
        (expected.len(), Some(has_fault.into())),
        "{}{}",
        outcome.stdout,
        outcome.stderr
    );
    for (finding, parts) in findings.iter().zip(expected) {
        assert!(
            finding.contains("fix: ") != (parts[0] == NOTE)
                && parts.iter().all(|part| finding.contains(part)),
            "wanted {parts:?} in {finding}"
        );
    }
}

#[track_caller]
fn check(variables: &[&str], fault: impl Fn(&mut World), expected: &[&[&str]]) {
    for mut world in healthy() {
        fault(&mut world);
        assert_findings(world.run(variables, VKPICK, &["doctor"]), expected);
    }
}

const NOTE: &str = "note: ";
const DIFFERS: &[&str] = &["differs from that of `vkpick list`"];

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
    check(
        &[],
        remove,
        &[&["loader cannot be loaded", "install libvulkan1"]],
    );
}

#[test]
fn a_gpu_without_a_vulkan_driver() {
    let add_card = |world: &mut World| _ = world.pci_device(4, ["030000", "1002", "744c"]);
    check(
        &[],
        add_card,
        &[&[
            "amd GPU at 0000:04:00.0",
            "mesa-vulkan-drivers",
            "kernel driver",
        ]],
    );
    let on_arch = |world: &mut World| {
        add_card(world);
        world
            .write("root/etc/os-release", "ID=manjaro\nID_LIKE=\"arch\"\n")
            .link("../amdgpu", "root/sys/bus/pci/devices/0000:04:00.0/driver");
    };
    check(&[], on_arch, &[&["install vulkan-radeon;"]]);
    let passed_through = |world: &mut World| {
        add_card(world);
        world.link(
            "../vfio-pci",
            "root/sys/bus/pci/devices/0000:04:00.0/driver",
        );
    };
    check(&[], passed_through, &[]);
}

#[test]
fn a_manifest_whose_library_is_missing() {
    for library in ["/gone/libvulkan_gone.so", "libvulkan_gone.so"] {
        check(
            &[],
            |world| _ = world.driver_manifest("gone", library),
            &[&["gone.json", "libvulkan_gone.so", "No such file"]],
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
            &["--bounding-set=-all", "--inh-caps=-all", VKPICK, "doctor"],
        );
        assert_findings(
            outcome,
            &[&["no permission to use /dev/dri/renderD128", "usermod"]],
        );
    }
}

#[test]
fn an_nvidia_container_without_graphics() {
    let expected: &[&str] = &[
        "lacks the graphics capability",
        "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics",
    ];
    check(
        &["NVIDIA_DRIVER_CAPABILITIES=compute,utility"],
        |world| _ = world.gpus(&["iris@0"]),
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
        &[&["again.json", "sim.json", "duplicate"]],
    );
}

#[test]
fn only_software_devices_or_none() {
    let without_gpus = |world: &mut World| {
        std::fs::remove_dir_all(world.gpus(&["llvmpipe"]).path("root/sys/bus")).unwrap()
    };
    check(&[], without_gpus, &[&["only software devices", "llvmpipe"]]);
    let without_drivers = |world: &mut World| {
        without_gpus(world);
        world.vacate(&format!("{DRIVERS}/sim.json"));
    };
    check(&[], without_drivers, &[&["Vulkan has no device"]]);
}

#[test]
fn our_layer_absent_stale_or_disabled() {
    check(
        &[],
        |world| drop(world.vkpick(&["uninstall"])),
        &[&["not installed", "vkpick install"], DIFFERS],
    );
    check(
        &[],
        |world| drop(world.vacate(INSTALLED_LAYER)),
        &[&["stale", "cannot be read"], DIFFERS],
    );
    check(
        &[],
        |world| _ = world.write(INSTALLED_LAYER, "junk"),
        &[&["stale", "damaged"], DIFFERS],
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
        &[&["stale", "version 0.0.9", "vkpick install"]],
    );
    check(
        &["VKPICK_DISABLE=0"],
        |_| {},
        &[&[NOTE, "disabled by VKPICK_DISABLE"]],
    );
    check(
        &["VK_LOADER_LAYERS_DISABLE=*vkpick*"],
        |_| {},
        &[&[NOTE, "disabled by VK_LOADER_LAYERS_DISABLE"]],
    );
    let opt_in = |world: &mut World| drop(world.vkpick(&["install", "--opt-in"]));
    check(&[], opt_in, &[&[NOTE, "opt-in", "VKPICK_ENABLE=1"]]);
    check(&["VKPICK_ENABLE=1"], opt_in, &[]);
}

#[test]
fn our_layer_below_mesas() {
    check(
        &[],
        |world| _ = world.mesa(Mesa::Above),
        &[&["below Mesa's", "NODEVICE_SELECT=1"]],
    );
    check(
        &["NODEVICE_SELECT=1"],
        |world| _ = world.mesa(Mesa::Above),
        &[],
    );
    check(
        &["VK_INSTANCE_LAYERS=VK_LAYER_VKPICK_select"],
        |_| {},
        &[&["VK_INSTANCE_LAYERS", "below Mesa's"]],
    );
}

#[test]
fn drivers_for_32_bit_programs_without_our_32_bit_layer() {
    let add = |world: &mut World| {
        world
            .write("drivers/lib32.so", b"\x7fELF\x01")
            .driver_manifest("narrow", world.path("drivers/lib32.so"));
    };
    check(
        &[],
        add,
        &[&[NOTE, "32-bit drivers but no 32-bit vkpick layer", ".deb"]],
    );
}

#[test]
fn overrides_of_the_policy() {
    for variable in [
        "DRI_PRIME=pci-0000_00_00_0",
        "MESA_VK_DEVICE_SELECT=8086:46a6",
        "VKPICK_LIMIT=1",
        "VK_LOADER_DRIVERS_DISABLE=other.json",
    ] {
        check(&[variable], |_| {}, &[&[NOTE, variable, "unset"]]);
    }
    let settings = |world: &mut World| {
        world.write(
            "home/.local/share/vulkan/loader_settings.d/vk_loader_settings.json",
            r#"{"file_format_version": "1.0.0", "settings": {}}"#,
        );
    };
    check(&[], settings, &[&[NOTE, "vk_loader_settings.json"]]);
}

#[test]
fn a_programs_own_variable_that_names_no_visible_device() {
    const SECOND: &str = "GGML_VK_VISIBLE_DEVICES=1";
    const CARD: &str = "DXVK_FILTER_DEVICE_NAME=NVIDIA";
    check(&[SECOND, CARD], |_| {}, &[]);
    check(
        &[SECOND],
        |world| drop(world.vkpick(&["use", "intel"]).ok()),
        &[&[NOTE, SECOND, "no Vulkan GPU at all", "0 = Intel"]],
    );
    check(
        &[SECOND, CARD],
        |world| drop(world.vkpick(&["use", "intel", "--engine", "DXVK"]).ok()),
        &[&[NOTE, CARD, "DXVK finds no GPU", "unset"]],
    );
}

#[test]
fn policy_errors_and_stale_rules() {
    check(
        &[],
        |world| _ = world.policy("\nlimt = 1"),
        &[&["policy.toml:2", "did you mean `limit`", "vkpick check"]],
    );
    check(
        &[],
        |world| _ = world.policy("prefer = ['AMD VANGOGH']\nlimit = 1"),
        &[&[NOTE, "AMD VANGOGH", "matches nothing"]],
    );
    check(
        &[],
        |world| _ = world.policy("deny = '*'"),
        &[&["every device is hidden"]],
    );
}

#[test]
fn a_driver_that_crashes_is_named() {
    for world in healthy() {
        world.driver("broken", "crash = true\ndevice = [{ model = 'mali' }]");
        assert_findings(
            world.vkpick(&["doctor"]),
            &[&[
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
fn a_deliberate_choice_of_drivers_is_no_fault() {
    for world in healthy() {
        let file = format!(
            "VK_DRIVER_FILES={}",
            world
                .gpus(&["iris@0"])
                .text_path(&format!("{DRIVERS}/sim.json"))
        );
        let expected: [&[&str]; 3] = [
            &[NOTE, "nvidia GPU"],
            &[NOTE, "decides which drivers"],
            &[NOTE, "ncnn"],
        ];
        assert_findings(world.run(&[&file], VKPICK, &["doctor"]), &expected);
    }
    check(&["__VK_LAYER_NV_optimus=NVIDIA_only"], |_| {}, &[]);
}

#[test]
fn a_gpu_in_mig_mode() {
    check(
        &["CUDA_VISIBLE_DEVICES=MIG-a1a1"],
        |world| _ = world.gpus(&["iris@0"]),
        &[&["MIG mode", "whole GPU"]],
    );
}

#[test]
fn amds_switchable_graphics_layer() {
    const SWITCH: &str = "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1=1";
    let put_in = |directory: &'static str| {
        move |world: &mut World| {
            let manifest = include_str!("../../../layer.json")
                .replace(LAYER, "VK_LAYER_AMD_switchable_graphics_64");
            world.write(&format!("{directory}/amd.json"), manifest);
        }
    };
    check(
        &[],
        put_in(UPPER_LAYERS),
        &[&["switchable_graphics_64", "last word", SWITCH]],
    );
    check(
        &[],
        put_in(LOWER_LAYERS),
        &[&[NOTE, "before vkpick sees them", SWITCH]],
    );
    check(&[SWITCH], put_in(UPPER_LAYERS), &[]);
}

#[test]
fn a_manifest_that_holds_both_a_driver_and_a_layer() {
    let add_amds_file = |world: &mut World| {
        let driver = format!("{DRIVERS}/sim.json");
        let mut both: Value = serde_json::from_str(&world.read(&driver)).unwrap();
        let layer: Value = serde_json::from_str(include_str!("../../../layer.json")).unwrap();
        both["layer"] = layer["layer"].clone();
        both["layer"]["name"] = json!("VK_LAYER_AMD_switchable_graphics_64");
        world.write(&driver, both.to_string());
        world.write(&format!("{UPPER_LAYERS}/amd.json"), both.to_string());
    };
    check(
        &[],
        add_amds_file,
        &[&["switchable_graphics_64", "last word"]],
    );
}

#[test]
fn an_egl_list_that_leaves_nvidia_out() {
    const ONLY_MESA: &str = "__EGL_VENDOR_LIBRARY_FILENAMES=/egl/50_mesa.json";
    let lose_card = |world: &mut World| _ = world.gpus(&["iris@0"]);
    check(&[ONLY_MESA], lose_card, &[&[ONLY_MESA, "unset"]]);
    check(&[ONLY_MESA], |_| {}, &[]);
    let both = format!("{ONLY_MESA}:/egl/10_nvidia.json");
    check(&[&both], lose_card, &[&["has no Vulkan driver"]]);
}

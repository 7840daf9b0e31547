//! Beside other layers, in both orders.

use std::path::PathBuf;

use crate::world::*;

/// Makes the layer in a manifest an implicit one, above or below ours, and runs a real shader through both.
fn check(path: PathBuf, package: &str) {
    for mut world in worlds(&["iris@0"]).filter(|_| has(&path)) {
        let mut layer: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let libraries = rig(&format!(
            "{package}/usr/lib/{}-linux-gnu",
            std::env::consts::ARCH
        ));
        let library = layer["layer"]["library_path"]
            .as_str()
            .unwrap()
            .replace("/usr/$LIB", libraries.to_str().unwrap());
        layer["layer"]["library_path"] = json!(library);
        layer["layer"]["disable_environment"] = json!({ "NEVER_SET": "1" });
        layer["layer"]
            .as_object_mut()
            .unwrap()
            .remove("enable_environment");
        world.set(
            "LD_LIBRARY_PATH",
            &format!("{}:{}", world.text_path("lib"), libraries.display()),
        );
        let job = json!({ "api": 3, "requests": [{}], "shader": world.lavapipe().shader() });

        let mut orders = Vec::new();
        for directory in [UPPER_LAYERS, LOWER_LAYERS] {
            let installed = format!("{directory}/other.json");
            let outcome = world.write(&installed, layer.to_string()).job(
                &[
                    "VKPICK_DENY=intel",
                    "VKPICK_LOG=info",
                    "VK_LOADER_DEBUG=layer",
                ],
                job.clone(),
            );
            assert!(outcome.devices().len() == 1 && outcome.devices()[0].starts_with("llvmpipe"));
            assert_eq!(
                outcome.report()["numbers"]["int8"],
                json!([101, 127, -128, 0])
            );
            outcome.said(&["enabled shaderInt8"]);
            let (_, chain) = outcome
                .stderr
                .split_once("vkCreateDevice layer callstack")
                .unwrap();
            orders.push(
                chain
                    .find(layer["layer"]["name"].as_str().unwrap())
                    .unwrap()
                    < chain.find(LAYER).unwrap(),
            );
            world.vacate(&installed);
        }
        assert_eq!(orders, [true, false]);
    }
}

#[test]
fn mesas_overlay() {
    check(
        "/usr/share/vulkan/explicit_layer.d/VkLayer_MESA_overlay.json".into(),
        "none",
    );
}

/// Above us it cannot see our additions, so it still reports what the program forgot.
#[test]
fn validation() {
    for world in worlds(&[]) {
        let mut layer: Value = serde_json::from_str(
            &world.read("share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json"),
        )
        .unwrap();
        layer["layer"]["disable_environment"] = json!({ "NEVER_SET": "1" });
        let job = json!({ "api": 3, "requests": [{}], "shader": world.lavapipe().shader() });
        for (directory, is_above) in [(UPPER_LAYERS, true), (LOWER_LAYERS, false)] {
            let installed = format!("{directory}/validation.json");
            let outcome = world
                .write(&installed, layer.to_string())
                .job(&[], job.clone());
            assert_eq!(
                outcome.report()["numbers"]["int8"],
                json!([101, 127, -128, 0])
            );
            assert_eq!(
                (
                    outcome.validation_errors().is_empty(),
                    outcome.stderr.contains("above the validation layer")
                ),
                (!is_above, !is_above)
            );
            world.vacate(&installed);
        }
    }
}

#[test]
fn mangohud() {
    check(
        rig("mangohud/usr/share/vulkan/implicit_layer.d/MangoHud.json"),
        "mangohud",
    );
}

#[test]
fn vkbasalt() {
    check(
        rig("vkbasalt/usr/share/vulkan/implicit_layer.d/vkBasalt.json"),
        "vkbasalt",
    );
}

/// As its package does it: one manifest for the driver and the layer, in both directories of /etc/vulkan.
fn install_amdvlk(world: &mut World) {
    world.driver(
        "amdvlk",
        &format!("device = {}", fixture_list(&["amdvlk6900@3"])),
    );
    let driver = format!("{DRIVERS}/amdvlk.json");
    let mut manifest: Value = serde_json::from_str(&world.read(&driver)).unwrap();
    world.vacate(&driver);
    world.write("libswitchable.so", c_library("layer.c", &[]));
    manifest["layer"] = json!({
        "name": "VK_LAYER_AMD_switchable_graphics_64", "type": "GLOBAL", "description": "",
        "library_path": world.path("libswitchable.so"), "api_version": "1.4.341", "implementation_version": "1",
        "disable_environment": { "DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1": "1" },
    });
    world.replace("/etc").set("TEST_LAYER_FAULT", "switchable");
    for directory in ["icd.d", "implicit_layer.d"] {
        world.write(
            &format!("root/etc/vulkan/{directory}/amd_icd64.json"),
            manifest.to_string(),
        );
    }
}

#[test]
fn beside_amdvlks_layer_the_card_comes_first_and_list_agrees() {
    for mut world in worlds(&["iris@0", "radv6900@3", "llvmpipe"]).filter(|_| has_namespaces()) {
        install_amdvlk(&mut world);
        // Mesa's layer might put the integrated GPU first by itself.
        world.mesa(Mesa::Absent);
        for policy in ["", "prefer = 'amd'", "prefer = 'amdvlk'"] {
            for (variable, driver) in [(NO_VARIABLE, "amdvlk"), ("AMD_VULKAN_ICD=RADV", "radv")] {
                let wanted = [format!("{driver}6900@3"), "iris@0".to_owned()];
                assert_eq!(world.sees(&[variable, "VKPICK_DISABLE=1"])[..2], wanted);
                assert_eq!(world.policy(policy).sees(&[variable]), wanted, "{policy}");
                assert_eq!(
                    world
                        .launch(&[variable], &[], json!({ "api": 3 }))
                        .devices(),
                    wanted
                );
                let listed = world.run(&[variable], VKPICK, &["list", "--json"]).stdout;
                let listed: Value = serde_json::from_str(&listed).unwrap();
                assert_eq!(listed["devices"][0]["driver"], driver);
            }
        }
        let asked_for = world.policy("prefer = 'radv'\nlimit = 1").sees(&[]);
        assert_eq!(asked_for, ["radv6900@3"]);
        let without_its_layer = world
            .policy("")
            .sees(&["DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1=1"]);
        assert_eq!(without_its_layer, ["radv6900@3", "iris@0"]);

        world.policy("skip_drivers = true").vkpick(&["list"]).ok();
        let skipping = world.job(&[], json!({ "api": 3, "query": "layers" }));
        assert_eq!(skipping.devices(), ["amdvlk6900@3", "iris@0"]);
    }
}

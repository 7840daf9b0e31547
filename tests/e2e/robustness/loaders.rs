//! The release build on every loader, old ones above all.

use crate::world::masks::{DISCRETE, GIB, Told};
use crate::world::release::*;
use crate::world::running::*;
use crate::world::*;

const HEEDS_ADDED_EXTENSIONS: [u32; 3] = [1, 2, 191];
const HAS_DRIVER_FILTERS: [u32; 3] = [1, 3, 234];
const TOO_OLD: &str = "Vulkan loader 1.2.191 or newer";
const PROPERTIES2: &str = "VK_KHR_get_physical_device_properties2";
/// Mesa's layer is above a user's install on the oldest loaders, which has a warning of its own.
const NO_MESA: &str = "NODEVICE_SELECT=1";

/// Programs of Vulkan 1.0, without and with the extension for newer queries, and of 1.1. Each makes a device.
fn programs() -> [Value; 4] {
    [
        json!({ "requests": [{}] }),
        json!({ "requests": [{}], "api": 0 }),
        json!({ "requests": [{}], "api": 0, "instance_extensions": [PROPERTIES2] }),
        json!({ "requests": [{}], "api": 1 }),
    ]
}

/// Whether the loader leaves the layer with only the queries of Vulkan 1.0 in this program.
fn is_limited(world: &World, job: &Value) -> bool {
    job["api"] != 1
        && job["instance_extensions"].is_null()
        && world.loader_is_before(HEEDS_ADDED_EXTENSIONS)
}

fn with(mut job: Value, field: &str, value: Value) -> Value {
    job[field] = value;
    job
}

fn without_our_layer(mut answers: Value) -> Value {
    let layers = answers["layers"].as_array_mut().unwrap();
    layers.retain(|layer| layer != LAYER);
    answers
}

#[test]
fn the_queries_without_an_instance_answer_as_without_vkpick() {
    for world in on_each_loader() {
        let stock = world.gpus(LAPTOP).lavapipe().queries(&[]);
        assert!(strings(&stock["layers"]).iter().any(|it| it == VALIDATION));
        let under_run = || {
            let outcome = world.launch(&[], &[], json!({ "all_queries": true }));
            assert_eq!(outcome.devices(), ["rtx3060@1", "iris@0"]);
            without_our_layer(outcome.report()["queries"].take())
        };
        assert_eq!(under_run(), stock);
        for install in [&["install"][..], &["install", "--opt-in"]] {
            world.vkpick(install).ok();
            for variables in [&[][..], &["VKPICK_ENABLE=1"], &["VKPICK_DISABLE=1"]] {
                let answers = without_our_layer(world.queries(variables));
                assert_eq!(answers, stock, "{install:?} {variables:?}");
            }
            assert_eq!(under_run(), stock, "{install:?}");
        }
    }
}

#[test]
fn run_beside_an_opt_in_install_takes_no_layer_from_a_bundled_old_loader() {
    let world = World::released(Stack::System);
    world.gpus(LAPTOP).vkpick(&["install", "--opt-in"]).ok();
    let bundled = format!(
        "LD_LIBRARY_PATH={}",
        rig("loaders").join(DEBIAN_11).display()
    );
    let (program, job) = (headless(), json!({ "layers": [VALIDATION] }).to_string());
    let outcome = world.vkpick(&[
        "run",
        "--",
        "env",
        &bundled,
        program.to_str().unwrap(),
        &job,
    ]);
    assert_eq!(outcome.ok().devices(), ["rtx3060@1", "iris@0"]);
}

#[test]
fn devices_are_hidden_and_ordered() {
    for world in installed_on_each_loader(&DESKTOP[1..]) {
        world.lavapipe();
        for job in programs() {
            let outcome = world.job(&[], with(job.clone(), "thorough", json!(true)));
            assert_eq!(outcome.devices(), DESKTOP_FILTERED, "{job}");
            assert_eq!(outcome.result(), 0);
            let chosen = [NO_MESA, "VKPICK_PREFER=llvmpipe,intel", "VKPICK_DENY=4090"];
            let outcome = world.job(&chosen, job.clone());
            assert!(outcome.devices()[0].starts_with("llvmpipe"), "{job}");
            assert_eq!(outcome.devices()[1..], ["iris@0", "rtx3060@1"]);
            assert_eq!((outcome.result(), outcome.messages()), (0, vec![]));
        }
    }
}

#[test]
fn features_are_enabled_or_whoever_asked_is_told() {
    for world in installed_on_each_loader(LAPTOP) {
        for job in programs() {
            let is_limited = is_limited(&world, &job);
            for gpu in ["VKPICK_ONLY=intel", "VKPICK_ONLY=nvidia"] {
                let (outcome, devices) = world.create(&[gpu], job.clone());
                let features = strings(&devices[0]["features"]);
                for feature in ["shaderInt8", "storageBuffer16BitAccess"] {
                    assert_eq!(features.contains(&feature.into()), !is_limited, "{job}");
                }
                assert!(features.contains(&"shaderInt16".into()));
                assert_eq!(outcome.messages(), [""; 0]);

                let (asked, _) = world.create(&[gpu, "VKPICK_FEATURES=shaderInt8"], job.clone());
                if is_limited {
                    asked.said_once(&["skipped shaderInt8", TOO_OLD]);
                } else {
                    assert_eq!(asked.messages(), [""; 0]);
                }
            }
        }
    }
}

#[test]
fn lavapipe_runs_a_shader_with_small_types_and_validation_finds_nothing_new() {
    for world in installed_on_each_loader(&[]) {
        let shader = world.lavapipe().shader();
        for job in programs() {
            let mut job = with(job, "layers", json!([VALIDATION]));
            if !is_limited(&world, &job) {
                job["shader"] = json!(shader);
            }
            let outcome = world.job(&[], job.clone());
            assert_eq!(
                (outcome.result(), outcome.validation_errors()),
                (0, vec![]),
                "{job}"
            );
            if job["shader"].is_string() {
                assert_eq!(
                    outcome.report()["numbers"]["int8"],
                    json!([101, 127, -128, 0])
                );
            }
        }
    }
}

#[test]
fn masks_and_caps_hold() {
    const FEATURE_NOT_PRESENT: i64 = -8;
    const SHADER_INT16: usize = 41;
    for world in installed_on_each_loader(&["iris@0"]) {
        world.lavapipe();
        world.policy(
            "avoid = []
mask = ['shaderInt16', 'VK_KHR_8bit_storage']
max_memory = '1GiB'
report_type = 'discrete'
max_api = 1.1",
        );
        for (job, device) in programs()
            .into_iter()
            .flat_map(|job| [(job.clone(), 0), (job, 1)])
        {
            let job = with(job, "device", json!(device));
            let outcome = world.job(&[NO_MESA], with(job.clone(), "figures", json!(true)));
            let told = Told::to(&outcome, device);
            assert_eq!(
                (told.get("type"), told.numbers("version")[1]),
                (json!(DISCRETE), 1)
            );
            assert_eq!(told.numbers("heaps"), [GIB], "{job}");

            let result_of = |request: Value| {
                world
                    .job(&[NO_MESA], with(job.clone(), "requests", json!([request])))
                    .result()
            };
            assert_eq!(
                result_of(json!({ "base": [SHADER_INT16] })),
                FEATURE_NOT_PRESENT
            );
            assert_eq!(
                result_of(json!({ "extensions": ["VK_KHR_8bit_storage"] })),
                -7,
                "{job}"
            );
        }
    }
}

#[test]
fn ps_names_the_device() {
    for world in installed_on_each_loader(LAPTOP) {
        world.lavapipe().policy("avoid = []");
        for job in programs() {
            for (place, name) in [RTX, IRIS, "llvmpipe"].into_iter().enumerate() {
                let steps = json!([{ "instance": job }, { "device": place }]);
                let [gpu, _] = Held::start(&world, &[NO_MESA], steps).row(&world);
                assert!(gpu.starts_with(name), "{job} {gpu}");
            }
        }
    }
}

#[test]
fn a_program_is_left_alone_if_a_rule_needs_a_fact_that_cannot_be_asked_for() {
    let both = ["rx7900@1", "rx7900@2"];
    let rules: [(&[&str], &[&str]); 8] = [
        (&["VKPICK_ONLY=02:00.0"], &both[1..]),
        (&["VKPICK_ONLY=radv"], &both),
        (&["VKPICK_DENY=01:00.0"], &both[1..]),
        (&["VKPICK_DENY=display=false"], &[]),
        (&["VKPICK_REQUIRE=features=shaderInt8"], &both),
        (&["VKPICK_PREFER=02:00.0"], &["rx7900@2", "rx7900@1"]),
        (&["DRI_PRIME=pci-0000_02_00_0"], &["rx7900@2", "rx7900@1"]),
        (
            &["ROCR_VISIBLE_DEVICES=GPU-12", "VKPICK_FOLLOW_VISIBLE=1"],
            &[],
        ),
    ];
    for world in installed_on_each_loader(&both) {
        let is_limited = is_limited(&world, &json!({}));
        for (variables, with_facts) in rules {
            let variables = [variables, &[NO_MESA]].concat();
            assert_eq!(
                world.job(&variables, json!({ "api": 1 })).devices(),
                with_facts
            );
            let outcome = world.job(&variables, json!({}));
            assert_eq!(
                outcome.devices(),
                if is_limited { &both } else { with_facts },
                "{variables:?}"
            );
            assert_eq!(
                outcome.stderr.contains(TOO_OLD),
                is_limited,
                "{variables:?}"
            );

            let list = world
                .run(&variables, VKPICK, &["list", "--api", "1.0", "--json"])
                .ok();
            assert_eq!(list.stderr.contains(TOO_OLD), is_limited, "{variables:?}");
            assert_eq!(
                list.stdout.matches("\"visible\": true").count(),
                outcome.devices().len()
            );
        }
    }
}

#[test]
fn instance_extensions_are_added_or_whoever_asked_is_told() {
    for world in installed_on_each_loader(&["iris@0"]) {
        let is_old = world.loader_is_before(HEEDS_ADDED_EXTENSIONS);
        for job in programs() {
            for (variable, extension) in [
                ("VKPICK_DEBUG=utils", "VK_EXT_debug_utils"),
                ("VKPICK_DEBUG=report", "VK_EXT_debug_report"),
                (
                    "VKPICK_INSTANCE_EXTENSIONS=VK_KHR_surface",
                    "VK_KHR_surface",
                ),
            ] {
                world.events("instance");
                let outcome = world.job(&[variable, NO_MESA], job.clone());
                let reached = strings(&world.events("instance")[0]["extensions"]);
                assert_eq!(
                    reached.contains(&extension.into()),
                    !is_old,
                    "{variable} {job}"
                );
                assert_eq!(outcome.stderr.contains(TOO_OLD), is_old);
                assert_eq!(outcome.result(), 0);
            }
        }
        // A program that enables the extension itself can be listened to on any loader.
        let job = json!({ "requests": [{}], "instance_extensions": ["VK_EXT_debug_utils"] });
        world
            .job(&["VKPICK_DEBUG=utils"], job)
            .said(&["was created"]);
    }
}

#[test]
fn drivers_are_skipped_wherever_the_loader_has_filters() {
    for world in installed_on_each_loader(LAPTOP) {
        world.lavapipe().policy("skip_drivers = true");
        let is_old = world.loader_is_before(HAS_DRIVER_FILTERS);
        let job = json!({ "api": 1, "query": "extensions" });
        // The inventory is that of the system's loader, as for a bundled one, and then of the program's.
        for search_path in ["", &world.text_path("lib")] {
            let _ = std::fs::remove_dir_all(world.path("home/.cache"));
            world
                .run(
                    &[&format!("LD_LIBRARY_PATH={search_path}")],
                    VKPICK,
                    &["list"],
                )
                .ok();
            let outcome = world.job(&["LD_DEBUG=files", NO_MESA], job.clone());
            let expected = if is_old { "lvp sim" } else { "sim" };
            assert_eq!(outcome.drivers(), expected, "{search_path:?}");
            assert_eq!(outcome.messages(), [""; 0]);
        }
        let flagged = world.launch(&[NO_MESA], &["--skip-drivers"], job);
        assert_eq!(flagged.stderr.contains("1.3.234 or newer"), is_old);
    }
}

#[test]
fn an_old_manifest_is_a_fault_that_install_and_run_replace() {
    const MANIFEST: &str = "home/.local/share/vulkan/implicit_layer.d/VkLayer_vkpick_64.json";
    let old = |library: &str| {
        include_str!("../../fixtures/format-3-manifest.json").replace("@LIBRARY@", library)
    };
    if !has(rig("loaders").join(DEBIAN_11)) {
        return;
    }
    let world = World::released_on(DEBIAN_11);
    let stock = world.gpus(LAPTOP).queries(&[]);

    world.launch(&[], &[], json!({}));
    let mut cached = world.files("home/.cache");
    cached.retain(|file| file.ends_with(".json"));
    for file in cached {
        world.write(&format!("home/.cache/{file}"), old("/nowhere/libvkpick.so"));
    }
    let mut under_run = world
        .launch(&[], &[], json!({ "all_queries": true }))
        .report();
    assert_eq!(without_our_layer(under_run["queries"].take()), stock);

    world.link(plain_library(), INSTALLED_LAYER);
    world.write(MANIFEST, old(&world.text_path(INSTALLED_LAYER)));
    assert_ne!(without_our_layer(world.queries(&[])), stock);
    let doctor = world.vkpick(&["doctor"]);
    doctor.printed(&[
        "problem: ",
        "the installed layer is stale",
        "`vkpick install`",
    ]);
    assert_eq!(doctor.code, Some(1));

    world.vkpick(&["install"]).ok();
    assert_eq!(without_our_layer(world.queries(&[])), stock);
    assert!(!world.vkpick(&["doctor"]).stdout.contains("is stale"));
}

#[test]
fn a_package_has_one_manifest_that_leads_each_bitness_to_its_library() {
    let world = World::released(Stack::System);
    world.gpus(LAPTOP).launch(&[], &[], json!({}));
    for flags in [&[][..], &["--libdir", "elsewhere"], &[]] {
        world.vkpick(&[&["install"], flags].concat()).ok();
        let mut files = world.files("home");
        files.retain(|file| !file.starts_with(".cache"));
        assert_eq!(files.len(), 11, "{files:?}");
    }
    assert_eq!(
        world.files("home/.local/share/vulkan"),
        ["implicit_layer.d/VkLayer_vkpick.json"]
    );
    for (directory, elf_class) in [
        ("lib/i386-linux-gnu", 1),
        ("lib32", 1),
        ("lib/x86_64-linux-gnu", 2),
        ("lib64", 2),
    ] {
        let library = world.path(&format!(
            "home/.local/share/vkpick/{directory}/libvkpick.so"
        ));
        assert_eq!(std::fs::read(library).unwrap()[4], elf_class, "{directory}");
    }
    assert!(!world.vkpick(&["doctor"]).stdout.contains("stale"));

    // A build without the 32-bit layer takes the links away.
    let without = || world.run(&[], VKPICK, &["install"]).ok();
    without().said_once(&["32-bit programs lose"]);
    assert_eq!(without().stderr, "");
    assert_eq!(
        world.files("home/.local/share/vkpick"),
        ["libvkpick.so", "receipt.json"]
    );
    world.vkpick(&["install"]).ok();
    world.vkpick(&["uninstall"]).ok();
    assert_eq!(world.files("home"), [""; 0]);
    assert!(!world.path("home/.local/share/vkpick").exists());
}

#[test]
fn no_loader_warns_a_program_of_our_layer() {
    let assert_quiet = |outcome: Outcome| {
        assert_eq!(outcome.devices(), ["rtx3060@1", "iris@0"]);
        assert!(!outcome.stderr.contains("libvkpick"), "{outcome:?}");
    };
    let variables = ["VK_LOADER_DEBUG=error,warn"];
    for world in on_each_loader() {
        world.gpus(LAPTOP);
        // These warn of any library that is behind a link.
        if !world.loader_is_before([1, 4, 324]) && world.loader_is_before([1, 4, 334]) {
            continue;
        }
        assert_quiet(world.launch(&variables, &[], json!({})));
        world.vkpick(&["install"]).ok();
        assert_quiet(world.job(&[NO_MESA, variables[0]], json!({})));
    }
}

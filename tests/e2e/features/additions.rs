//! Features by name, extensions, quirks, device groups, layers and debug output.

use crate::world::requests::{SMALL_TYPES, received, small_types_without};
use crate::world::*;

const NOTHING_ELSE: &str = "VKPICK_FEATURES=";

#[test]
fn features_come_by_name_or_group_with_their_extension() {
    let gpu = "rtx4090@1, has = ['shaderBFloat16Type', 'VK_KHR_shader_bfloat16', 'shaderFloat8', 'VK_EXT_shader_float8']";
    for world in worlds(&[gpu]) {
        let (_, call) = received(
            &world,
            &["VKPICK_FEATURES=BFloat16, float8, shaderint64, timelineSemaphore"],
            1,
            json!({}),
        );
        assert_eq!(
            call["features"],
            json!([
                "shaderBFloat16Type",
                "shaderFloat8",
                "shaderInt64",
                "timelineSemaphore"
            ])
        );
        assert_eq!(
            call["extensions"],
            json!([
                "VK_EXT_shader_float8",
                "VK_KHR_shader_bfloat16",
                "VK_KHR_timeline_semaphore"
            ])
        );
        assert_eq!(
            received(&world, &[], 3, json!({})).1["extensions"],
            json!([])
        );

        // A core struct from the future may be an aggregate that already holds the newer features.
        let (outcome, call) = received(
            &world,
            &["VKPICK_FEATURES=bfloat16,shaderInt8", "VKPICK_LOG=info"],
            3,
            json!({ "chain": [[999, 4, []]] }),
        );
        assert_eq!(call["features"], json!(["shaderInt8"]));
        outcome.said(&["skipped shaderBFloat16Type", "999"]);
    }
}

#[test]
fn push_descriptor_reaches_programs_of_every_age() {
    const WANTED: &str = "VKPICK_EXTENSIONS=VK_KHR_push_descriptor";
    for world in worlds(&["rtx4090@1"]) {
        assert_eq!(
            received(&world, &[WANTED, NOTHING_ELSE], 0, json!({})).1["extensions"],
            json!(["VK_KHR_push_descriptor"])
        );
        let (_, call) = received(
            &world,
            &[WANTED, NOTHING_ELSE],
            4,
            json!({ "chain": [[55, 21, []]] }),
        );
        assert_eq!(
            (&call["extensions"], &call["features"]),
            (
                &json!(["VK_KHR_push_descriptor"]),
                &json!(["pushDescriptor"])
            )
        );
        let (_, call) = received(&world, &["VKPICK_FEATURES=pushDescriptor"], 4, json!({}));
        assert_eq!(
            (&call["extensions"], &call["chain"]),
            (&json!(["VK_KHR_push_descriptor"]), &json!([]))
        );

        let unreachable = json!({ "chain": [[1_000_999_000, 4, []], [55, 21, []]] });
        let (outcome, call) = received(
            &world,
            &[WANTED, NOTHING_ELSE, "VKPICK_LOG=info"],
            4,
            unreachable,
        );
        assert_eq!(call["extensions"], json!([]));
        outcome.said(&["skipped VK_KHR_push_descriptor", "needs pushDescriptor"]);
    }
}

#[test]
fn extensions_bring_their_dependencies_or_are_skipped_with_a_reason() {
    let gpu = "rx7900@3, has = ['VK_KHR_swapchain', 'VK_KHR_incremental_present', 'VK_KHR_present_wait', 'VK_AMD_negative_viewport_height', 'VK_EXT_buffer_device_address', 'VK_KHR_buffer_device_address']";
    for world in worlds(&[gpu]) {
        let job = json!({ "api": 1, "requests": [{}] });
        world.job(&["VKPICK_EXTENSIONS=VK_KHR_incremental_present"], job);
        assert!(
            strings(&world.events("instance")[0]["extensions"]).contains(&"VK_KHR_surface".into())
        );
        let (_, call) = received(
            &world,
            &["VKPICK_EXTENSIONS=VK_KHR_incremental_present", NOTHING_ELSE],
            1,
            json!({}),
        );
        assert_eq!(
            call["extensions"],
            json!(["VK_KHR_incremental_present", "VK_KHR_swapchain"])
        );

        let own = json!(["VK_KHR_buffer_device_address"]);
        for (name, reason) in [
            ("VK_KHR_ray_query", "does not offer it"),
            ("VK_KHR_present_wait", "needs VK_KHR_present_id"),
            (
                "VK_AMD_negative_viewport_height",
                "together with Vulkan 1.1",
            ),
            (
                "VK_EXT_buffer_device_address",
                "together with VK_KHR_buffer_device_address",
            ),
        ] {
            let (outcome, call) = received(
                &world,
                &[
                    &format!("VKPICK_EXTENSIONS={name}"),
                    NOTHING_ELSE,
                    "VKPICK_LOG=info",
                ],
                1,
                json!({ "extensions": own }),
            );
            assert_eq!(call["extensions"], own);
            outcome.said(&[&format!("skipped {name}"), reason]);
        }
    }
}

#[test]
fn instance_extensions_are_added_only_where_they_are_needed_and_possible_llp_17() {
    for world in worlds(&["rtx4090@1"]) {
        let wanted = "VKPICK_INSTANCE_EXTENSIONS=VK_KHR_xcb_surface,VK_KHR_wayland_surface,VK_KHR_win32_surface,VK_KHR_portability_enumeration";
        let outcome = world.job(&[wanted, "VKPICK_LOG=info"], json!({ "api": 1 }));
        let mut arrived = strings(&world.events("instance")[0]["extensions"]);
        arrived.retain(|name| name.contains("surface") || name.contains("external_memory"));
        assert_eq!(arrived, ["VK_KHR_surface", WINDOW_SURFACE]);
        let external = if ON_WINE {
            "VK_KHR_xcb_surface"
        } else {
            "VK_KHR_win32_surface"
        };
        outcome.said(&[&format!("skipped {external}"), "another operating system"]);
        outcome.said(&["skipped VK_KHR_portability_enumeration", "before any layer"]);

        world.job(&["VKPICK_PASSTHROUGH=1", wanted], json!({}));
        assert!(
            strings(&world.events("instance")[0]["extensions"])
                .iter()
                .all(|name| name.ends_with("properties2"))
        );
    }
}

#[test]
fn quirks_go_by_device_and_driver_version() {
    let policy = "[[quirk]]\ndevice = { id = '1002:744c', driver_version = '<25.1' }\nskip = ['8bit', 'shaderFloat16']\nfeatures = 'shaderInt64'\nextensions = 'VK_KHR_push_descriptor'
        [[quirk]]\ndevice = { id = '1002:744c', driver_version = '<25' }\nskip = '16bit'";
    for world in worlds(&["rx7900@3", "780m@5"]) {
        world.policy(policy);
        let (_, call) = received(&world, &[], 3, json!({ "chain": [[51, 47, [8]]] }));
        let mut expected: Vec<&str> = SMALL_TYPES
            .into_iter()
            .filter(|name| name.contains("16") && *name != "shaderFloat16")
            .collect();
        expected.splice(1..1, ["shaderInt64", "shaderInt8"]);
        assert_eq!(
            (&call["features"], &call["extensions"]),
            (&json!(expected), &json!(["VK_KHR_push_descriptor"]))
        );
        assert_eq!(
            received(&world, &["VKPICK_PREFER=igpu"], 3, json!({})).1["features"],
            json!(SMALL_TYPES)
        );

        for api in [0, 2] {
            let (_, call) = received(world.gpus(&["dozen4060"]), &[], api, json!({}));
            assert_eq!(
                call["features"],
                json!([
                    "storageBuffer16BitAccess",
                    "uniformAndStorageBuffer16BitAccess"
                ])
            );
            assert!(!strings(&call["extensions"]).contains(&"VK_KHR_shader_float16_int8".into()));
        }
    }
}

#[test]
fn a_device_group_gets_only_what_all_members_have() {
    for world in worlds(&[
        "rx7900@1, group = 1",
        "rx7900@2, group = 1, lacks = ['shaderInt8', 'VK_KHR_push_descriptor']",
    ]) {
        let (_, call) = received(
            &world,
            &["VKPICK_EXTENSIONS=VK_KHR_push_descriptor"],
            2,
            json!({ "group": true, "chain": [[51, 47, []]] }),
        );
        assert_eq!(
            (&call["features"], &call["extensions"]),
            (&small_types_without(&["shaderInt8"]), &json!([]))
        );
        assert_eq!(
            received(&world, &[], 2, json!({})).1["features"],
            json!(SMALL_TYPES)
        );
    }
}

#[test]
fn the_layer_reports_itself_as_a_tool() {
    const MODIFYING_FEATURES: u32 = 0x10;
    for world in worlds(&["rtx4090@1"]) {
        let tools = |variables: &[&str]| {
            world
                .job(variables, json!({ "api": 3, "tools": true }))
                .report()["tools"]
                .clone()
        };
        assert_eq!(
            tools(&[]),
            json!([["vkpick", LAYER, MODIFYING_FEATURES], ["simulator", "", 0]])
        );
        assert_eq!(
            tools(&["VKPICK_PASSTHROUGH=1"]),
            json!([["simulator", "", 0]])
        );
        if ON_WINE {
            continue;
        }
        // The program tries every array length, and validation below us overruns an empty one.
        let validated = tools(&["VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation"]);
        let lists_validation = validated.to_string().contains("Validation");
        assert!(
            validated[0][1] == LAYER && (lists_validation || world.stack == Stack::System),
            "{validated}"
        );
    }
}

#[test]
fn our_messenger_prints_what_lower_layers_say() {
    for world in worlds(&[]) {
        let job = json!({ "api": 1, "requests": [{}], "shader": world.lavapipe().shader() });
        for mode in ["utils", "report"] {
            let outcome = world.launch(
                &[],
                &["--layers", VALIDATION, "--features=", "--debug", mode],
                job.clone(),
            );
            outcome.said(&["error [VUID-VkShaderModuleCreateInfo-pCode"]);
            assert_eq!(
                outcome
                    .stderr
                    .contains("unreliable beside the validation layer"),
                mode == "report"
            );
            assert_eq!(outcome.stdout.lines().count(), 1);
        }
    }
}

#[test]
fn our_messenger_prints_what_the_driver_says() {
    for world in worlds(&["rtx4090@1"]) {
        for mode in ["utils", "report"] {
            let outcome = world.job(
                &[&format!("VKPICK_DEBUG={mode}")],
                json!({ "requests": [{}], "allocator": true }),
            );
            assert_eq!(
                outcome.messages(),
                [
                    format!("warning [{mode}] a device"),
                    "was created\\u001B".into()
                ]
            );
        }
    }
}

#[test]
fn run_adds_optional_layers() {
    for world in worlds(&[]) {
        let job = json!({ "api": 1, "requests": [{}], "shader": world.lavapipe().shader() });
        let validates = |flags: &[&str]| {
            !world
                .launch(&[NOTHING_ELSE], flags, job.clone())
                .validation_errors()
                .is_empty()
        };
        assert!(!validates(&[]));
        assert!(validates(&["--validate"]));
        assert!(validates(&[
            "--layers",
            "VK_LAYER_LUNARG_standard_validation"
        ]));
        world.policy(
            "[[app]]\nmatch = { exe = 'headless' }\nlayers = 'vk_layer_khronos_validation'",
        );
        assert!(validates(&[]));
        world
            .launch(&[], &["--layers", "VK_LAYER_NOBODY_nothing"], json!({}))
            .said_once(&["VK_LAYER_NOBODY_nothing is not installed"]);
    }
}

//! What goes with a masked feature by the specification's prose, and what a mask leaves behind.

use crate::world::lavapipe::survey_with;
use crate::world::*;

const SPARSE_QUEUE: u64 = 8;

/// Only the new stack's lavapipe has sparse features.
fn lavapipe() -> Option<World> {
    if !has(Stack::New.program("vulkaninfo")) {
        return None;
    }
    let world = World::with(Stack::New, &[]);
    world.lavapipe();
    Some(world)
}

/// The answer on which all three forms of the queries agree.
fn dependents(world: &World, mask: &str) -> Value {
    let job = json!({ "api": 3, "instance_extensions": ["VK_KHR_get_physical_device_properties2"], "dependents": true });
    let report = world.job(&[&format!("VKPICK_MASK={mask}")], job).report();
    let forms = &report["dependents"];
    assert_eq!(
        [&forms["core"], &forms["alias"]],
        [&forms["old"]; 2],
        "{mask}"
    );
    forms["old"].clone()
}

#[test]
fn a_feature_goes_with_the_last_one_that_it_needs() {
    let Some(world) = lavapipe() else { return };
    let all = survey_with(&world, "VKPICK_DISABLE=1").features;
    let residency = "sparseResidencyAliased,sparseResidencyBuffer,sparseResidencyImage2D,sparseResidencyImage3D";
    for (mask, followers) in [
        (
            "sparseBinding",
            format!("shaderResourceResidency,{residency}"),
        ),
        (residency, "shaderResourceResidency".to_owned()),
        ("sparseResidencyBuffer", String::new()),
        (
            "geometryShader,tessellationShader",
            "shaderTessellationAndGeometryPointSize".to_owned(),
        ),
        ("geometryShader", String::new()),
    ] {
        let left = survey_with(&world, &format!("VKPICK_MASK={mask}")).features;
        let mut lost: Vec<&str> = all.difference(&left).map(String::as_str).collect();
        // The registry's own rules take some of these along.
        lost.retain(|name| !mask.contains(name) && !name.starts_with("extendedDynamicState3"));
        assert_eq!(lost.join(","), followers, "{mask}");
    }
}

#[test]
fn an_empty_array_of_queues_is_not_written_to_where_the_loader_emulates_the_query() {
    for world in worlds(&["rtx4090@1, has = ['sparseBinding']"]) {
        assert_eq!(dependents(&world, "sparseBinding")["queues"], json!([3]));
    }
}

#[test]
fn every_form_of_a_query_follows_a_masked_feature() {
    let Some(world) = lavapipe() else { return };
    let real = dependents(&world, "");
    let queue = real["queues"][0].as_u64().unwrap();
    for (mask, changes) in [
        ("wideLines", json!({ "lines": [[1.0, 1.0], 0.0] })),
        ("largePoints", json!({ "points": [[1.0, 1.0], 0.0] })),
        (
            "sparseResidencyImage2D",
            json!({ "sparse_formats": [0, 1], "sparse_shapes": [0, 1] }),
        ),
        (
            "sparseResidencyImage3D",
            json!({ "sparse_formats": [1, 0], "sparse_shapes": [1, 0] }),
        ),
        (
            "sparseBinding",
            json!({ "sparse_formats": [0, 0], "sparse_shapes": [0, 0], "sparse_space": 0, "queues": [queue & !SPARSE_QUEUE] }),
        ),
    ] {
        let mut expected = real.clone();
        for (key, value) in changes.as_object().unwrap() {
            assert_ne!(&real[key], value, "{key} is so without a mask");
            expected[key] = value.clone();
        }
        assert_eq!(dependents(&world, mask), expected, "{mask}");
    }
}

/// Each row has a mask, one of its limits, and the figure of the table "Required Limits".
const LIMITS: [(&str, &str, &str); 12] = [
    ("dualSrcBlend", "maxFragmentDualSrcAttachments", "0"),
    (
        "fullDrawIndexUint32",
        "maxDrawIndexedIndexValue",
        "16777215",
    ),
    ("geometryShader", "maxGeometryOutputVertices", "0"),
    ("multiDrawIndirect", "maxDrawIndirectCount", "1"),
    ("multiViewport", "maxViewports", "1"),
    ("samplerAnisotropy", "maxSamplerAnisotropy", "1"),
    ("sampleRateShading", "subPixelInterpolationOffsetBits", "0"),
    ("shaderClipDistance", "maxClipDistances", "0"),
    ("shaderCullDistance", "maxCullDistances", "0"),
    (
        "shaderClipDistance,shaderCullDistance",
        "maxCombinedClipAndCullDistances",
        "0",
    ),
    ("shaderImageGatherExtended", "maxTexelGatherOffset", "0"),
    ("tessellationShader", "maxTessellationPatchSize", "0"),
];

#[test]
fn a_limit_goes_with_its_own_feature_only() {
    let Some(world) = lavapipe() else { return };
    for (mask, _, _) in LIMITS {
        let variable = format!("VKPICK_MASK={mask}");
        let text = world
            .run(&[&variable], world.stack.program("vulkaninfo"), &[])
            .ok()
            .stdout;
        for (features, limit, figure) in LIMITS {
            let line = text.lines().find(|line| line.contains(limit)).unwrap();
            let is_masked = features.split(',').all(|feature| mask.contains(feature));
            assert_eq!(
                line.ends_with(&format!("= {figure}")),
                is_masked,
                "{mask}: {line}"
            );
        }
    }
}

#[test]
fn only_a_mask_that_takes_a_limit_hooks_the_properties() {
    for world in worlds(&["rx7900@1"]) {
        let hooks_properties = |mask: &str| {
            let variables = [&format!("VKPICK_MASK={mask}"), "TEST_LAYER_FAULT=tell-next"];
            let outcome = world
                .test_layer_above()
                .job(&variables, json!({ "api": 3 }));
            let mut lines = outcome.stdout.lines();
            lines.any(|line| {
                line.contains("vkGetPhysicalDeviceProperties") && line.ends_with("libvkpick.so")
            })
        };
        assert_eq!(
            ["*", "shaderFloat64", "wideLines"].map(hooks_properties),
            [false, false, true]
        );
    }
}

const CARD_WITH_TWINS: &str = "rx7900@1, has = ['VK_KHR_swapchain', 'VK_KHR_present_id', 'VK_KHR_present_wait', \
    'VK_KHR_present_id2', 'VK_KHR_present_wait2', 'VK_EXT_robustness2', 'VK_KHR_robustness2']";

#[test]
fn list_and_run_name_a_twin_that_survives() {
    for world in worlds(&[CARD_WITH_TWINS]) {
        for (mask, survivors) in [
            ("VK_KHR_present_wait", Some("VK_KHR_present_wait2")),
            ("VK_KHR_present_wait*", None),
            ("VK_EXT_robustness2", Some("VK_KHR_robustness2")),
            ("VK_EXT_robustness2,VK_KHR_robustness2", None),
            (
                "VK_KHR_shader_float16_int8",
                Some("shaderFloat16, shaderInt8"),
            ),
            (
                "VK_KHR_shader_float16_int8,shaderInt8",
                Some("shaderFloat16"),
            ),
        ] {
            let listed = world.vkpick(&["list", "--mask", mask]).ok();
            let ran = world.launch(&[], &["--mask", mask], json!({ "api": 3 }));
            for text in [listed.stdout, ran.stderr] {
                let named = text
                    .split_once(" leaves ")
                    .and_then(|(_, rest)| rest.split(", which").next());
                assert_eq!(named, survivors, "{mask}: {text}");
            }
        }
        // For a Vulkan 1.1 program, the features go with their extension.
        let flags = ["--mask", "VK_KHR_shader_float16_int8"];
        assert_eq!(world.launch(&[], &flags, json!({ "api": 1 })).stderr, "");
    }
}

#[test]
fn list_warns_of_masking_the_last_way_to_meet_a_demand() {
    let Some(world) = lavapipe() else { return };
    let warns = |flags: &[&str]| {
        let listed = world.vkpick(&[&["list", "--mask"], flags].concat()).ok();
        listed.stdout.contains(" demands ")
    };
    // BC is the only set that lavapipe has.
    assert!(!warns(&["textureCompressionETC2"]));
    assert!(warns(&["textureCompressionBC"]));
    assert!(warns(&["hostImageCopy"]));
    assert!(!warns(&["hostImageCopy", "--max-api", "1.3"]));
}

#[test]
fn the_refusal_of_an_instance_extension_names_skip_drivers() {
    let world = World::with(Stack::System, &["rx7900@1"]);
    let checked = world
        .policy("mask = 'VK_EXT_headless_surface'")
        .vkpick(&["check"]);
    checked.said_once(&["instance extension", "`skip_drivers`"]);
}

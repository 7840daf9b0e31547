//! What goes with a masked feature by the specification's prose, and what a mask leaves behind.

use crate::world::lavapipe::survey_with;
use crate::world::*;

/// Only the new stack's lavapipe has sparse features.
fn lavapipe() -> Option<World> {
    if !has(Stack::New.program("vulkaninfo")) {
        return None;
    }
    let world = World::with(Stack::New, &[]);
    world.lavapipe();
    Some(world)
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

//! What goes with a masked feature by the specification's prose.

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

#[test]
fn the_refusal_of_an_instance_extension_names_skip_drivers() {
    let world = World::with(Stack::System, &["rx7900@1"]);
    let checked = world
        .policy("mask = 'VK_EXT_headless_surface'")
        .vkpick(&["check"]);
    checked.said_once(&["instance extension", "`skip_drivers`"]);
}

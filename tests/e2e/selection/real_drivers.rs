//! Real drivers and the real validation layer.

use crate::world::*;

#[test]
fn lavapipe_and_swiftshader_are_denied_and_swapped() {
    let swiftshader = rig("chromium-common/usr/lib/chromium/libvk_swiftshader.so");
    for world in worlds(&[]).filter(|_| has(&swiftshader)) {
        world.lavapipe().swiftshader(&swiftshader);
        let names = |policy: &str| -> Vec<String> {
            let outcome = world
                .policy(policy)
                .run(&[], world.stack.program("vulkaninfo"), &["--summary"])
                .ok();
            outcome
                .device_names()
                .iter()
                .map(|name| name.split(' ').next().unwrap().to_owned())
                .collect()
        };
        assert_eq!(names("deny = ['llvmpipe*']"), ["SwiftShader"]);
        assert_eq!(names("prefer = ['llvmpipe']"), ["llvmpipe", "SwiftShader"]);
        assert_eq!(
            names("prefer = ['swiftshader']"),
            ["SwiftShader", "llvmpipe"]
        );
    }
}

#[test]
fn a_shader_with_small_types_becomes_valid() {
    for world in worlds(&[]) {
        let shader = world.lavapipe().shader();
        for api in [None, Some(1), Some(2), Some(3)] {
            let job =
                json!({ "api": api, "layers": [VALIDATION], "requests": [{}], "shader": shader });
            let without = world.run(&["VKPICK_DISABLE=1"], headless(), &[&job.to_string()]);
            assert!(without.validation_errors().len() >= 4, "{without:?}");
            let with = world.job(&[], job);
            assert_eq!(with.validation_errors(), [""; 0]);
            assert_eq!(
                with.report()["numbers"],
                json!({ "int8": [101, 127, -128, 0], "float16": [0.5, 1.5, -2.5, 500.0] })
            );
            with.said(&["above the validation layer"]);
        }
    }
}

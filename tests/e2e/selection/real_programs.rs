//! Unmodified programs: each lands on the device that the policy picks, with no new validation error.

use std::collections::BTreeSet;

use crate::world::*;

/// `marker` starts the line of output that names the device in use.
fn check(program: impl Fn(Stack) -> Vec<String>, marker: &str) {
    let swiftshader = rig("chromium-common/usr/lib/chromium/libvk_swiftshader.so");
    for world in worlds(&[]).filter(|_| has(&swiftshader)) {
        world.lavapipe().swiftshader(&swiftshader);
        let command = program(world.stack);
        let arguments: Vec<&str> = command[1..].iter().map(String::as_str).collect();
        let run = |variables: &[&str]| {
            world
                .run(
                    &[variables, &[&format!("VK_INSTANCE_LAYERS={VALIDATION}")]].concat(),
                    &command[0],
                    &arguments,
                )
                .ok()
        };
        let kinds = |outcome: &Outcome| -> BTreeSet<String> {
            outcome
                .validation_errors()
                .iter()
                .map(|line| line.split(']').next().unwrap().to_owned())
                .collect()
        };
        for (device, id) in [("llvmpipe", "10005:0"), ("SwiftShader", "1ae0:c0de")] {
            let exclusive = run(&[
                "VKPICK_DISABLE=1",
                &format!("MESA_VK_DEVICE_SELECT={id}"),
                "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE=1",
            ]);
            let picked = run(&[&format!("VKPICK_ONLY={device}"), "VKPICK_LOG=info"]);
            let output = format!("{}{}", picked.stdout, picked.stderr);
            assert!(
                output
                    .lines()
                    .any(|line| line.contains(marker) && line.contains(device)),
                "{output}"
            );
            assert!(kinds(&picked).is_subset(&kinds(&exclusive)), "{output}");
            if device == "llvmpipe" {
                picked.said(&["above the validation layer"]);
            }
        }
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

#[test]
fn vkcube() {
    if has("/usr/bin/xvfb-run") {
        check(
            |stack| {
                words(&format!(
                    "xvfb-run -a {} --c 5",
                    stack.program("vkcube").display()
                ))
            },
            "Selected GPU",
        );
    }
}

#[test]
fn ffmpeg() {
    if has("/usr/bin/ffmpeg") {
        check(
            |_| {
                words(
                    "ffmpeg -v verbose -init_hw_device vulkan=vk:0 -f lavfi -i nullsrc -frames 1 -f null -",
                )
            },
            "Device 0 selected",
        );
    }
}

#[test]
fn wgpu() {
    let python = rig("wgpu/bin/python");
    if has(&python) {
        check(
            |_| {
                vec![
                    python.display().to_string(),
                    "-c".into(),
                    WGPU_COMPUTE.into(),
                ]
            },
            "picked",
        );
    }
}

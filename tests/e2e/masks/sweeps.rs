//! Everything that lavapipe has, masked one at a time: what is left must be a sound device.

use std::collections::BTreeSet;

use vkpick::core::registry::Api;

use crate::world::lavapipe::{feature_structs, survey_with};
use crate::world::*;

/// What validation said, without the addresses and indices that differ from run to run.
fn complaints(output: &str) -> BTreeSet<String> {
    let lines = output.lines().filter(|line| !line.starts_with("REPORT"));
    lines
        .map(|line| {
            line.split(' ')
                .filter(|word| !word.contains("0x") && !word.contains("Names["))
                .collect::<Vec<_>>()
                .join(" ")
        })
        .collect()
}

fn sweep(stack: Stack) {
    if !has(stack.program("vulkaninfo")) {
        return;
    }
    let mut world = World::with(stack, &[]);
    world
        .set("NODEVICE_SELECT", "1")
        .set("VKPICK_LOG", "error")
        .lavapipe();
    let lavapipe = survey_with(&world, "VKPICK_DISABLE=1");
    let names: Vec<&str> = lavapipe
        .extensions
        .iter()
        .chain(&lavapipe.features)
        .map(String::as_str)
        .collect();
    assert!(names.len() > 140);
    for name in &names {
        let left = survey_with(&world, &format!("VKPICK_MASK={name}"));
        assert!(
            !left.extensions.contains(*name) && !left.features.contains(*name),
            "{name} is still offered"
        );
    }

    for is_above in [false, true] {
        if is_above {
            world.move_validation_above();
        }
        let job = json!({
            "api": lavapipe.newest_api,
            "layers": if is_above { vec![] } else { vec![VALIDATION] },
            "instance_extensions": ["VK_KHR_surface", "VK_KHR_get_surface_capabilities2", "VK_EXT_debug_report"],
            "takes_all": feature_structs(Api(1, lavapipe.newest_api)),
            "scenario": { "sweep": ["VKPICK_MASK", ([&[""], &names[..]].concat())] },
        });
        let outcome = world.job(&["LD_DEBUG=files"], job);
        assert!(outcome.stderr.contains("libVkLayer_khronos_validation.so"));
        let reports = outcome.reports();
        assert_eq!(
            reports
                .iter()
                .filter(|report| report["result"] == 0)
                .count(),
            names.len() + 1
        );
        let rounds: Vec<&str> = outcome
            .stdout
            .split("REPORT")
            .map(|text| text.split_once('\n').map_or("", |(_, rest)| rest))
            .collect();
        let usual = complaints(outcome.stdout.split("REPORT").next().unwrap());
        for ((name, output), report) in names.iter().zip(&rounds[1..]).zip(&reports[1..]) {
            let new: Vec<String> = complaints(output).difference(&usual).cloned().collect();
            assert!(
                new.is_empty(),
                "{name}, validation above: {is_above}: {new:#?}"
            );
            assert!(!strings(&report["taken"]["extensions"]).contains(&(*name).to_owned()));
        }
    }
}

#[test]
fn each_name_masked_on_the_system_stack() {
    sweep(Stack::System);
}

#[test]
fn each_name_masked_on_the_new_stack() {
    sweep(Stack::New);
}

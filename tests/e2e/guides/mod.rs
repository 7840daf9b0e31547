//! Every block of the three guides, taken from its page and checked by its effect.

mod laptop;
mod machine_learning;
mod vulkan_tests;

use std::os::unix::fs::PermissionsExt;

use crate::world::machines::cuda_name;
use crate::world::masks::{Told, figures_job};
use crate::world::*;

/// Each guide, and its tests.
const GUIDES: [(&str, &str); 3] = [
    (
        include_str!("../../../docs/laptop.md"),
        include_str!("laptop.rs"),
    ),
    (
        include_str!("../../../docs/machine-learning.md"),
        include_str!("machine_learning.rs"),
    ),
    (
        include_str!("../../../docs/vulkan-tests.md"),
        include_str!("vulkan_tests.rs"),
    ),
];

/// The programs that the guides name. Each is the headless program here.
const STAND_INS: [&str; 9] = [
    "program",
    "game",
    "tests",
    "gpu-tests",
    "render",
    "solver",
    "llama-server",
    "sd-cli",
    "jupyter",
];

/// Each line of a section's `sh` blocks, and each other block whole. The caller's pattern must take them all.
fn steps<const COUNT: usize>(heading: &str) -> [String; COUNT] {
    let section = GUIDES
        .iter()
        .flat_map(|(page, _)| page.split("\n## "))
        .find(|section| section.lines().next() == Some(heading))
        .unwrap();
    let blocks = section
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap());
    let steps = blocks.flat_map(|(language, text)| {
        if language == "sh" {
            text.lines().collect()
        } else {
            vec![text]
        }
    });
    steps
        .map(str::to_owned)
        .collect::<Vec<_>>()
        .try_into()
        .unwrap()
}

fn shell(world: &World, variables: &[&str], line: &str, job: Value) -> Outcome {
    for name in STAND_INS {
        let path = format!("home/{name}");
        world.write(
            &path,
            format!("#!/bin/sh\nexec {} '{job}'", headless().display()),
        );
        std::fs::set_permissions(world.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
    }
    world.link(VKPICK, "home/vkpick");
    world.link("/usr/bin/env", "home/srun");
    let line = format!("PATH=$HOME:$PATH; {}", line.replace("%command%", "./game"));
    world.run(variables, "sh", &["-c", &line])
}

/// Runs a line that saves a choice.
fn save(world: &World, line: &str) {
    shell(world, &[], line, json!({})).ok();
}

fn gets(world: &World, variables: &[&str], line: &str) -> String {
    shell(world, variables, line, json!({ "api": 3 }))
        .ok()
        .devices()
        .join(" ")
}

fn as_program(world: &World, exe: &str, job: Value) -> Outcome {
    world.link(headless(), exe);
    world.run(&[], world.path(exe), &[&job.to_string()]).ok()
}

fn extensions(outcome: Outcome) -> String {
    strings(&outcome.ok().report()["offers"][0]["extensions"]).join(" ")
}

/// What the device at this place tells the program that a line starts.
fn told(world: &World, line: &str, place: usize) -> Told {
    Told::to(&shell(world, &[], line, figures_job()).ok(), place)
}

/// The devices and the CUDA GPUs of the program that a line starts.
fn gets_in_both_apis(world: &World, variables: &[&str], line: &str) -> (String, String) {
    let (launcher, _) = line.split_once(" -- ").unwrap();
    let asked = format!("{launcher} -- printenv CUDA_VISIBLE_DEVICES");
    let cuda = shell(world, variables, &asked, json!({})).ok().stdout;
    (gets(world, variables, line), cuda.trim().to_owned())
}

#[test]
fn every_section_has_a_test() {
    for (page, tests) in GUIDES {
        let headings: Vec<&str> = page
            .lines()
            .filter_map(|line| line.strip_prefix("## "))
            .collect();
        assert!(headings.len() >= 5);
        for heading in headings {
            assert!(tests.contains(&format!("steps({heading:?})")), "{heading}");
        }
    }
}

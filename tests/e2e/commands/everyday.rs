//! What people see on a terminal of 80 columns. `SNAPSHOTS=overwrite` writes the snapshots anew.

use snapbox::{assert_data_eq, file};

use crate::world::*;

#[track_caller]
fn fitting(typescript: String) -> String {
    for line in typescript.lines() {
        assert!(line.chars().count() <= 80, "{line}");
    }
    typescript
}

#[test]
fn on_a_laptop() {
    if !has_namespaces() {
        return;
    }
    let typescript = World::everyday_laptop().session(&[
        "vkpick",
        "vkpick use intel",
        "vkpick use intel --skip-drivers",
        "vkpick use nvidia --exe game",
        "vkpick list",
        "vkpick use",
        "game",
        "vkpick ps",
        "vkpick ps game",
        "vkpick use nvidia --engine DXVK",
        "vkpick use nvidia --engine DXVK --skip-drivers",
        "vkpick use --reset",
        "vkpick use --reset --all",
        "vkpick run --use intel -- true",
        "vkpick doctor",
    ]);
    assert_data_eq!(fitting(typescript), file!["snapshots/laptop.txt"].raw());
}

#[test]
fn on_a_server_with_four_identical_cards() {
    if !has_namespaces() {
        return;
    }
    let world = World::without_hardware();
    let typescript = world
        .gpus(&["a100@1", "a100@2", "a100@3", "a100@4"])
        .session(&[
            "vkpick",
            "vkpick use 2",
            "vkpick list",
            "vkpick use",
            "game",
            "vkpick ps",
            "vkpick use --reset",
            "vkpick run --use 1 -- true",
            "vkpick run --use nvidia -- true",
            "vkpick env 1 | grep SHOW",
            "vkpick doctor",
        ]);
    assert_data_eq!(fitting(typescript), file!["snapshots/server.txt"].raw());
}

#[test]
fn with_no_gpu() {
    if !has_namespaces() {
        return;
    }
    let world = World::without_hardware();
    world.distribution("ID=debian");
    let typescript = world.session(&[
        "vkpick",
        "vkpick use nvidia",
        "vkpick use",
        "vkpick ps",
        "vkpick run --check -- true",
        "vkpick doctor",
        "vkpick use --reset",
    ]);
    assert_data_eq!(fitting(typescript), file!["snapshots/no_gpu.txt"].raw());
}

#[test]
fn the_short_help_and_mistyped_commands() {
    if !has_namespaces() {
        return;
    }
    let typescript = World::without_hardware().session(&[
        "vkpick -h",
        "vkpick run -h",
        "vkpick use -h",
        "vkpick check -h",
        "vkpick use nvidia vkcube",
        "vkpick inspec",
        "vkpick lst",
    ]);
    assert_data_eq!(fitting(typescript), file!["snapshots/help.txt"].raw());
}

#[test]
fn every_help_page_fits() {
    if !has_namespaces() {
        return;
    }
    let all =
        "for it in '' list run use ps env check config doctor install uninstall completions man";
    let script = format!("{all}; do vkpick $it -h; vkpick $it --help; done");
    let typescript = World::without_hardware().session(&[&script]);
    let (_, pages) = typescript.split_once('\n').unwrap();
    assert_eq!(fitting(pages.to_owned()).matches("Usage:").count(), 26);
}

#[test]
fn in_a_pipe_nothing_is_cut_or_wrapped() {
    if !has_namespaces() {
        return;
    }
    let typescript =
        World::everyday_laptop().session(&["vkpick list | cat", "vkpick use -h | cat"]);
    assert!(typescript.contains("VULKAN") && typescript.contains("0000:01:00.0"));
    assert!(
        typescript.contains("a vendor, a type, an address or a UUID; or several, between commas\n")
    );
}

#[test]
fn the_readmes_console_examples_are_real() {
    if !has_namespaces() {
        return;
    }
    let blocks = include_str!("../../../README.md")
        .split("```console\n")
        .skip(1);
    let shown: String = blocks
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect();
    let typed: Vec<&str> = shown
        .lines()
        .filter_map(|line| line.strip_prefix("$ "))
        .collect();
    assert!(typed.len() >= 3);
    let world = World::everyday_laptop();
    assert_eq!(world.session(&typed), shown.replace("\n\n$", "\n$"));
}

//! `install --flatpak all`. scripts/checks/sandboxes.sh tries it in a real Flatpak.

use crate::world::doctor::{DOCTOR, assert_findings, healthy};
use crate::world::flatpak::GLOBAL_OVERRIDES;
use crate::world::release::on_each_loader;
use crate::world::*;

const APP: &str = "org.example.App";
const INSTALL: [&str; 3] = ["install", "--flatpak", "all"];
const MOUNT_POINT: &str =
    "home/.var/app/org.example.App/config/vulkan/implicit_layer.d/VkLayer_vkpick_64.json";

fn is_covered(world: &World) -> bool {
    world.job_in_flatpak(APP, json!({})).devices() == DESKTOP_FILTERED
}

fn manifests(world: &World) -> usize {
    let files = world.files("home");
    files
        .iter()
        .filter(|it| it.contains("VkLayer_vkpick"))
        .count()
}

#[test]
fn it_grants_only_our_own_files_and_gives_the_users_overrides_back() {
    for world in stacks().map(World::bare) {
        world.gpus(DESKTOP);
        for theirs in [
            "",
            "[Context]\nfilesystems=xdg-config/gtk-4.0:ro;\n\n[Environment]\nA=b\n",
        ] {
            if !theirs.is_empty() {
                world.write(GLOBAL_OVERRIDES, theirs);
            }
            for before in [&["install"][..], &["install", "--flatpak", APP], &INSTALL] {
                world.vkpick(before).ok();
            }
            world
                .vkpick(&INSTALL)
                .ok()
                .printed(&["every Flatpak", "The layer is on"]);
            assert!(is_covered(&world));
            assert_eq!(
                (world.sees(&[]), manifests(&world)),
                (strings(&json!(DESKTOP_FILTERED)), 1)
            );
            let overrides = world.read(GLOBAL_OVERRIDES);
            let grants = overrides
                .split(['=', ';'])
                .filter(|it| it.starts_with("xdg-") && !theirs.contains(it));
            let wanted = [
                "xdg-config/vkpick:ro",
                "xdg-data/vkpick:ro",
                "xdg-config/vulkan/implicit_layer.d/VkLayer_vkpick_64.json:ro",
            ];
            assert_eq!(Vec::from_iter(grants), wanted);

            world.write(MOUNT_POINT, "").vkpick(&["uninstall"]).ok();
            assert!(!is_covered(&world));
            let left = std::fs::read_to_string(world.path(GLOBAL_OVERRIDES));
            assert_eq!(left.unwrap_or_default(), theirs);
            assert_eq!(world.files("home").len(), usize::from(!theirs.is_empty()));
        }
    }
}

#[test]
fn it_lasts_through_later_installs_until_it_is_withdrawn() {
    let world = World::bare(Stack::System);
    world.gpus(DESKTOP).vkpick(&INSTALL).ok();
    world.write(MOUNT_POINT, "");
    for again in [&["install"][..], &["install", "--flatpak", APP]] {
        assert_eq!(world.vkpick(again).ok().messages(), [""; 0]);
        assert!(is_covered(&world) && world.read(MOUNT_POINT).is_empty());
    }
    for refused in [
        ["install", "--libdir", "elsewhere"],
        ["uninstall", "--flatpak", APP],
    ] {
        world
            .vkpick(&refused)
            .said_once(&["uninstall --flatpak all"]);
    }
    world.vkpick(&["uninstall", "--flatpak", "all"]).ok();
    assert!(!is_covered(&world) && !world.path(MOUNT_POINT).exists());
    assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
    world.vkpick(&["install"]).ok();
    assert!(!world.path("home/.config/vulkan").exists() && manifests(&world) == 1);
}

#[test]
fn it_follows_a_moved_home() {
    let mut world = World::bare(Stack::System);
    world.gpus(DESKTOP).vkpick(&INSTALL).ok();
    std::fs::rename(world.path("home"), world.path("moved")).unwrap();
    std::fs::create_dir(world.path("home")).unwrap();
    let home = world.text_path("moved");
    world.set("HOME", &home).vkpick(&["install"]).ok();
    assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
    world.vkpick(&["uninstall"]).ok();
    assert_eq!(world.files("moved"), [""; 0]);
}

#[test]
fn what_flatpak_leaves_after_a_reset_of_the_overrides_harms_no_program() {
    for world in on_each_loader() {
        let manifest = "sandbox/vulkan/implicit_layer.d/VkLayer_vkpick.json";
        let usual = world.gpus(DESKTOP).queries(&[]);
        let config = format!(
            "XDG_CONFIG_HOME={}",
            world.write(manifest, "").text_path("sandbox")
        );
        assert_eq!(world.queries(&[&config]), usual);
    }
}

#[test]
fn nothing_is_claimed_for_flatpaks_that_lack_the_layer() {
    for world in healthy() {
        let speaks_for_all = || {
            !world
                .vkpick(&["use", "0"])
                .ok()
                .stdout
                .contains("except in Flatpaks")
        };
        assert!(speaks_for_all());
        world.install_flatpak(APP);
        assert!(!speaks_for_all());
        assert_findings(
            world.vkpick(DOCTOR),
            &[&["note sandbox", APP, "--flatpak all"]],
        );
        let for_one = ["use", "0", "--flatpak", APP];
        world
            .vkpick(&for_one)
            .printed(&["lacks the layer", "no effect yet"]);

        world.vkpick(&INSTALL).ok();
        assert!(speaks_for_all());
        assert_findings(world.vkpick(DOCTOR), &[]);
        let answer = world.vkpick(&for_one).ok();
        answer.printed(&["cannot be tried", "10de:2520 --flatpak org.example.App"]);
        world
            .vkpick(&["use", "0", "--flatpak", "firefox"])
            .said(&["no application ID"]);
    }
}

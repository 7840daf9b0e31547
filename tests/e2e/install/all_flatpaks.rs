//! `install --flatpak all`. scripts/checks/sandboxes.sh tries it in a real Flatpak.

use crate::world::doctor::{DOCTOR, assert_findings, healthy};
use crate::world::flatpak::GLOBAL_OVERRIDES;
use crate::world::*;

const APP: &str = "org.example.App";
const INSTALL: [&str; 3] = ["install", "--flatpak", "all"];
const OWN_OVERRIDES: &str = "home/.local/share/flatpak/overrides/org.example.App";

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
fn it_grants_three_directories_and_gives_the_users_overrides_back() {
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
                "xdg-config/vulkan:ro",
            ];
            assert_eq!(Vec::from_iter(grants), wanted);

            world.write(
                &format!("home/.var/app/{APP}/cache/vkpick/drivers-host"),
                "",
            );
            world.vkpick(&["uninstall"]).ok();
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
    for again in [&["install"][..], &["install", "--flatpak", APP]] {
        assert_eq!(world.vkpick(again).ok().messages(), [""; 0]);
        assert!(is_covered(&world) && manifests(&world) == 1);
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
    assert!(!is_covered(&world));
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
fn no_other_manifest_is_hidden_or_shown_and_no_grant_of_the_users_is_lost() {
    let world = World::bare(Stack::System);
    let hosts = "home/.config/vulkan/icd.d/own.json";
    world
        .write(hosts, "{}")
        .vkpick(&INSTALL)
        .said_once(&["own.json"]);
    world.vacate(hosts);
    assert_eq!(world.files("home"), [""; 0]);

    let theirs = "[Context]\nfilesystems=xdg-config/vkpick:ro;xdg-config/vulkan:ro;\n";
    let layers = format!(".var/app/{APP}/config/vulkan/implicit_layer.d");
    world.write(&format!("home/{layers}/other.json"), "{}");
    world.write(GLOBAL_OVERRIDES, theirs).vkpick(&INSTALL).ok();
    assert!(world.read(OWN_OVERRIDES).contains("!xdg-config/vulkan;"));
    assert_eq!(world.files(&format!("home/{layers}")).len(), 2);

    world.vkpick(&["uninstall"]).ok();
    assert_eq!(world.read(GLOBAL_OVERRIDES), theirs);
    assert_eq!(world.files("home").len(), 2);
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

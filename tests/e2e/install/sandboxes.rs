//! Flatpak's and Steam's layouts, as far as directories and variables make them.

use crate::world::*;

const APP: &str = "org.example.App";
const OVERRIDES: &str = "home/.local/share/flatpak/overrides/org.example.App";

#[test]
fn a_flatpak_gets_the_layer_ahead_of_mesas_and_the_grant_for_the_policy() {
    for world in stacks().map(World::bare) {
        let own = world.text_path(&format!("home/.var/app/{APP}"));
        let sandbox = [
            format!("XDG_CONFIG_HOME={own}/config"),
            format!("XDG_DATA_HOME={own}/data"),
        ];
        let sandbox = sandbox.each_ref().map(String::as_str);
        // The runtime's directory for Mesa's layer comes between the two.
        world
            .gpus(DESKTOP)
            .mesa(Mesa::Absent)
            .link(MESA_MANIFEST, "xdg/vulkan/implicit_layer.d/mesa.json");
        world.run(&sandbox[1..], VKPICK, &["install"]).ok();
        world.job(&sandbox, json!({})).said_once(&["Mesa's"]);

        for theirs in [
            "",
            "[Environment]\nA=b\n",
            "[Context]\nshared=ipc;\nfilesystems=~/Games;\n\n[Environment]\nA=b\n",
        ] {
            if !theirs.is_empty() {
                world.write(OVERRIDES, theirs);
            }
            world.vkpick(&["install", "--flatpak", APP]).ok();
            world.vkpick(&["install", "--flatpak", APP]).ok();
            let outcome = world.job(&sandbox, json!({}));
            assert_eq!(
                (outcome.devices().join(" "), &*outcome.stderr),
                (DESKTOP_FILTERED.join(" "), "")
            );
            assert_eq!(
                world
                    .read(OVERRIDES)
                    .matches("xdg-config/vkpick:ro;")
                    .count(),
                1
            );
            assert_eq!(world.sees(&[]).len(), DESKTOP.len());
            world.vkpick(&["uninstall", "--flatpak", APP]).ok();
            assert_eq!(world.files("home/.var"), [""; 0]);
            assert_eq!(
                std::fs::read_to_string(world.path(OVERRIDES)).unwrap_or_default(),
                theirs
            );
        }
        world
            .vkpick(&["install", "--flatpak", "../a.b.c"])
            .said_once(&["no application ID"]);
        world
            .vkpick(&["install", "--flatpak", "org.example.Typo"])
            .said_once(&["no application of that ID"]);
    }
}

#[test]
fn plain_uninstall_reaches_every_flatpak_install_and_no_other_application() {
    const OTHERS: &str = ".local/share/flatpak/overrides/org.example.Other";
    let world = World::bare(Stack::System);
    world
        .write("home/.var/app/org.example.Other/data/saves", "")
        .write(
            &format!("home/{OTHERS}"),
            "[Context]\nfilesystems=xdg-config/vkpick:ro;\n",
        );
    for app in [APP, "com.valvesoftware.Steam"] {
        world.vkpick(&["install", "--flatpak", app]).ok();
    }
    let manifest =
        format!("home/.var/app/{APP}/config/vulkan/implicit_layer.d/VkLayer_vkpick_64.json");
    let as_written = world.read(&manifest);
    // An edited manifest stays, so that application still needs the policy.
    world.write(&manifest, format!("{as_written}\n"));
    world
        .vkpick(&["uninstall", "--flatpak", APP])
        .said_once(&["left"]);
    assert!(world.write(&manifest, as_written).path(OVERRIDES).exists());
    let staged = ["uninstall", "--destdir", "stage"];
    world.vkpick(&staged).ok().printed(&["no install"]);
    assert!(
        !world
            .vkpick(&["uninstall"])
            .ok()
            .stdout
            .contains("no install")
    );
    assert_eq!(
        world.files("home"),
        [OTHERS, ".var/app/org.example.Other/data/saves"]
    );
}

#[test]
fn in_steams_container_the_hosts_policy_and_the_users_both_apply() {
    for mut world in worlds(DESKTOP).filter(|_| has_namespaces()) {
        world
            .replace("/etc")
            .replace("/run")
            .write("root/run/host/etc/vkpick/policy.toml", "deny = '4090'");
        assert_eq!(world.policy("prefer = 'intel'").sees(&[]), LAPTOP);
    }
}

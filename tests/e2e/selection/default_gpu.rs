//! Which GPU is the default, on machines whose firmware misleads.

use crate::world::machines::towers;
use crate::world::*;

const IGPU: &str = "780m@5";
const CARD: &str = "rtx3060@1";

/// Each is a file under /sys/class/drm that is switched on, and then the default and the other GPU.
const MACHINES: [(&[&str], [&str; 2]); 9] = [
    // The lid is closed.
    (
        &["card5-eDP-1/status", "card1-HDMI-A-1/enabled"],
        [IGPU, CARD],
    ),
    (
        &["card5-DP-2/status", "card1-HDMI-A-1/enabled"],
        [CARD, IGPU],
    ),
    (&["card5-eDP-1/enabled"], [IGPU, CARD]),
    (
        &["card5-LVDS-1/enabled", "card1-HDMI-A-1/enabled"],
        [IGPU, CARD],
    ),
    (
        &[
            "card5-DSI-1/enabled",
            "card1-DP-2/enabled",
            "card1/boot_display",
        ],
        [IGPU, CARD],
    ),
    (&["card5-DP-2/enabled"], [IGPU, CARD]),
    (&["card5-DP-2/enabled", "card1-DP-2/enabled"], [CARD, IGPU]),
    (&["card5/boot_display"], [IGPU, CARD]),
    (&[], [CARD, IGPU]),
];

#[test]
fn a_panel_beats_a_screen_which_beats_the_boot_flags() {
    for (files, [default, other]) in MACHINES.into_iter().filter(|_| has_namespaces()) {
        for mut world in worlds(&[IGPU, CARD]) {
            world
                .replace("/sys")
                .connector(1, "disabled")
                .connector(5, "disabled");
            world.write("root/sys/bus/pci/devices/0000:01:00.0/boot_vga", "1\n");
            world.write("root/sys/class/drm/card1-eDP-2/enabled", "disabled\n");
            world.write("root/sys/class/drm/card1-eDP-2/status", "disconnected\n");
            for file in files {
                let on = match file.rsplit('/').next() {
                    Some("enabled") => "enabled\n",
                    Some("status") => "connected\n",
                    _ => "1\n",
                };
                world.write(&format!("root/sys/class/drm/{file}"), on);
            }
            let firsts = [
                "DRI_PRIME=0",
                "DRI_PRIME=1",
                "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE=1",
            ]
            .map(|variable| world.sees(&[variable]).remove(0));
            assert_eq!(firsts, [default, other, default], "{files:?}");
            let printed = world.vkpick(&["env", "nvidia"]).ok().stdout;
            assert_eq!(
                printed.contains("RENDER_OFFLOAD=1"),
                default == IGPU,
                "{files:?}"
            );
        }
    }
}

#[test]
fn only_mesas_words_for_true_force_the_default_gpu() {
    for world in towers("rtx4090@2") {
        let first = |word: &str| {
            let forced = format!("MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE={word}");
            world.sees(&[&forced, "VKPICK_ORDER=memory"]).remove(0)
        };
        assert_eq!([first("Y"), first("on")], [CARD, "rtx4090@2"]);
    }
}

#[test]
fn two_cards_keep_their_numbers_while_the_monitor_is_off() {
    const IN_ORDER: [&str; 2] = ["rtx3060@2", "rtx3060@1"];
    for mut world in worlds(&["rtx3060@1", "rtx3060@2"]).filter(|_| has_namespaces()) {
        world.screen_on(2).connector(1, "disabled");
        for connector in ["card2-DP-1", "card1-Writeback-1"] {
            let status = format!("root/sys/class/drm/{connector}/status");
            world.write(&status, "connected\n");
        }
        for state in ["enabled", "disabled"] {
            world.connector(2, state);
            assert_eq!(world.sees(&[]), IN_ORDER, "{state}");
            let first = world.launch(&[], &["--only", "0"], json!({}));
            assert_eq!(first.devices(), IN_ORDER[..1], "{state}");
        }
    }
}

//! Programs that the built-in policy knows, and must not move.

use crate::world::*;

fn windowed() -> Value {
    json!({ "api": 3, "instance_extensions": ["VK_KHR_surface", WINDOW_SURFACE] })
}

#[test]
fn each_keeps_the_systems_order_and_its_fallback() {
    for world in worlds(DESKTOP) {
        // Any library will do under that name.
        let library = world.path("lib/libQt6Quick.so.6");
        std::fs::copy(simulated_driver(), library).unwrap();
        let quick = "LD_PRELOAD=libQt6Quick.so.6";
        for (exe, variable) in [
            ("soffice.bin", NO_VARIABLE),
            ("gnome-remote-desktop-daemon", NO_VARIABLE),
            ("jay", NO_VARIABLE),
            ("any", quick),
        ] {
            let outcome = world.run(
                &[variable],
                world.headless_named(exe),
                &[&windowed().to_string()],
            );
            assert_eq!(outcome.devices(), DESKTOP_UNFILTERED, "{exe}");
        }
        // The compute instance of a Qt Quick program wants the best card.
        assert_eq!(world.sees(&[quick]), DESKTOP_FILTERED);
        let clvk = world.job(&[], json!({ "api": 3, "name": "clvk", "engine": "clvk" }));
        assert_eq!(
            clvk.devices(),
            [&DESKTOP_FILTERED[..], &["llvmpipe"]].concat()
        );
    }
}

#[test]
fn mesas_variable_may_name_a_type() {
    for world in worlds(DESKTOP) {
        for (value, seen) in [
            ("igpu", "iris@0 rtx4090@2 rtx3060@1"),
            ("Integrated!", "iris@0"),
            ("cpu!", "llvmpipe"),
            ("vgpu!", "rtx4090@2 rtx3060@1 iris@0"),
        ] {
            assert_eq!(
                world
                    .sees(&[&format!("MESA_VK_DEVICE_SELECT={value}")])
                    .join(" "),
                seen
            );
        }
    }
}

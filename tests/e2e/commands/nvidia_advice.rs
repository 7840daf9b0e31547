//! What `vkpick doctor` says of NVIDIA's cards is right, and does no harm to a driver that works.

use crate::world::doctor::*;
use crate::world::skipping::driver;
use crate::world::*;

#[test]
fn the_installed_version_is_named_and_no_package() {
    for release in ["ID=debian", "ID=ubuntu", "ID=fedora", "ID=arch", "ID=suse"] {
        for (module, fix) in [
            ("580.95.05", "driver 580.95.05"),
            ("", "with its kernel module"),
        ] {
            for world in healthy() {
                world.gpus(&["iris@0"]).write("root/dev/nvidiactl", "");
                world.distribution(release);
                if !module.is_empty() {
                    world.write("root/sys/module/nvidia/version", module);
                }
                let report = world.vkpick_with(&["NVIDIA_DRIVER_CAPABILITIES=all"], DOCTOR);
                for harmful in ["nvidia-", "SERIES"] {
                    assert!(!report.stdout.contains(harmful), "{report:?}");
                }
                assert_findings(report, &[&["problem no_driver", "nvidia GPU", fix]]);
            }
        }
    }
}

#[test]
fn nouveau_holds_the_card_of_nvidias_driver() {
    let change = |world: &mut World| {
        world.gpus(&["iris@0"]).bind(1, "nouveau");
        driver(world, "nvidia_icd", &[]);
    };
    check(
        &[],
        change,
        &[&[
            "problem wrong_kernel_driver",
            "nouveau holds it",
            "NVIDIA's driver",
        ]],
    );
}

#[test]
fn a_containers_variables_count_only_beside_an_nvidia_device() {
    let only_intel = |world: &mut World| {
        world.gpus(&["iris@0"]);
        std::fs::remove_dir_all(world.path("root/sys/bus/pci/devices/0000:01:00.0")).unwrap();
    };
    check(
        &["NVIDIA_DRIVER_CAPABILITIES=compute,utility"],
        only_intel,
        &[],
    );
    check(&["CUDA_VISIBLE_DEVICES=MIG-a1a1"], only_intel, &[]);
}

#[test]
fn the_display_capability_brings_the_driver_too() {
    check(
        &["NVIDIA_DRIVER_CAPABILITIES=compute,display"],
        |world| _ = world.write("root/dev/nvidiactl", "").gpus(&["iris@0"]),
        &[&["problem no_driver", "nvidia GPU"]],
    );
}

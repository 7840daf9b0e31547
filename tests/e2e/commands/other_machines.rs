//! `vkpick doctor` on ARM boards, in WSL and in virtual machines.

use crate::world::doctor::*;
use crate::world::skipping::driver;
use crate::world::*;

/// A machine with no GPU on any bus, and with only these devices.
fn without_gpus(world: &mut World, devices: &[&str]) {
    std::fs::remove_dir_all(world.path("root/sys/bus")).unwrap();
    world.gpus(devices);
    world.distribution("ID=arch");
}

fn add_wsls_gpu(world: &World) {
    world
        .pci_device(4, ["030200", "1414", "008e"])
        .bind(4, "dxgkrnl");
}

#[test]
fn wsl_needs_dozen() {
    let change = |world: &mut World| {
        without_gpus(world, &["llvmpipe"]);
        add_wsls_gpu(world);
    };
    check(
        &[],
        change,
        &[&[
            "problem no_driver",
            "WSL GPU",
            "dxgkrnl",
            "Dozen",
            "install vulkan-dzn",
        ]],
    );
    let with_dozen = |world: &mut World| {
        change(world);
        driver(world, "dzn_icd", &["dozen4060"]);
    };
    check(&[], with_dozen, &[]);
}

#[test]
fn a_driver_that_fails_when_it_is_asked_for_devices() {
    let change = |world: &mut World| {
        without_gpus(world, &["llvmpipe"]);
        add_wsls_gpu(world);
        let fault =
            "fail = { call = 'vkEnumeratePhysicalDevices', nth = 1, forever = true, result = -3 }";
        world.driver(
            "dzn_icd",
            &format!("device = [{{ model = 'dozen4060' }}]\n{fault}"),
        );
    };
    check(
        &[],
        change,
        &[&["problem broken_driver", "WSL GPU", "dzn_icd.json fails"]],
    );
}

#[test]
fn a_boards_gpu_is_named_with_its_kernel_driver() {
    const MALI: &str = "rockchip,rk3588-mali\0arm,mali-valhall\0";
    for (compatible, kernel_driver, expected) in [
        (
            MALI,
            "mali",
            ["problem no_driver", "Mali GPU", "libmali.so"],
        ),
        (
            MALI,
            "panthor",
            ["problem no_driver", "PanVK", "install vulkan-panfrost"],
        ),
        (
            "brcm,2712-v3d\0",
            "v3d",
            ["problem no_driver", "V3DV", "install vulkan-broadcom"],
        ),
        (
            "arm,mali-450\0",
            "lima",
            ["problem no_device", "Mali GPU", "no known Vulkan driver"],
        ),
        (
            "acme,gpu\0",
            "acme",
            ["problem no_device", "acme,gpu", "its vendor's"],
        ),
    ] {
        let change = |world: &mut World| {
            without_gpus(world, &["llvmpipe"]);
            world.board_device("fb000000.gpu", compatible, kernel_driver);
            world.board_device("feb50000.serial", "snps,dw-apb-uart\0", "dw-apb-uart");
        };
        let bound = format!("kernel driver {kernel_driver})");
        check(
            &[],
            change,
            &[&[&expected[..], &["fb000000.gpu", &bound]].concat()],
        );
    }
}

#[test]
fn a_boards_vulkan_driver_under_the_vendors_kernel_driver() {
    let change = |world: &mut World| {
        without_gpus(world, &["llvmpipe"]);
        world.board_device("fb000000.gpu", "arm,mali-valhall\0", "mali");
        driver(world, "panfrost_icd", &[]);
    };
    check(
        &[],
        change,
        &[&["problem wrong_kernel_driver", "mali holds it", "panthor"]],
    );
    let working = |world: &mut World| {
        change(world);
        driver(world, "mali", &["mali"]);
    };
    check(&[], working, &[]);
}

#[test]
fn a_guest_with_no_device_is_offered_lavapipe() {
    const OFFER: &str = "install vulkan-swrast";
    let guest = |world: &mut World| {
        without_gpus(world, &[]);
        world.vacate(&format!("{DRIVERS}/sim.json"));
    };
    check(
        &[],
        guest,
        &[&["problem no_device", "no GPU is on any bus", OFFER]],
    );
    for (ids, kernel_driver, expected) in [
        (
            ["030000", "15ad", "0405"],
            "vmwgfx",
            ["problem no_device", "VMware GPU"],
        ),
        (
            ["030000", "1af4", "1050"],
            "virtio-pci",
            ["problem no_driver", "Venus"],
        ),
    ] {
        let change = |world: &mut World| {
            guest(world);
            world.pci_device(2, ids).bind(2, kernel_driver);
        };
        check(
            &[],
            change,
            &[&[&expected[..], &[kernel_driver, OFFER]].concat()],
        );
    }
}

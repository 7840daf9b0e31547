//! The command finds and loads the same drivers as the loader.

use crate::platform::{ELEVATED, adapter_key, laptop, plug_in_adapter, set_value};
use crate::world::*;

const REGISTERED_DRIVERS: &str = r"HKLM\Software\Khronos\Vulkan\Drivers";

#[test]
fn an_elevated_terminal_accuses_no_driver() {
    let world = laptop();
    world.driver("broken", "crash = true\ndevice = [{ model = 'mali' }]");
    let manifest = world.text_path(&format!("{DRIVERS}/broken.json"));
    set_value(&world, REGISTERED_DRIVERS, &manifest, "REG_DWORD", "0");
    let elevated = world.run(&[ELEVATED], VKPICK, &["doctor"]);
    elevated.printed(&["crashed", "one by one", "ordinary terminal"]);
    assert!(!elevated.stdout.contains("the driver of"), "{elevated:?}");

    let ordinary = world.vkpick(&["doctor"]);
    ordinary.printed(&["broken.json crashed"]);
    assert!(
        !ordinary.stdout.contains("sim.json crashed"),
        "{ordinary:?}"
    );
}

#[test]
fn a_driver_may_need_dlls_that_lie_beside_it() {
    let world = laptop();
    let compile = |output: &str, more: &str| {
        succeed(
            std::process::Command::new("x86_64-w64-mingw32-gcc")
                .arg(format!("{CHECKOUT}/tests/rig/wine/needy-driver.c"))
                .args([more, "-shared", "-o", output])
                .current_dir(world.path("drivers")),
        )
    };
    compile("helper.dll", "-DHELPER");
    compile("needy.dll", "helper.dll");
    world.driver_manifest("needy", world.text_path("drivers/needy.dll"));
    let manifest = world.text_path(&format!("{DRIVERS}/needy.json"));
    set_value(&world, REGISTERED_DRIVERS, &manifest, "REG_DWORD", "0");
    world.vkpick(&["doctor"]).ok();

    world.vacate("drivers/helper.dll");
    world
        .vkpick(&["doctor"])
        .printed(&["needy.json", "cannot be loaded"]);
}

#[test]
fn the_driver_of_a_card_that_is_gone_is_passed_over() {
    let world = laptop();
    set_value(
        &world,
        &adapter_key("0042"),
        "VulkanDriverName",
        "REG_SZ",
        r"C:\gone.json",
    );
    plug_in_adapter(&world, "0043");
    world.vkpick(&["doctor"]).ok();
    plug_in_adapter(&world, "0042");
    world
        .vkpick(&["doctor"])
        .printed(&["problem: ", "gone.json"]);
}

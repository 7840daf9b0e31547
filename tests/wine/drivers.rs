//! The command finds and loads the same drivers as the loader.

use crate::habits::{ELEVATED, laptop, set_value};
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

//! A real program on a real driver.

use crate::world::*;

#[test]
#[ignore = "scripts/check-windows.sh builds vulkaninfo.exe, starts a display and runs this"]
fn vulkaninfo_on_lavapipe_shows_the_layers_effect() {
    let mut world = World::bare(Stack::Wine);
    for name in ["DISPLAY", "XAUTHORITY"] {
        world.set(name, &std::env::var(name).unwrap());
    }
    // Wine's bridge leads to the host's loader, which is to find lavapipe and nothing else.
    let lavapipe = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    world.set("VK_ICD_FILENAMES", &lavapipe).set("NODEVICE_SELECT", "1");
    world.set("WINEVK_DRIVER_FILES", r"C:\windows\system32\winevulkan.json");
    let vulkaninfo = rig("windows/vulkaninfo/vulkaninfo.exe");
    let run =
        |flags: &[&str]| world.vkpick(&[&["run"], flags, &["--", &wine::windows_path(&vulkaninfo)]].concat());
    let offers = |outcome: Outcome| {
        let outcome = outcome.ok();
        assert!(outcome.device_names()[0].starts_with("llvmpipe"), "{outcome:?}");
        let words = outcome.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        ["VK_KHR_push_descriptor :", "shaderFloat64 = true"].map(|offer| words.contains(offer))
    };

    assert_eq!(offers(world.run(&[], &vulkaninfo, &[])), [true, true]);
    assert_eq!(offers(run(&["--mask", "VK_KHR_push_descriptor"])), [false, true]);
    run(&["--log", "info"]).ok().said(&["enabled", "shaderInt8"]);
    run(&["--deny", "llvmpipe"]).said(&["every device is hidden"]);
    world.policy("mask = 'shaderFloat64'").vkpick(&["install"]).ok();
    assert_eq!(offers(world.run(&[], &vulkaninfo, &[])), [true, false]);
}

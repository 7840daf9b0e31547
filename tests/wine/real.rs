//! A real program on a real driver.

use crate::world::*;

#[test]
#[ignore = "scripts/checks/windows.sh builds vulkaninfo.exe, starts a display and runs this"]
fn vulkaninfo_on_lavapipe_shows_the_layers_effect() {
    let mut world = World::bare(Stack::Wine);
    for name in ["DISPLAY", "XAUTHORITY"] {
        world.set(name, &std::env::var(name).unwrap());
    }
    // Wine's bridge leads to the host's loader, which is to find lavapipe and nothing else.
    let lavapipe = format!(
        "/usr/share/vulkan/icd.d/lvp_icd.{}.json",
        std::env::consts::ARCH
    );
    world
        .set("VK_ICD_FILENAMES", &lavapipe)
        .set("NODEVICE_SELECT", "1");
    world.set(
        "WINEVK_DRIVER_FILES",
        r"C:\windows\system32\winevulkan.json",
    );
    let vulkaninfo = wine::windows_path(&rig("windows/vulkaninfo/vulkaninfo.exe"));
    // After printing to a console of its own, it would wait for that to be closed.
    let to_file = ["--text", "-o", "info.txt"];
    let plain = || world.run(&[], &vulkaninfo, &to_file);
    let run =
        |flags: &[&str]| world.vkpick(&[&["run"], flags, &["--", &vulkaninfo], &to_file].concat());
    let offers = |outcome: Outcome| {
        outcome.ok();
        let words = world
            .read("home/info.txt")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        world.vacate("home/info.txt");
        assert!(words.contains("deviceName = llvmpipe"), "{words}");
        ["VK_KHR_push_descriptor :", "shaderFloat64 = true"].map(|offer| words.contains(offer))
    };

    assert_eq!(offers(plain()), [true, true]);
    assert_eq!(
        offers(run(&["--mask", "VK_KHR_push_descriptor"])),
        [false, true]
    );
    run(&["--log", "info"])
        .ok()
        .said(&["enabled", "shaderInt8"]);
    run(&["--deny", "llvmpipe"]).said(&["every device is hidden"]);
    world
        .policy("mask = 'shaderFloat64'")
        .vkpick(&["install"])
        .ok();
    assert_eq!(offers(plain()), [true, false]);
}

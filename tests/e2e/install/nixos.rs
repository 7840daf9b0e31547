//! NixOS's loader searches /run/opengl-driver/share where others search /etc.

use crate::world::*;

const NIXOS: &str = "root/run/opengl-driver/share/vulkan";

fn nixos() -> World {
    let mut world = World::bare(Stack::System);
    world.replace("/etc").replace("/usr/local").replace("/run");
    world.gpus(DESKTOP).vacate(&format!("{NIXOS}/icd.d/none"));
    world
}

#[test]
fn an_install_is_found_before_that_directory() {
    if !has_namespaces() {
        return;
    }
    let scopes = [(&[][..], "home/.config"), (&["--system"], "root/etc/xdg")];
    for (scope, early) in scopes {
        let mut world = nixos();
        world.set("XDG_CONFIG_DIRS", "/etc/xdg");
        world.vkpick(&[&["install"], scope].concat()).ok();
        let manifest = "vulkan/implicit_layer.d/VkLayer_vkpick_64.json";
        assert_eq!(world.files(early), [manifest]);
        assert_eq!(world.sees(&[]), DESKTOP_FILTERED);
        world.vkpick(&[&["uninstall"], scope].concat()).ok();
        assert_eq!(world.files(early), [""; 0]);
        assert_eq!(world.sees(&[]), DESKTOP_UNFILTERED);
    }
}

#[test]
fn doctor_reads_the_manifests_there() {
    if !has_namespaces() {
        return;
    }
    let mut world = nixos();
    world.set("VK_DRIVER_FILES", "");
    let driver = json!({ "file_format_version": "1.0.0", "ICD": { "library_path": "/gone.so", "api_version": "1.3.0" } });
    world.write(&format!("{NIXOS}/icd.d/lost.json"), driver.to_string());
    world.vkpick(&["doctor"]).printed(&["lost.json"]);
}

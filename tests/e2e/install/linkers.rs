//! An install asks the dynamic linker what it puts for `$LIB`.

use std::fs;

use crate::world::*;

const LINKER: &str = "/lib64/ld-linux-x86-64.so.2";
const DEBIANS: &[u8] = b"\0lib/x86_64-linux-gnu\0";

fn can_change_the_linker() -> bool {
    let is_debians = fs::exists("/lib/x86_64-linux-gnu/libc.so.6").unwrap();
    can_run(is_debians, "Debian's linker for x86-64") && has_namespaces()
}

/// The bitness of the library that a linker reaches if it puts `lib`.
fn bits_under_lib(world: &World) -> u8 {
    32 * fs::read(world.path("home/.local/share/vkpick/lib/libvkpick.so")).unwrap()[4]
}

/// Installs under a copy of Debian's linker that has another expansion.
fn install_under_linker(world: &World, expansion: &str) -> Outcome {
    let mut linker = fs::read(LINKER).unwrap();
    let place = linker
        .windows(DEBIANS.len())
        .position(|bytes| bytes == DEBIANS)
        .unwrap()
        + 1;
    linker[place..][..=expansion.len()].copy_from_slice(format!("{expansion}\0").as_bytes());
    fs::copy(LINKER, world.vacate("linker")).unwrap();
    fs::write(world.path("linker"), linker).unwrap();
    let script = format!("mount -n --bind ../linker {LINKER}; exec $0 install");
    world
        .mounting(&script, &[world.command.to_str().unwrap()])
        .ok()
}

#[test]
fn a_c_library_under_lib64_does_not_count() {
    if !can_change_the_linker() {
        return;
    }
    let mut world = World::released(Stack::System);
    fs::copy(
        "/lib/x86_64-linux-gnu/libc.so.6",
        world.vacate("lib64/libc.so.6"),
    )
    .unwrap();
    world.set("LD_LIBRARY_PATH", &world.text_path("lib64"));
    world.gpus(LAPTOP).vkpick(&["install"]).printed(&["is on"]);
    assert_eq!(bits_under_lib(&world), 64);
}

#[test]
fn plain_lib_is_for_32_bit_programs_only_where_the_linker_says_lib64() {
    if !can_change_the_linker() {
        return;
    }
    for (expansion, bits) in [("lib64", 32), ("lib", 64)] {
        let world = World::released(Stack::System);
        world.gpus(DESKTOP);
        install_under_linker(&world, expansion).printed(&["is on"]);
        assert_eq!(bits_under_lib(&world), bits);
    }
}

#[test]
fn nixs_linkers_both_say_lib_so_each_bitness_has_a_manifest() {
    if !can_change_the_linker() {
        return;
    }
    let mut world = World::released(Stack::System);
    world
        .replace("/run")
        .gpus(DESKTOP)
        .vacate("root/run/opengl-driver/share/vulkan/icd.d/none");
    install_under_linker(&world, "lib").printed(&["is on"]);
    let manifests = world.files("home/.local/share/vulkan/implicit_layer.d");
    assert_eq!(
        manifests,
        ["VkLayer_vkpick_32.json", "VkLayer_vkpick_64.json"]
    );
}

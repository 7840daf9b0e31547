//! Machines with several cards, and how the compute runtimes know those.

use std::collections::BTreeMap;

use super::*;

/// The card on bus 1 has the screen, so `DRI_PRIME=1` names the other GPU.
pub fn towers(other: &'static str) -> impl Iterator<Item = World> {
    stacks().filter(|_| has_namespaces()).map(move |stack| {
        let mut world = World::with(stack, &[other, "rtx3060@1"]);
        world
            .screen_on(1)
            .write("root/sys/bus/pci/devices/0000:01:00.0/boot_vga", "1\n");
        world
    })
}

pub const NODES: &str = "root/sys/class/kfd/kfd/topology/nodes";

pub fn rocm_node(world: &World, number: u32, bus: u32, unique_id: u64) {
    let properties = format!(
        "simd_count 96\nlocation_id {}\ndomain 0\ndrm_render_minor {}\nunique_id {unique_id}\n",
        bus << 8,
        128 + bus
    );
    world
        .write(&format!("{NODES}/{number}/properties"), properties)
        .write(&format!("{NODES}/{number}/gpu_id"), "4711\n");
}

pub fn cuda_name(bus: u8) -> String {
    let digits = format!("{:02x}", 0xa0 + bus);
    format!(
        "GPU-{}",
        [4, 2, 2, 2, 6].map(|bytes| digits.repeat(bytes)).join("-")
    )
}

pub const ZOO: &[&str] = &[
    "iris@0, card = 0",
    "rtx4090@1, card = 1",
    "rx7900@3",
    "gtx660@4",
    "dozen4060",
    "llvmpipe15",
];

pub const ZOO_ORDER: [&str; 5] = ["rx7900@3", "rtx4090@1", "gtx660@4", "dozen4060", "iris@0"];

pub const OFFLOAD: &str = "__NV_PRIME_RENDER_OFFLOAD=1";

/// The variables that are neither the world's nor the layer's own.
pub fn steering(outcome: &Outcome) -> String {
    let others = [
        "DISPLAY",
        "FLATPAK_SYSTEM_DIR",
        "HOME",
        "XDG_",
        "TMPDIR",
        "LD_",
        "PATH",
        "PWD",
        "VKPICK_",
        "VK_LOADER_LAYERS_",
        "REPORT",
    ];
    let mut variables = BTreeMap::new();
    for line in outcome.stdout.lines() {
        if !others.iter().any(|start| line.starts_with(start)) {
            variables.insert(line.split('=').next(), line);
        }
    }
    variables.into_values().collect::<Vec<_>>().join(" ")
}

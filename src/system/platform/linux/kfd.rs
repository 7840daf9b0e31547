//! AMD's GPUs as the kernel's compute driver lists them, which is how ROCm counts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::files::{attribute, entries, is_absent, name_of};
use crate::core::device::ids::{Pci, RocmGpu};

const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

/// `None` if the kernel has no compute driver for AMD.
pub fn rocm_gpus() -> Option<Vec<RocmGpu>> {
    let mut by_number: BTreeMap<u32, PathBuf> = BTreeMap::new();
    for node in entries(NODES) {
        if let Ok(number) = name_of(&node).parse() {
            by_number.insert(number, node);
        }
    }
    if by_number.is_empty() {
        return None;
    }
    Some(by_number.values().filter_map(|node| gpu_at(node)).collect())
}

/// `None` for a processor, and for a GPU that a device cgroup or a container keeps from this process.
fn gpu_at(node: &Path) -> Option<RocmGpu> {
    if attribute(node.join("gpu_id"))? == "0" {
        return None;
    }
    let properties = attribute(node.join("properties"))?;
    let render_minor = property(&properties, "drm_render_minor") as i64;
    if property(&properties, "simd_count") == 0 || is_withheld(render_minor) {
        return None;
    }
    let location = property(&properties, "location_id") as u32;
    let pci = Pci {
        domain: property(&properties, "domain") as u32,
        bus: (location >> 8) & 0xff,
        device: (location >> 3) & 0x1f,
        function: location & 7,
    };
    Some(RocmGpu {
        pci,
        render_minor,
        unique_id: property(&properties, "unique_id"),
    })
}

/// The number on a line such as `simd_count 304`, or 0.
fn property(properties: &str, name: &str) -> u64 {
    for line in properties.lines() {
        if let Some((key, value)) = line.split_once(' ')
            && key == name
        {
            return value.trim().parse().unwrap_or(0);
        }
    }
    0
}

/// To open the node, as ROCm does, would wake the card.
fn is_withheld(render_minor: i64) -> bool {
    let node = format!("/dev/dri/renderD{render_minor}");
    is_absent(Path::new(&node)) && !is_absent(Path::new("/dev/dri"))
}

//! AMD's GPUs as the kernel's compute driver lists them, which is how ROCm counts.

use std::path::{Path, PathBuf};

use super::files::{attribute, entries, is_absent, name_of};
use crate::device::ids::Pci;
use crate::device::ids::RocmGpu;

const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

/// `None` for a processor, and for a GPU that a device cgroup or a container keeps from this process.
fn gpu(node: &Path) -> Option<RocmGpu> {
    attribute(node.join("gpu_id")).filter(|id| id != "0")?;
    let properties = attribute(node.join("properties"))?;
    let number = |name: &str| {
        let pair = properties
            .lines()
            .filter_map(|line| line.split_once(' '))
            .find(|(key, _)| *key == name);
        pair.and_then(|(_, value)| value.trim().parse::<u64>().ok())
            .unwrap_or(0)
    };
    let (render_minor, location) = (
        number("drm_render_minor") as i64,
        number("location_id") as u32,
    );
    // To open the node, as ROCm does, would wake the card.
    let is_withheld = is_absent(format!("/dev/dri/renderD{render_minor}").as_ref())
        && !is_absent("/dev/dri".as_ref());
    let pci = Pci {
        domain: number("domain") as u32,
        bus: location >> 8 & 0xff,
        device: location >> 3 & 0x1f,
        function: location & 7,
    };
    (number("simd_count") > 0 && !is_withheld).then(|| RocmGpu {
        pci,
        render_minor,
        unique_id: number("unique_id"),
    })
}

pub fn rocm_gpus() -> Option<Vec<RocmGpu>> {
    let numbered = entries(NODES)
        .into_iter()
        .filter_map(|node| Some((name_of(&node).parse().ok()?, node)));
    let nodes: std::collections::BTreeMap<u32, PathBuf> = numbered.collect();
    (!nodes.is_empty()).then(|| nodes.values().filter_map(|node| gpu(node)).collect())
}

//! Numbers a vendor's GPUs as its compute runtime does.

use super::duplicates::distinct_gpus;
use crate::core::device::Device;
use crate::core::device::ids::{Pci, RocmGpu};
use crate::core::device::names::{DeviceType, vendor};
use crate::core::policy::external::scheduler::Allocation;

/// A GPU as its runtime counts it. It has no entries if Vulkan does not list it.
#[derive(Clone)]
pub(super) struct RuntimeGpu {
    pub entries: Vec<usize>,
    /// In lower-case hex digits.
    pub uuids: Vec<String>,
}

impl RuntimeGpu {
    pub fn has_uuid_prefix(&self, prefix: &str) -> bool {
        self.uuids.iter().any(|uuid| uuid.starts_with(prefix))
    }
}

pub(super) struct RuntimeOrder {
    pub gpus: Vec<RuntimeGpu>,
    /// False if the runtime may count otherwise.
    pub is_certain: bool,
}

impl RuntimeOrder {
    pub fn of<D: Device>(vendor_id: u32, allocation: &Allocation, devices: &[D]) -> Self {
        let mut gpus = distinct_gpus(devices, &|device| device.identity().vendor_id == vendor_id);
        if vendor_id == vendor::AMD
            && let Some(nodes) = &allocation.rocm_gpus
        {
            let to_gpu = |node| rocm_gpu(node, &gpus, devices);
            return Self {
                gpus: nodes.iter().map(to_gpu).collect(),
                is_certain: true,
            };
        }

        let is_in_pci_order = allocation.in_pci_order.contains(&vendor_id);
        if vendor_id == vendor::INTEL && !is_in_pci_order {
            gpus = cards_first(gpus, devices);
        }
        let is_certain = is_in_pci_order || is_predictable(vendor_id, &gpus, devices);
        let to_gpu = |entries: Vec<usize>| RuntimeGpu {
            uuids: runtime_uuids(vendor_id, &entries, devices),
            entries,
        };
        Self {
            gpus: gpus.into_iter().map(to_gpu).collect(),
            is_certain,
        }
    }
}

/// Level Zero counts the discrete cards before the others.
fn cards_first(gpus: Vec<Vec<usize>>, devices: &[impl Device]) -> Vec<Vec<usize>> {
    let is_card = |gpu: &Vec<usize>| devices[gpu[0]].is_of_type(DeviceType::Discrete);
    let (mut cards, others): (Vec<_>, Vec<_>) = gpus.into_iter().partition(is_card);
    cards.extend(others);
    cards
}

/// Whether we know the runtime's order when nothing has told it how to count.
fn is_predictable(vendor_id: u32, gpus: &[Vec<usize>], devices: &[impl Device]) -> bool {
    let model = |gpu: &Vec<usize>| devices[gpu[0]].identity().device_id;
    match vendor_id {
        vendor::INTEL => true,
        // CUDA puts the fastest first, which we cannot judge. Like cards stay in PCI order.
        vendor::NVIDIA => gpus.iter().all(|gpu| model(gpu) == model(&gpus[0])),
        _ => gpus.len() < 2,
    }
}

fn runtime_uuids(vendor_id: u32, entries: &[usize], devices: &[impl Device]) -> Vec<String> {
    // ROCm's UUID is not Vulkan's.
    if vendor_id == vendor::AMD {
        return Vec::new();
    }
    entries
        .iter()
        .filter_map(|entry| devices[*entry].identity().uuid)
        .map(|uuid| uuid.to_string().replace('-', ""))
        .collect()
}

/// Finds a GPU of the kernel's list among Vulkan's: by render node, or else by address.
fn rocm_gpu<D: Device>(node: &RocmGpu, gpus: &[Vec<usize>], devices: &[D]) -> RuntimeGpu {
    let find = |is_it: &dyn Fn(&D) -> bool| {
        gpus.iter()
            .find(|gpu| gpu.iter().any(|entry| is_it(&devices[*entry])))
    };
    let has_render_node = |device: &D| {
        let mut nodes = device.nodes().iter();
        nodes.any(|own| own.minor == node.render_minor)
    };
    // The partitions of a card differ in the function number, and Vulkan may list only the card.
    let card = Pci {
        function: 0,
        ..node.pci
    };
    let entries = find(&has_render_node)
        .or_else(|| find(&|device| device.pci() == Some(node.pci)))
        .or_else(|| find(&|device| device.pci() == Some(card)));
    let uuids = match node.unique_id {
        0 => Vec::new(),
        id => vec![format!("{id:016x}")],
    };
    RuntimeGpu {
        entries: entries.cloned().unwrap_or_default(),
        uuids,
    }
}

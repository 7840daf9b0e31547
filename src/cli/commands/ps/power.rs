//! Whether each GPU is asleep, and which programs hold it open. Nothing here wakes a card.

use std::collections::HashMap;

use serde_json::{Value, json};
use vkpick::core::device::ids::Pci;
use vkpick::core::device::names::vendor;
use vkpick::core::text::{joined, shortened, word_for};
use vkpick::system::platform::{PciGpu, tooling};
use vkpick::system::skip::store::{self, InventoryStatus};

use super::{MAX_NAME, with_address};
use crate::context::Context;
use crate::output::Page;
use crate::process::Process;

pub struct GpuPower<'a> {
    gpu: PciGpu,
    /// The kernel's word.
    state: Option<String>,
    holders: Vec<&'a Process>,
}

/// A program holds a GPU if it has one of its device files open, or has made a Vulkan device on it.
pub fn of_each_gpu(processes: &[Process]) -> Vec<GpuPower<'_>> {
    let mut gpu_of: HashMap<&str, Option<Pci>> = HashMap::new();
    for node in processes.iter().flat_map(|process| &process.running.nodes) {
        gpu_of
            .entry(node)
            .or_insert_with(|| tooling::gpu_of_node(node));
    }
    let mut all = Vec::new();
    for gpu in tooling::pci_gpus() {
        let address = Some(gpu.address);
        let holds_it = |process: &&Process| {
            let mut used = process
                .instances()
                .iter()
                .flat_map(|instance| instance.used());
            used.any(|device| device.pci == address)
                || process
                    .running
                    .nodes
                    .iter()
                    .any(|node| gpu_of[node.as_str()] == address)
        };
        all.push(GpuPower {
            state: tooling::power_state(gpu.address),
            holders: processes.iter().filter(holds_it).collect(),
            gpu,
        });
    }
    all
}

impl GpuPower<'_> {
    pub fn to_json(&self) -> Value {
        let pids: Vec<u32> = self
            .holders
            .iter()
            .map(|process| process.running.pid)
            .collect();
        json!({ "pci": self.gpu.address.to_string(), "power": self.state, "pids": pids })
    }

    /// From the inventory of drivers if there is one, since to ask a driver would wake the card.
    fn name(&self, inventory: &InventoryStatus) -> String {
        if let InventoryStatus::Fresh(known) | InventoryStatus::Stale(known) = inventory
            && let Some(device) = known
                .devices()
                .find(|device| device.pci == Some(self.gpu.address))
        {
            return device.identity.name.clone();
        }
        format!(
            "{} GPU",
            word_for(vendor::WORDS, &self.gpu.vendor_id).unwrap_or("other")
        )
    }

    fn describe_state(&self) -> String {
        if self.state.as_deref() == Some("suspended") {
            return "asleep".to_owned();
        }
        if self.holders.is_empty() {
            return "awake, though no program of yours has it open".to_owned();
        }
        let name = |process: &&Process| {
            format!(
                "{} ({})",
                shortened(process.short_name(), MAX_NAME),
                process.running.pid
            )
        };
        format!(
            "awake, held by {}",
            joined(self.holders.iter().map(name), ", ")
        )
    }
}

/// A line for each GPU that can sleep.
pub fn write(page: &mut Page, context: &Context, mut gpus: Vec<GpuPower<'_>>) {
    gpus.retain(|power| tooling::can_sleep(power.gpu.address));
    if gpus.is_empty() {
        return;
    }
    let inventory = store::status(&context.environment);
    for power in &gpus {
        let name = with_address(&power.name(&inventory), Some(power.gpu.address));
        page.line(&format!("{name} is {}", power.describe_state()));
    }
    page.line("");
}

//! Whether each GPU is asleep, and what may keep it awake. Nothing here wakes a card.

use std::collections::HashMap;

use serde_json::{Value, json};
use vkpick::core::device::DeviceInfo;
use vkpick::core::device::ids::Pci;
use vkpick::core::device::names::vendor;
use vkpick::core::text::{joined, shortened, word_for};
use vkpick::system::platform::{PciGpu, Screens, tooling};
use vkpick::system::skip::store::{self, InventoryStatus};

use super::{MAX_NAME, with_address};
use crate::context::Context;
use crate::output::Page;
use crate::process::Process;

const MAX_HOLDERS: usize = 3;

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
        let address = self.gpu.address;
        if self.state.as_deref() == Some("suspended") {
            // The kernel also says that of a card which no driver has turned off.
            return match tooling::pci_power_state(address).as_deref() {
                None | Some("D3cold") => "asleep".to_owned(),
                Some("D0") => {
                    "awake, because nothing has taken it out of power state D0".to_owned()
                }
                Some(state) => format!("asleep, in power state {state}"),
            };
        }
        let at_address = DeviceInfo {
            pci: Some(address),
            ..DeviceInfo::default()
        };
        let mut causes = Vec::from_iter(tooling::setting_against_sleep(address));
        if Screens::read().drives_display(&at_address) == Some(true) {
            causes.push("it drives a screen".to_owned());
        }
        match (causes.join(" and ").as_str(), self.holders.is_empty()) {
            ("", true) => "awake, though no program of yours has it open".to_owned(),
            ("", false) => format!("awake, and open in {}", self.name_holders()),
            (causes, true) => format!("awake, because {causes}"),
            (causes, false) => format!(
                "awake, because {causes}; it is open in {}",
                self.name_holders()
            ),
        }
    }

    fn name_holders(&self) -> String {
        let name = |process: &&Process| {
            let name = shortened(process.short_name(), MAX_NAME);
            format!("{name} ({})", process.running.pid)
        };
        let names = joined(self.holders.iter().take(MAX_HOLDERS).map(name), ", ");
        match self.holders.len().saturating_sub(MAX_HOLDERS) {
            0 => names,
            others => format!("{names} and {others} more"),
        }
    }
}

/// A line for each GPU whose power the kernel manages.
pub fn write(page: &mut Page, context: &Context, mut gpus: Vec<GpuPower<'_>>) {
    gpus.retain(|power| {
        power
            .state
            .as_ref()
            .is_some_and(|state| state != "unsupported")
    });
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

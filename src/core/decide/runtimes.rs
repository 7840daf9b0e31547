//! What the command must know of the compute runtimes, to write their variables.

use std::sync::Arc;

use super::allocation::{has_gpus_here, vendor_share};
use super::runtime_order::RuntimeOrder;
use crate::core::device::Device;
use crate::core::device::names::vendor;
use crate::core::policy::Statement;
use crate::core::policy::external::scheduler::{Allocation, List};

/// What the inherited variables give of one vendor's GPUs.
pub struct Granted {
    pub entries: Vec<usize>,
    pub variables: Vec<Arc<Statement>>,
    /// False if they give only parts of those GPUs, or may mean others.
    pub is_exact: bool,
}

fn lists_of<'a>(
    vendor_id: u32,
    allocation: &'a Allocation,
    devices: &[impl Device],
) -> Vec<&'a List> {
    let is_its =
        |list: &&List| list.runtime.vendor == vendor_id && has_gpus_here(list.runtime, devices);
    allocation.lists.iter().filter(is_its).collect()
}

/// `None` if none of the vendor's variables is set.
pub fn granted<D: Device>(
    vendor_id: u32,
    allocation: &Allocation,
    devices: &[D],
) -> Option<Granted> {
    let lists = lists_of(vendor_id, allocation, devices);
    if lists.is_empty() {
        return None;
    }
    let mut notes = Vec::new();
    let gpus = vendor_share(&lists, allocation, devices, &mut notes);
    // A MIG instance, or a tile such as `0.1`.
    let names_a_part = |list: &&List| {
        list.statement
            .value
            .text()
            .is_ok_and(|text| text.contains("MIG-") || text.contains('.'))
    };
    Some(Granted {
        entries: gpus.into_iter().flat_map(|gpu| gpu.entries).collect(),
        variables: lists.iter().map(|list| list.statement.clone()).collect(),
        is_exact: notes.is_empty() && !lists.iter().any(names_a_part),
    })
}

/// How many GPUs the vendor's runtime has, under the inherited variables.
pub fn count<D: Device>(vendor_id: u32, allocation: &Allocation, devices: &[D]) -> usize {
    let lists = lists_of(vendor_id, allocation, devices);
    if lists.is_empty() {
        return RuntimeOrder::of(vendor_id, allocation, devices).gpus.len();
    }
    vendor_share(&lists, allocation, devices, &mut Vec::new()).len()
}

/// What the runtime calls these devices: by an ID where it takes one, and otherwise by number. `None` if
/// that is not certain.
pub fn names<D: Device>(
    vendor_id: u32,
    allocation: &Allocation,
    devices: &[D],
    entries: &[usize],
) -> Option<Vec<String>> {
    let order = RuntimeOrder::of(vendor_id, allocation, devices);
    let mut names = Vec::new();
    for entry in entries {
        let number = order
            .gpus
            .iter()
            .position(|gpu| gpu.entries.contains(entry))?;
        let name = match (vendor_id, order.gpus[number].uuids.first()) {
            (vendor::NVIDIA, _) => format!("GPU-{}", devices[*entry].identity().uuid?),
            (vendor::AMD, Some(id)) => format!("GPU-{id}"),
            _ if order.is_certain => number.to_string(),
            _ => return None,
        };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Some(names)
}

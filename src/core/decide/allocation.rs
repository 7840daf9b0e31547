//! Finds the GPUs that a scheduler gave the job.
//!
//! A scheduler names them in a compute runtime's variable, by that runtime's numbers. So there are
//! three steps: find the lists that are about this machine's GPUs, number each vendor's GPUs as its
//! runtime would, and read the lists by that runtime's rules.
//!
//! Take a node with two NVIDIA cards and an AMD iGPU, where Slurm has set both
//! `CUDA_VISIBLE_DEVICES` and `ROCR_VISIBLE_DEVICES` to `1`. That is one allocation written twice,
//! and the cards are the better GPUs, so only CUDA's list applies. CUDA numbers like cards by PCI
//! address, so the job has the card with the higher address.

use std::cmp::Ordering;
use std::sync::Arc;

use super::order;
use super::runtime_order::{RuntimeGpu, RuntimeOrder};
use super::selection::{RuleMatch, RuleMatches};
use super::verdict::Note;
use crate::core::device::Device;
use crate::core::device::names::vendor;
use crate::core::policy::external::scheduler::{Allocation, BadItem, List, ListItem, Runtime};
use crate::core::policy::{Key, Statement};

/// The job's share of the machine.
pub(super) struct Share<'a> {
    /// One choice for each GPU, in its runtime's order.
    pub gpus: RuleMatches,
    /// The lists that gave them; never empty.
    lists: Vec<&'a List>,
}

impl Share<'_> {
    /// The list that leaves a device out: the last for its vendor, or else the first of all.
    pub fn rule_about(&self, device: &impl Device) -> Arc<Statement> {
        let vendor_id = device.identity().vendor_id;
        let own = self
            .lists
            .iter()
            .rfind(|list| list.runtime.vendor == vendor_id);
        own.unwrap_or(&self.lists[0]).statement.clone()
    }
}

/// `None` if no list applies, so that nothing is left out.
pub(super) fn share<'a, D: Device>(
    allocation: &'a Allocation,
    devices: &[D],
    notes: &mut Vec<Note>,
) -> Option<Share<'a>> {
    let lists = applying(allocation, devices);
    if lists.is_empty() {
        if let Some(list) = allocation.lists.first()
            && allocation.key == Key::FollowVisible
        {
            notes.push(Note::NoGpuForList(list.statement.clone()));
        }
        return None;
    }
    let mut matches = Vec::new();
    for of_one_vendor in lists.chunk_by(|a, b| a.runtime.vendor == b.runtime.vendor) {
        matches.extend(vendor_share(of_one_vendor, allocation, devices, notes));
    }
    Some(Share {
        gpus: RuleMatches::new(matches, devices.len()),
        lists,
    })
}

/// The lists that are about GPUs of this machine.
fn applying<'a>(allocation: &'a Allocation, devices: &[impl Device]) -> Vec<&'a List> {
    let present: Vec<&List> = allocation
        .lists
        .iter()
        .filter(|list| has_gpus_here(list.runtime, devices))
        .collect();
    let mut kept = Vec::new();
    for (place, &list) in present.iter().enumerate() {
        let is_beaten = present.iter().enumerate().any(|(other_place, other)| {
            let is_earlier = other_place < place;
            are_copies(list, other) && replaces_copy(other, list, is_earlier, allocation, devices)
        });
        if !is_beaten {
            kept.push(list);
        }
    }
    kept
}

/// HIP borrows CUDA's variable, but beside an NVIDIA GPU that variable is about NVIDIA's.
pub(super) fn has_gpus_here(runtime: &Runtime, devices: &[impl Device]) -> bool {
    let has_gpu_of = |vendor_id: u32| best_type_place(vendor_id, devices).is_some();
    has_gpu_of(runtime.vendor) && !(runtime.is_borrowed() && has_gpu_of(vendor::NVIDIA))
}

/// The place of the best type among a vendor's GPUs, where lower is better; `None` if it has no GPU.
fn best_type_place(vendor_id: u32, devices: &[impl Device]) -> Option<u8> {
    devices
        .iter()
        .filter(|device| device.identity().vendor_id == vendor_id && !device.is_software())
        .map(|device| order::type_place(order::class(device)))
        .min()
}

/// Slurm may give every vendor's variable the same value. Such lists are one allocation.
fn are_copies(a: &List, b: &List) -> bool {
    a.runtime.is_set_blindly && b.runtime.is_set_blindly && a.statement.value == b.statement.value
}

/// Whether `list` is followed in place of its `copy`. The vendor with the better type of GPU wins.
fn replaces_copy(
    list: &List,
    copy: &List,
    is_earlier: bool,
    allocation: &Allocation,
    devices: &[impl Device],
) -> bool {
    let [own, other] = [list, copy].map(|list| list.runtime.vendor);
    match best_type_place(own, devices).cmp(&best_type_place(other, devices)) {
        Ordering::Less => true,
        Ordering::Greater => false,
        // If Slurm has set only some vendors' variables, it knew the vendors, and each list is meant.
        Ordering::Equal => is_earlier && (own == other || is_in_every_variable(copy, allocation)),
    }
}

/// Whether NVIDIA's, AMD's and Intel's own variables all hold this list's value.
fn is_in_every_variable(list: &List, allocation: &Allocation) -> bool {
    const VENDORS: usize = 3;
    let copies = allocation
        .lists
        .iter()
        .filter(|other| !other.runtime.is_borrowed() && are_copies(other, list));
    copies.count() >= VENDORS
}

/// The GPUs that one vendor's lists give. Each list chooses among what the one before it has left.
pub(super) fn vendor_share<D: Device>(
    lists: &[&List],
    allocation: &Allocation,
    devices: &[D],
    notes: &mut Vec<Note>,
) -> Vec<RuleMatch> {
    let (first, last) = (lists[0], lists[lists.len() - 1]);
    let vendor_id = first.runtime.vendor;
    let RuntimeOrder {
        mut gpus,
        is_certain,
    } = RuntimeOrder::of(vendor_id, allocation, devices);
    for list in lists {
        gpus = chosen_by(list, &gpus);
    }

    let is_index = |item: &Option<ListItem>| matches!(item, Some(ListItem::Index(_)));
    if !is_certain && !gpus.is_empty() && first.items.iter().any(is_index) {
        notes.push(Note::OrderUnknown(first.statement.clone(), vendor_id));
    }
    let rule_match = |gpu: RuntimeGpu| RuleMatch {
        entries: gpu.entries,
        rule: last.statement.clone(),
    };
    gpus.into_iter().map(rule_match).collect()
}

/// Reads a list as its runtime does, errors included.
fn chosen_by(list: &List, gpus: &[RuntimeGpu]) -> Vec<RuntimeGpu> {
    let runtime = list.runtime;
    let mut places: Vec<usize> = Vec::new();
    for item in &list.items {
        let place = item.as_ref().and_then(|item| find(item, runtime, gpus));
        let handling = match place {
            None => runtime.bad_item,
            Some(place) if places.contains(&place) => runtime.repeat,
            Some(place) => {
                places.push(place);
                continue;
            }
        };
        match handling {
            BadItem::IsSkipped => {}
            BadItem::EndsIt => break,
            BadItem::EmptiesIt => return Vec::new(),
        }
    }
    if !runtime.reorders {
        order::sort(&mut places, &|a, b| a.cmp(&b));
    }
    places.iter().map(|place| gpus[*place].clone()).collect()
}

/// The place among `gpus` of the one that an item names.
fn find(item: &ListItem, runtime: &Runtime, gpus: &[RuntimeGpu]) -> Option<usize> {
    match item {
        ListItem::Index(index) => (*index < gpus.len()).then_some(*index),
        ListItem::Uuid(prefix) => {
            let mut fitting = (0..gpus.len()).filter(|place| gpus[*place].has_uuid_prefix(prefix));
            let first = fitting.next()?;
            let is_ambiguous = fitting.next().is_some();
            if is_ambiguous && !runtime.takes_first_match {
                return None;
            }
            Some(first)
        }
    }
}

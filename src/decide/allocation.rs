//! Finds the GPUs that a scheduler gave the job.

use super::duplicates::distinct_gpus;
use super::{Choice, Note, order};
use crate::device::Device;
use crate::device::ids::{Pci, RocmGpu};
use crate::device::names::{DeviceType, vendor};
use crate::policy::Key;
use crate::policy::foreign::scheduler::{Allocation, Item, List, Slip};

/// A GPU as its runtime counts it. It has no entries if Vulkan does not list it.
#[derive(Clone)]
struct Gpu {
    entries: Vec<usize>,
    /// In lower-case hex digits.
    uuids: Vec<String>,
}

/// By render node, else by address. Partitions of a card differ in the function number.
fn rocm_gpu(node: &RocmGpu, gpus: &[Vec<usize>], devices: &[impl Device]) -> Gpu {
    let has_node = |entry: &usize| {
        devices[*entry]
            .nodes()
            .iter()
            .any(|it| it.minor == node.render_minor)
    };
    let at = |entry: &usize, function: u32| {
        devices[*entry].pci().is_some_and(|it| {
            it == Pci {
                function,
                ..node.pci
            }
        })
    };
    let tests: [&dyn Fn(&usize) -> bool; 3] =
        [&has_node, &|entry| at(entry, node.pci.function), &|entry| {
            at(entry, 0)
        }];
    let entries = tests
        .iter()
        .find_map(|test| gpus.iter().find(|gpu| gpu.iter().any(test)));
    let uuids = (node.unique_id != 0).then(|| format!("{:016x}", node.unique_id));
    Gpu {
        entries: entries.cloned().unwrap_or_default(),
        uuids: uuids.into_iter().collect(),
    }
}

/// A vendor's GPUs in its runtime's order, and whether that order is certain.
fn numbered<D: Device>(maker: u32, allocation: &Allocation, devices: &[D]) -> (Vec<Gpu>, bool) {
    let mut gpus = distinct_gpus(devices, &|device| device.identity().vendor_id == maker);
    if let (vendor::AMD, Some(nodes)) = (maker, &allocation.rocm_gpus) {
        return (
            nodes
                .iter()
                .map(|node| rocm_gpu(node, &gpus, devices))
                .collect(),
            true,
        );
    }
    let identity = |gpu: &Vec<usize>| devices[gpu[0]].identity();
    let is_certain = match maker {
        _ if allocation.in_pci_order.contains(&maker) => true,
        vendor::INTEL => {
            let (cards, others): (Vec<_>, Vec<_>) = gpus
                .into_iter()
                .partition(|it| identity(it).device_type == DeviceType::Discrete);
            gpus = [cards, others].concat();
            true
        }
        // CUDA puts the fastest first.
        vendor::NVIDIA => gpus
            .iter()
            .all(|gpu| identity(gpu).device_id == identity(&gpus[0]).device_id),
        _ => gpus.len() < 2,
    };
    // ROCm's UUID is not Vulkan's.
    let uuid = |entry: &usize| {
        Some(
            devices[*entry]
                .identity()
                .uuid
                .filter(|_| maker != vendor::AMD)?
                .to_string()
                .replace('-', ""),
        )
    };
    (
        gpus.into_iter()
            .map(|entries| Gpu {
                uuids: entries.iter().filter_map(uuid).collect(),
                entries,
            })
            .collect(),
        is_certain,
    )
}

fn filtered(gpus: &[Gpu], List { runtime, items, .. }: &List) -> Vec<Gpu> {
    let find = |item: &Item| match item {
        Item::Index(index) => Some(*index).filter(|index| *index < gpus.len()),
        Item::Uuid(prefix) => {
            let mut fitting = (0..gpus.len()).filter(|index| {
                gpus[*index]
                    .uuids
                    .iter()
                    .any(|uuid| uuid.starts_with(prefix))
            });
            fitting
                .next()
                .filter(|_| runtime.takes_first_match || fitting.next().is_none())
        }
    };
    let mut chosen: Vec<usize> = Vec::new();
    for item in items {
        let slip = match item.as_ref().and_then(find) {
            Some(index) if chosen.contains(&index) => runtime.repeat,
            Some(index) => {
                chosen.push(index);
                continue;
            }
            None => runtime.bad_item,
        };
        match slip {
            Slip::IsSkipped => {}
            Slip::EndsIt => break,
            Slip::EmptiesIt => return Vec::new(),
        }
    }
    let places: Vec<usize> = if runtime.reorders {
        chosen
    } else {
        (0..gpus.len()).filter(|it| chosen.contains(it)).collect()
    };
    places
        .into_iter()
        .map(|index| gpus[index].clone())
        .collect()
}

/// The lists that are about GPUs of this machine.
fn applying<'a, D: Device>(
    allocation: &'a Allocation,
    devices: &[D],
    notes: &mut Vec<Note>,
) -> Vec<&'a List> {
    let best_type = |maker: u32| {
        let own = devices
            .iter()
            .filter(|device| device.identity().vendor_id == maker && !device.is_software());
        own.map(|device| order::type_rank(order::class(device), false))
            .min()
    };
    let is_present = |list: &&List| {
        best_type(list.runtime.vendor).is_some()
            && !(list.runtime.is_borrowed() && best_type(vendor::NVIDIA).is_some())
    };
    let present: Vec<&List> = allocation.lists.iter().filter(is_present).collect();
    let are_twins = |a: &List, b: &List| {
        a.runtime.is_set_blindly
            && b.runtime.is_set_blindly
            && a.statement.value == b.statement.value
    };
    // One value in several variables is one allocation, which is of the best GPUs.
    let yields_to = |place: usize, other: usize| {
        let (own, theirs) = (present[place].runtime.vendor, present[other].runtime.vendor);
        // With a vendor's own flag Slurm sets only that one's variable. With none it sets them all.
        let names_every_vendor = || {
            allocation
                .lists
                .iter()
                .filter(|it| !it.runtime.is_borrowed() && are_twins(it, present[place]))
                .count()
                > 2
        };
        are_twins(present[place], present[other])
            && match best_type(theirs).cmp(&best_type(own)) {
                std::cmp::Ordering::Equal => {
                    other < place && (own == theirs || names_every_vendor())
                }
                order => order.is_lt(),
            }
    };
    let kept = (0..present.len())
        .filter(|place| !(0..present.len()).any(|other| yields_to(*place, other)));
    let kept: Vec<&List> = kept.map(|place| present[place]).collect();
    if let (Some(list), []) = (
        allocation
            .lists
            .first()
            .filter(|it| it.statement.key == Key::FollowVisible),
        &kept[..],
    ) {
        notes.push(Note::NoGpuForList(list.statement.clone()));
    }
    kept
}

/// The job's GPUs in its runtimes' order, and the lists that gave them; `None` if no list applies.
pub(super) fn choices<'a, D: Device>(
    allocation: &'a Allocation,
    devices: &[D],
    notes: &mut Vec<Note>,
) -> Option<(Vec<Choice>, Vec<&'a List>)> {
    let lists = Some(applying(allocation, devices, notes)).filter(|lists| !lists.is_empty())?;
    let mut choices = Vec::new();
    for own in lists.chunk_by(|a, b| a.runtime.vendor == b.runtime.vendor) {
        let (all, is_certain) = numbered(own[0].runtime.vendor, allocation, devices);
        let given = own.iter().fold(all, |gpus, list| filtered(&gpus, list));
        if !is_certain
            && !given.is_empty()
            && own[0]
                .items
                .iter()
                .any(|item| matches!(item, Some(Item::Index(_))))
        {
            notes.push(Note::OrderUnknown(
                own[0].statement.clone(),
                own[0].runtime.vendor,
            ));
        }
        let rule = &own[own.len() - 1].statement;
        choices.extend(given.into_iter().map(|gpu| Choice {
            entries: gpu.entries,
            rule: rule.clone(),
        }));
    }
    Some((choices, lists))
}

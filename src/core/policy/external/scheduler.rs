//! The variables through which schedulers hand out GPUs, each with its own runtime's rules.

use std::sync::Arc;

use crate::core::device::ids::{RocmGpu, parse_c_integer};
use crate::core::device::names::vendor;
use crate::core::env_vars::{CUDA_VARIABLE, HIP_VARIABLE, LEVEL_ZERO_VARIABLE, ROCR_VARIABLE};
use crate::core::policy::keys::Key;
use crate::core::policy::syntax::statement::Statement;
use crate::core::policy::variables::{Lookups, Variables};
use crate::core::text::strip_prefix_in_any_case;

pub enum ListItem {
    Index(usize),
    /// The start of a UUID, as lower-case hex digits.
    Uuid(String),
}

/// What an item does to the list if it names no GPU, or one that was named before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BadItem {
    IsSkipped,
    EndsIt,
    EmptiesIt,
}

pub struct Runtime {
    pub variable: &'static str,
    pub vendor: u32,
    /// Reads an item, given the first of the list too.
    read: fn(&str, &str, &Variables) -> Option<ListItem>,
    /// Whether a prefix that fits several GPUs takes the first.
    pub takes_first_match: bool,
    pub bad_item: BadItem,
    pub repeat: BadItem,
    /// Whether the GPUs come in the list's order.
    pub reorders: bool,
    /// Values that mean no list at all.
    neutral: &'static [&'static str],
    /// Whether Slurm sets it for every GPU when `gres.conf` does not name the vendor.
    pub is_set_blindly: bool,
}

fn uuid(digits: &str) -> Option<ListItem> {
    let digits = digits.replace('-', "").to_ascii_lowercase();
    (!digits.is_empty()).then_some(ListItem::Uuid(digits))
}

/// The first item decides between indices, GPUs and MIG instances.
fn cuda_item(item: &str, first: &str, _: &Variables) -> Option<ListItem> {
    let tag_of = |item: &str| {
        ["GPU-", "MIG-"]
            .into_iter()
            .find(|tag| item.starts_with(tag))
    };
    let item = item.trim();
    if tag_of(item) != tag_of(first.trim()) {
        return None;
    }
    let Some(tag) = tag_of(item) else {
        let digits = item
            .strip_prefix('+')
            .unwrap_or(item)
            .split(|c: char| !c.is_ascii_digit())
            .next()?;
        return digits.parse().ok().map(ListItem::Index);
    };
    uuid(&item[tag.len()..])
}

fn rocr_item(item: &str, _: &str, _: &Variables) -> Option<ListItem> {
    match strip_prefix_in_any_case(item.trim(), "GPU-") {
        Some(digits) => uuid(digits),
        None => Some(ListItem::Index(parse_c_integer(item)? as usize)),
    }
}

fn hip_item(item: &str, _: &str, _: &Variables) -> Option<ListItem> {
    match item.strip_prefix("GPU-") {
        Some(digits) => Some(ListItem::Uuid(digits.to_owned())),
        None => item
            .parse()
            .ok()
            .filter(|index: &usize| index.to_string() == item)
            .map(ListItem::Index),
    }
}

/// Vulkan shows a card whole, so a tile stands for its card.
fn level_zero_item(item: &str, _: &str, variables: &Variables) -> Option<ListItem> {
    let counts_tiles = variables
        .get("ZE_FLAT_DEVICE_HIERARCHY")
        .is_some_and(|mode| mode != "COMPOSITE");
    let card = match item.split_once('.') {
        Some(_) if counts_tiles => return None,
        Some((card, _)) => card,
        None => item,
    };
    card.trim().parse().ok().map(ListItem::Index)
}

const CUDA: Runtime = Runtime {
    variable: CUDA_VARIABLE,
    vendor: vendor::NVIDIA,
    read: cuda_item,
    takes_first_match: false,
    bad_item: BadItem::EndsIt,
    repeat: BadItem::EmptiesIt,
    reorders: true,
    neutral: &[],
    is_set_blindly: true,
};

const HIP: Runtime = Runtime {
    variable: HIP_VARIABLE,
    vendor: vendor::AMD,
    read: hip_item,
    takes_first_match: true,
    repeat: BadItem::IsSkipped,
    is_set_blindly: false,
    ..CUDA
};

/// A vendor's lists apply in this order, each to what the one before it has left.
pub static RUNTIMES: [Runtime; 5] = [
    CUDA,
    Runtime {
        variable: ROCR_VARIABLE,
        vendor: vendor::AMD,
        read: rocr_item,
        repeat: BadItem::EndsIt,
        ..CUDA
    },
    HIP,
    // HIP reads CUDA's variable when its own is not set.
    Runtime {
        variable: CUDA.variable,
        is_set_blindly: true,
        ..HIP
    },
    Runtime {
        variable: LEVEL_ZERO_VARIABLE,
        vendor: vendor::INTEL,
        read: level_zero_item,
        bad_item: BadItem::IsSkipped,
        repeat: BadItem::IsSkipped,
        reorders: false,
        neutral: &["", "default"],
        ..CUDA
    },
];

impl Runtime {
    /// Whether it reads another vendor's variable.
    pub fn is_borrowed(&self) -> bool {
        self.variable == CUDA.variable && self.vendor != CUDA.vendor
    }
}

/// One runtime's reading of its variable.
pub struct List {
    pub runtime: &'static Runtime,
    /// `None` for one that the runtime cannot read.
    pub items: Vec<Option<ListItem>>,
    pub statement: Arc<Statement>,
}

/// What the scheduler gave the job.
pub struct Allocation {
    /// `follow_cuda` or `follow_visible`.
    pub key: Key,
    pub lists: Vec<List>,
    pub rocm_gpus: Option<Vec<RocmGpu>>,
    /// The vendors whose runtime has been told to count by PCI address alone.
    pub in_pci_order: Vec<u32>,
}

impl std::fmt::Debug for Allocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list()
            .entries(self.lists.iter().map(|list| &list.statement))
            .finish()
    }
}

const PCI_ORDER_SWITCHES: [(u32, &str, &str); 2] = [
    (vendor::NVIDIA, "CUDA_DEVICE_ORDER", "PCI_BUS_ID"),
    (vendor::INTEL, "ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"),
];

impl List {
    fn read(runtime: &'static Runtime, key: Key, variables: &Variables) -> Option<Self> {
        let text = variables.get(runtime.variable)?;
        if runtime.neutral.contains(&text.trim()) {
            return None;
        }
        let first = text.split(',').next()?;
        let items = text
            .split(',')
            .map(|item| (runtime.read)(item, first, variables));
        Some(Self {
            runtime,
            items: items.collect(),
            statement: Statement::external(key.name(), runtime.variable, &text),
        })
    }
}

impl Allocation {
    pub(crate) fn read(key: Key, variables: &Variables, lookups: Lookups) -> Self {
        let is_followed = |runtime: &&Runtime| match key {
            Key::FollowCuda => runtime.vendor == CUDA.vendor,
            _ => !runtime.is_borrowed() || variables.get(HIP.variable).is_none(),
        };
        let followed = RUNTIMES.iter().filter(is_followed);
        let lists: Vec<List> = followed
            .filter_map(|runtime| List::read(runtime, key, variables))
            .collect();
        let mut in_pci_order = Vec::new();
        for (vendor, switch, on) in PCI_ORDER_SWITCHES {
            if variables.get(switch).is_some_and(|text| text.trim() == on) {
                in_pci_order.push(vendor);
            }
        }
        let is_about_amd = lists.iter().any(|list| list.runtime.vendor == vendor::AMD);
        Self {
            key,
            rocm_gpus: if is_about_amd {
                (lookups.rocm_gpus)()
            } else {
                None
            },
            in_pci_order,
            lists,
        }
    }
}

/// Whether there are lists, and none is a script's way to turn a runtime off.
pub fn has_jobs_lists(variables: &Variables) -> bool {
    let read = |runtime| List::read(runtime, Key::FollowVisible, variables);
    let lists: Vec<List> = RUNTIMES.iter().filter_map(read).collect();
    let turns_it_off = |list: &List| {
        let text = list.statement.value.text().unwrap_or_default();
        matches!(text.trim(), "" | "-1")
    };
    !lists.is_empty() && !lists.iter().any(turns_it_off)
}

/// The innermost launcher first: under `mpirun` in a Slurm job, every rank inherits one `SLURM_LOCALID`.
const RANK_VARIABLES: [&str; 9] = [
    "LOCAL_RANK",
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MVP_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "PMI_LOCAL_RANK",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
];

pub(super) fn local_rank(variables: &Variables) -> Option<usize> {
    RANK_VARIABLES
        .iter()
        .find_map(|name| variables.get(name)?.trim().parse().ok())
}

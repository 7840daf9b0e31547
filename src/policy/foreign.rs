//! What other tools' variables ask for.

use std::sync::Arc;

use super::{Selector, Source, Statement, Value, Variables};
use crate::device::ids::{Pci, parse_vendor_and_device};
use crate::device::names::vendor;

#[derive(Clone, Debug)]
pub enum Target {
    Selector(Selector),
    /// `DRI_PRIME=N`: 0 is the default GPU, and N the Nth of the others.
    Prime(usize),
}

/// A choice made for one launch.
#[derive(Clone, Debug)]
pub struct Launch {
    pub target: Target,
    /// A trailing `!`: show only the chosen device.
    pub alone: bool,
    pub statement: Arc<Statement>,
}

#[derive(Clone, Debug)]
pub struct CudaList {
    pub items: String,
    pub in_pci_order: bool,
    pub statement: Arc<Statement>,
}

#[derive(Clone, Debug, Default)]
pub struct Foreign {
    /// Strongest first.
    pub launches: Vec<Launch>,
    pub force_default: Option<Arc<Statement>>,
    pub cuda: Option<CudaList>,
    pub rank: Option<usize>,
    /// The loader will filter our list again, so a device that a soft key hides may be the only one wanted.
    pub is_filtered_later: bool,
}

type ReadTarget = fn(&str) -> Option<Target>;

fn by_id(text: &str) -> Option<Target> {
    parse_vendor_and_device(text).map(|(vendor, device)| Target::Selector(Selector::Id(vendor, device)))
}

fn by_prime(text: &str) -> Option<Target> {
    let by_address = || Pci::parse(text).map(|address| Target::Selector(Selector::Pci(address)));
    by_id(text).or_else(by_address).or_else(|| text.parse().ok().map(Target::Prime))
}

pub const LAUNCH_VARIABLES: [(&str, ReadTarget); 4] = [
    ("MESA_VK_DEVICE_SELECT", by_id),
    ("DRI_PRIME", by_prime),
    ("VK_LOADER_DEVICE_SELECT", by_id),
    ("__NV_PRIME_RENDER_OFFLOAD", |text| {
        (text == "1").then_some(Target::Selector(Selector::Vendor(vendor::NVIDIA)))
    }),
];

pub const FORCE_DEFAULT: &str = "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE";

pub const LOADER_ID_FILTERS: [&str; 3] =
    ["VK_LOADER_DEVICE_ID_FILTER", "VK_LOADER_VENDOR_ID_FILTER", "VK_LOADER_DRIVER_ID_FILTER"];

/// The innermost launcher first: under `mpirun` in a Slurm job, every rank inherits one `SLURM_LOCALID`.
const RANK_VARIABLES: [&str; 4] =
    ["LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"];

impl Foreign {
    pub(super) fn read(variables: &Variables) -> Self {
        let get = |name: &str| variables.get(name).map(str::trim);
        let stated = |key, name: &str| {
            let text = get(name)?;
            let origin = Source::Variable(name.into()).at(0);
            Some((text, Arc::new(Statement { key, value: Value::from_text(text, 0), origin })))
        };
        let launch = |(name, read): (&str, ReadTarget)| {
            let (text, statement) = stated("prefer", name)?;
            Some(Launch { target: read(text.trim_end_matches('!'))?, alone: text.ends_with('!'), statement })
        };
        let forced = stated("limit", FORCE_DEFAULT).map(|(_, statement)| statement);
        Self {
            launches: LAUNCH_VARIABLES.into_iter().filter_map(launch).collect(),
            force_default: forced.filter(|statement| statement.value.flag().unwrap_or(false)),
            cuda: stated("follow_cuda", "CUDA_VISIBLE_DEVICES").map(|(items, statement)| CudaList {
                items: items.to_owned(),
                in_pci_order: get("CUDA_DEVICE_ORDER") == Some("PCI_BUS_ID"),
                statement,
            }),
            rank: RANK_VARIABLES.iter().find_map(|name| get(name)?.parse().ok()),
            is_filtered_later: LOADER_ID_FILTERS
                .iter()
                .any(|name| get(name).is_some_and(|ids| !ids.is_empty())),
        }
    }

    /// Whether Mesa's layer, reading the same variables, would pass on only one device.
    pub fn cuts_mesa_list(&self) -> bool {
        self.force_default.is_some() || self.launches.iter().any(|launch| launch.alone)
    }
}

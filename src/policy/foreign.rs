//! What other tools' variables ask for.

use std::sync::Arc;

use super::{Key, Policy, Selector, Source, Statement, Tier, Value, Variables};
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
    /// Whether a launch's choice takes the place of `prefer`.
    pub beats_prefer: bool,
    pub force_default: Option<Arc<Statement>>,
    pub cuda: Option<CudaList>,
    pub rank: Option<usize>,
    /// Whether Mesa's layer, reading the same variables, would pass on only one device.
    pub cuts_mesa_list: bool,
    /// The loader will filter our list again, so a device that a soft key hides may be the only one wanted.
    is_filtered_later: bool,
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

/// Makes a key hide nothing.
type Lift = fn(&mut Policy);

const LIFTED_BY_ID_FILTERS: &[(Key, Lift)] = &[
    (Key::Avoid, |policy| policy.avoid.clear()),
    (Key::Dedupe, |policy| policy.dedupe = false),
    (Key::Limit, |policy| policy.limit = 0),
];

impl Foreign {
    pub(super) fn read(variables: &Variables) -> Self {
        let get = |name: &str| variables.get(name).map(|text| text.trim().to_owned());
        let stated = |key, name: &str| {
            let text = get(name)?;
            let (value, origin) = (Value::from_text(&text, 0), Source::Variable(name.into()).at(0));
            Some((text, Arc::new(Statement { key, value, origin })))
        };
        let launch = |(name, read): (&str, ReadTarget)| {
            let (text, statement) = stated(Key::Prefer, name)?;
            Some(Launch { target: read(text.trim_end_matches('!'))?, alone: text.ends_with('!'), statement })
        };
        let launches: Vec<Launch> = LAUNCH_VARIABLES.into_iter().filter_map(launch).collect();
        let forced = stated(Key::Limit, FORCE_DEFAULT).map(|(_, statement)| statement);
        let force_default = forced.filter(|statement| statement.value.flag().unwrap_or(false));
        Self {
            cuts_mesa_list: force_default.is_some() || launches.iter().any(|launch| launch.alone),
            launches,
            beats_prefer: true,
            force_default,
            cuda: stated(Key::FollowCuda, "CUDA_VISIBLE_DEVICES").map(|(items, statement)| CudaList {
                items,
                in_pci_order: get("CUDA_DEVICE_ORDER").is_some_and(|order| order == "PCI_BUS_ID"),
                statement,
            }),
            rank: RANK_VARIABLES.iter().find_map(|name| get(name)?.parse().ok()),
            is_filtered_later: LOADER_ID_FILTERS
                .iter()
                .any(|name| get(name).is_some_and(|ids| !ids.is_empty())),
        }
    }

    /// Settles which has the say, these variables or the policy, so that the decision need not.
    pub(super) fn settle(mut self, policy: &mut Policy) {
        let yields = |key: Key| policy.statement(key).tier() < Tier::Variable;
        self.beats_prefer = yields(Key::Prefer);
        if self.is_filtered_later || !yields(Key::Limit) {
            self.lift_limits();
        }
        if self.is_filtered_later {
            LIFTED_BY_ID_FILTERS.iter().for_each(|(_, lift)| lift(policy));
        }
        policy.foreign = self;
    }

    pub fn lift_limits(&mut self) {
        self.force_default = None;
        self.launches.iter_mut().for_each(|launch| launch.alone = false);
    }
}

//! What other tools' variables ask for.

pub mod scheduler;

use std::sync::Arc;

use crate::device::ids::{Pci, parse_hex, parse_vendor_and_device};
use crate::device::names::{DeviceType, vendor};
use crate::loader::id_filters::LOADER_ID_FILTERS;
use crate::policy::foreign::scheduler::Allocation;
use crate::policy::{
    Key, Locks, Lookups, Policy, Selector, Source, Statement, Tier, Value, Variables,
};

#[derive(Clone, Debug)]
pub enum Target {
    Selector(Selector),
    /// `DRI_PRIME=N`: 0 is the default GPU, and N the Nth of the others.
    Prime(usize),
    /// The GPUs of any other vendor.
    NotVendor(u32),
    /// The GPU that Mesa's layer takes when nothing is asked for.
    MesaDefault,
}

/// A choice made for one launch.
#[derive(Clone, Debug)]
pub struct Launch {
    pub target: Target,
    /// A trailing `!`: show only the chosen device.
    pub alone: bool,
    pub statement: Arc<Statement>,
}

#[derive(Clone, Debug, Default)]
pub struct Foreign {
    /// Strongest first.
    pub launches: Vec<Launch>,
    /// Whether a launch's choice takes the place of `prefer`.
    pub beats_prefer: bool,
    pub force_default: Option<Arc<Statement>>,
    /// One for each of `follow_cuda` and `follow_visible` that is on.
    pub allocations: Vec<Arc<Allocation>>,
    pub rank: Option<usize>,
    /// Whether Mesa's layer, reading the same variables, would pass on only one device.
    pub cuts_mesa_list: bool,
    /// The loader will filter our list again, so a device that a soft key hides may be the only one wanted.
    is_filtered_later: bool,
}

type ReadTarget = fn(&str, &Variables) -> Option<Target>;

fn by_id(text: &str, _: &Variables) -> Option<Target> {
    parse_vendor_and_device(text)
        .map(|(vendor, device)| Target::Selector(Selector::Id(vendor, device)))
}

fn by_prime(text: &str, variables: &Variables) -> Option<Target> {
    let by_address = || Pci::parse(text).map(|address| Target::Selector(Selector::Pci(address)));
    by_id(text, variables)
        .or_else(by_address)
        .or_else(|| text.parse().ok().map(Target::Prime))
}

fn by_offload(text: &str, variables: &Variables) -> Option<Target> {
    (text == "1").then(|| match variables.get(OPTIMUS_MODE).as_deref() {
        Some("non_NVIDIA_only") => Target::NotVendor(vendor::NVIDIA),
        _ => Target::Selector(Selector::Vendor(vendor::NVIDIA)),
    })
}

/// Pairs such as `GpuPreference=1;`, where 1 saves power and 2 is for speed. Windows 11 can name one card.
fn by_graphics_setting(text: &str, _: &Variables) -> Option<Target> {
    let value = |key: &str| {
        text.split(';')
            .find_map(|pair| pair.trim().strip_prefix(key))
    };
    let card = || {
        let mut ids = value("SpecificAdapter=")?.split('&').map(parse_hex);
        Some(Selector::Id(ids.next()??, ids.next()??))
    };
    let selector = match value("GpuPreference=")? {
        "0" => None,
        "1" => Some(Selector::Type(DeviceType::Integrated)),
        "2" => Some(Selector::Type(DeviceType::Discrete)),
        _ => card(),
    };
    selector.map(Target::Selector)
}

/// No real variable: under this name, `Variables` gives the program's entry in Windows' settings.
pub const GRAPHICS_SETTINGS: &str = "Graphics settings";

pub const LAUNCH_VARIABLES: [(&str, ReadTarget); 5] = [
    ("MESA_VK_DEVICE_SELECT", by_id),
    ("DRI_PRIME", by_prime),
    ("VK_LOADER_DEVICE_SELECT", by_id),
    (OFFLOAD, by_offload),
    (GRAPHICS_SETTINGS, by_graphics_setting),
];

pub const OFFLOAD: &str = "__NV_PRIME_RENDER_OFFLOAD";
/// Read by NVIDIA's layer, which is loaded only for `OFFLOAD`.
pub const OPTIMUS_MODE: &str = "__VK_LAYER_NV_optimus";
/// What Mesa takes for true.
const MESA_TRUTHS: [&str; 5] = ["1", "y", "yes", "t", "true"];
pub const FORCE_DEFAULT: &str = "MESA_VK_DEVICE_SELECT_FORCE_DEFAULT_DEVICE";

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

/// Makes a key hide nothing.
type Lift = fn(&mut Policy);

const LIFTED_BY_ID_FILTERS: &[(Key, Lift)] = &[
    (Key::Avoid, |policy| policy.avoid.clear()),
    (Key::Dedupe, |policy| policy.dedupe = false),
    (Key::Insist, |policy| policy.insist = false),
    (Key::Limit, |policy| policy.limit = 0),
];

impl Foreign {
    pub(crate) fn read(variables: &Variables) -> Self {
        let get = |name: &str| variables.get(name).map(|text| text.trim().to_owned());
        let stated = |key, name: &str| {
            let text = get(name)?;
            let (value, origin) = (
                Value::from_text(&text, 0),
                Source::Variable(name.into()).at(0),
            );
            Some((text, Arc::new(Statement { key, value, origin })))
        };
        let launch = |(name, read): (&str, ReadTarget)| {
            let (text, statement) = stated(Key::Prefer, name)?;
            Some(Launch {
                target: read(text.trim_end_matches('!'), variables)?,
                alone: text.ends_with('!'),
                statement,
            })
        };
        let mut launches: Vec<Launch> = LAUNCH_VARIABLES.into_iter().filter_map(launch).collect();
        let forced = stated(Key::Limit, FORCE_DEFAULT)
            .filter(|(text, _)| MESA_TRUTHS.contains(&&*text.to_ascii_lowercase()));
        let force_default = forced.map(|(_, statement)| statement);
        launches.extend(force_default.clone().map(|statement| Launch {
            target: Target::MesaDefault,
            alone: false,
            statement,
        }));
        Self {
            cuts_mesa_list: force_default.is_some() || launches.iter().any(|launch| launch.alone),
            launches,
            beats_prefer: true,
            force_default,
            allocations: Vec::new(),
            rank: RANK_VARIABLES
                .iter()
                .find_map(|name| get(name)?.parse().ok()),
            is_filtered_later: LOADER_ID_FILTERS
                .iter()
                .any(|name| get(name).is_some_and(|ids| !ids.is_empty())),
        }
    }

    /// Settles which has the say, these variables or the policy, so that the decision need not.
    pub(crate) fn settle(mut self, policy: &mut Policy, variables: &Variables, lookups: Lookups) {
        let followed = [
            (Key::FollowCuda, policy.follow_cuda),
            (Key::FollowVisible, policy.follow_visible),
        ];
        let followed = followed.into_iter().filter(|(_, is_on)| *is_on);
        self.allocations = followed
            .map(|(key, _)| Allocation::read(key, variables, lookups).into())
            .collect();

        let wishes = self
            .launches
            .iter()
            .filter(|it| it.statement.key == Key::Prefer)
            .map(|it| (Key::Prefer, &it.statement));
        let limits = self
            .launches
            .iter()
            .filter(|it| it.alone)
            .map(|it| &it.statement)
            .chain(&self.force_default);
        for (key, attempt) in wishes.chain(limits.map(|it| (Key::Limit, it))) {
            let attempt = format_args!("{}={}", attempt.origin, attempt.value);
            policy.ignored.extend(
                policy
                    .locks
                    .on(key)
                    .map(|lock| Locks::refusal(&attempt, key, lock)),
            );
        }
        let yields =
            |key: Key| policy.tier_of(key) < Tier::Variable && policy.locks.on(key).is_none();
        self.beats_prefer = yields(Key::Prefer);
        if self.is_filtered_later || !yields(Key::Limit) {
            self.lift_limits();
        }
        for (key, lift) in LIFTED_BY_ID_FILTERS
            .iter()
            .filter(|_| self.is_filtered_later)
        {
            if let Some(lock) = policy.locks.on(*key) {
                policy.ignored.push(format!(
                    "the loader's ID filters do not lift `{key}`, because it is locked ({lock})"
                ));
                continue;
            }
            lift(policy);
            if policy.flags.contains(key) {
                policy.ignored.push(format!(
                    "{} has no effect beside the loader's ID filters",
                    policy.statement(*key)
                ));
            }
        }
        policy.foreign = self;
    }

    pub fn lift_limits(&mut self) {
        self.force_default = None;
        self.launches
            .iter_mut()
            .for_each(|launch| launch.alone = false);
    }
}

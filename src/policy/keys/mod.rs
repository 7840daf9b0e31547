//! The table of top-level keys. Files, variables and the flags of `vkpick run` all come from it.

pub mod mask;
pub mod order;
pub mod quirk;
pub(crate) mod reader;

use std::fmt;

use crate::policy::facts::Moment;
use crate::policy::keys::reader::Reader;
use crate::policy::syntax::fault::{Cause, Mistake};
use crate::policy::syntax::value::{Value, words};
use crate::policy::syntax::words as word;
use crate::policy::{Debug, LogLevel, Order, Policy, Quirk};
use crate::registry::Level;
use crate::text::look_up;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// A boolean.
    Flag,
    Single,
    /// One value that may have several parts, and is good or bad as a whole.
    Compound,
    /// A bad item costs only itself.
    List,
    /// A list that adds up over all sources.
    Sum,
}

/// What a key can change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Affects {
    /// Which devices a program sees, or their order.
    Devices,
    /// What its devices seem to offer.
    Offers,
    /// What is added to its instance or its devices.
    Requests,
    /// Which drivers the loader loads, which is before it has a name or an engine.
    Drivers,
    /// How `vkpick run` starts it, which is before it has a name or an engine.
    Launch,
    Messages,
}

impl Affects {
    /// When a key must have its value.
    pub fn needed_at(self) -> Moment {
        match self {
            Self::Launch => Moment::Launch,
            Self::Drivers => Moment::Process,
            Self::Devices | Self::Offers | Self::Requests | Self::Messages => Moment::Instance,
        }
    }
}

pub struct Row {
    pub name: &'static str,
    pub shape: Shape,
    pub affects: Affects,
    pub help: &'static str,
    /// Takes the value; for a list, one item.
    pub(crate) store: fn(&mut Policy, &Value, &mut Reader<'_>) -> Result<(), Mistake>,
    /// Takes the second policy's value in place of the first's or, for a sum, besides it.
    pub(crate) adopt: fn(&mut Policy, &mut Policy),
}

/// What each shape does with a value that was read, and with a whole list.
macro_rules! by_shape {
    (store List, $field:expr, $parsed:expr) => {
        $field.extend($parsed)
    };
    (store Sum, $field:expr, $parsed:expr) => {
        $field.extend($parsed)
    };
    (store $single:ident, $field:expr, $parsed:expr) => {
        $field = $parsed
    };
    (adopt Sum, $field:expr, $later:expr) => {
        $field.append(&mut $later)
    };
    (adopt $other:ident, $field:expr, $later:expr) => {
        std::mem::swap(&mut $field, &mut $later)
    };
}

/// A row is the key, its field in `Policy`, its shape, what it affects, its help and its reader.
macro_rules! keys {
    ($($key:ident $field:ident $shape:ident $affects:ident $help:literal $read:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Key { $($key),* }

        pub const KEYS: &[Key] = &[$(Key::$key),*];

        static ROWS: [Row; KEYS.len()] = [$(Row {
            name: stringify!($field),
            shape: Shape::$shape,
            affects: Affects::$affects,
            help: $help,
            store: |policy, value, reader| {
                read($read, value, reader).map(|parsed| by_shape!(store $shape, policy.$field, parsed))
            },
            adopt: |policy, later| by_shape!(adopt $shape, policy.$field, later.$field),
        }),*];
    };
}

/// Gives the closures in the table their argument types.
fn read<T>(
    read: impl Fn(&Value, &mut Reader<'_>) -> Result<T, Mistake>,
    value: &Value,
    reader: &mut Reader<'_>,
) -> Result<T, Mistake> {
    read(value, reader)
}

const DEBUG_MODES: &[(&str, Debug)] = &[
    ("off", Debug::Off),
    ("utils", Debug::Utils),
    ("report", Debug::Report),
];

const LOG_LEVELS: &[(&str, LogLevel)] = &[
    ("off", LogLevel::Off),
    ("error", LogLevel::Error),
    ("warn", LogLevel::Warn),
    ("info", LogLevel::Info),
    ("debug", LogLevel::Debug),
];

keys! {
    Deny deny Sum Devices "Hide these devices"
        |v, r| r.rule(Key::Deny, v).map(Some);
    Only only List Devices "Hide all other devices"
        |v, r| r.rule_or_position(Key::Only, v).map(Some);
    Require require Compound Devices "Hide devices that do not match all of this"
        |v, r| r.requirement(v);
    FollowCuda follow_cuda Flag Devices "Hide what CUDA_VISIBLE_DEVICES leaves out"
        |v, _| v.flag();
    FollowVisible follow_visible Flag Devices "Show only the GPUs that the scheduler gave the job, of any vendor"
        |v, _| v.flag();
    Avoid avoid List Devices "Hide these while another device is left"
        |v, r| r.rule(Key::Avoid, v).map(Some);
    Prefer prefer List Devices "Put these devices first"
        |v, r| r.rule_or_position(Key::Prefer, v).map(Some);
    Order order Compound Devices "performance, power, vendor-first, keep, or sort keys"
        |v, _| Order::parse(v);
    Vendors vendors List Devices "The ranking for the `vendor` sort key"
        |v, _| word::vendor(v).map(Some);
    Drivers drivers List Devices "The ranking for dedupe and the `driver` sort key"
        |v, _| word::driver(v).map(Some);
    Dedupe dedupe Flag Devices "Show one entry per real GPU"
        |v, _| v.flag();
    Insist insist Flag Devices "Hide devices of a better type than the first, for programs that sort again"
        |v, _| v.flag();
    Limit limit Single Devices "Show at most this many devices; 0 shows all"
        |v, _| v.parsed("a whole number", |text| text.parse().ok());
    Spread spread Flag Devices "Start each rank of a parallel job at its own GPU"
        |v, _| v.flag();
    SkipDrivers skip_drivers Flag Drivers "Do not even load drivers that give no visible device"
        |v, _| v.flag();
    Features features List Requests "Enable these features or groups where available"
        |v, _| word::features(v);
    Extensions extensions List Requests "Enable these device extensions where available"
        |v, _| word::extension_at(Level::Device, v).map(Some);
    InstanceExtensions instance_extensions List Requests "Enable these instance extensions where available"
        |v, _| word::extension_at(Level::Instance, v).map(Some);
    Mask mask Sum Offers "Hide these device extensions, features or groups from the program"
        |v, r| r.mask_rule(v).map(Some);
    Layers layers List Launch "Load these layers where installed"
        |v, _| v.text().map(|name| Some(name.to_owned()));
    Debug debug Single Messages "utils or report: print the driver's and layers' messages"
        |v, _| v.word("debug mode", || words(DEBUG_MODES), |text| look_up(DEBUG_MODES, text));
    Desktop desktop Flag Devices "Ignore a choice saved for all programs if it puts a discrete card first"
        |v, _| v.flag();
    Passthrough passthrough Flag Devices "Change nothing at all"
        |v, _| v.flag();
    Log log Single Messages "off, error, warn, info or debug"
        |v, _| v.word("log level", || words(LOG_LEVELS), |text| look_up(LOG_LEVELS, text));
    LogFile log_file Single Messages "Append messages to this file instead of stderr"
        |v, _| v.text().map(str::to_owned);
    Quirk quirk Sum Requests "Per-device workarounds, as TOML tables"
        |v, r| Quirk::parse(v, r).map(Some);
}

impl Key {
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn named(name: &str) -> Result<Self, Cause> {
        let expected = || {
            KEYS.iter()
                .map(|key| key.name())
                .chain(["app", "lock"])
                .collect()
        };
        KEYS.iter()
            .copied()
            .find(|key| key.name() == name)
            .ok_or_else(|| match name {
                "app" => "[[app]] sections belong at the top level of a file".into(),
                "lock" => crate::policy::resolve::locks::MISPLACED.into(),
                _ => Cause::unknown("key", name, expected),
            })
    }

    pub fn variable(self) -> String {
        format!(
            "{}{}",
            crate::policy::Variables::PREFIX,
            self.name().to_ascii_uppercase()
        )
    }

    /// Whether its flag is a choice that beats built-in passthrough.
    pub fn is_a_choice(self) -> bool {
        self != Self::Passthrough
            && matches!(self.row().affects, Affects::Devices | Affects::Offers)
    }

    pub fn is_list(self) -> bool {
        matches!(self.row().shape, Shape::List | Shape::Sum)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

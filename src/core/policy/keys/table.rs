//! The table of keys. A row is all that a key needs to be read, ranked, locked and printed.

use std::any::Any;
use std::fmt;

use super::caps::{self, Amount, Cap, Caps};
use super::mask::MaskRule;
use super::quirk::Quirk;
use super::reader::{Reader, Rule};
use super::row::{Affects, Row, Shape, Traits};
use super::word_values::{Debug, LogLevel, Order, ShowPreferred};
use crate::core::device::names::DeviceType;
use crate::core::policy::syntax::error::{Cause, ValueError};
use crate::core::policy::syntax::value::Literal::{self, Flag, List, Number, Table, Text};
use crate::core::policy::syntax::value::Value;
use crate::core::policy::syntax::words;
use crate::core::policy::variables::Variables;
use crate::core::registry::Level;

type Read<T> = fn(&mut Reader<'_>, &Value) -> Result<T, ValueError>;

/// A later value is added to a sum, and replaces anything else.
macro_rules! merge {
    (Sum, $field:expr, $later:expr) => {
        $field.extend_from_slice($later)
    };
    ($shape:ident, $field:expr, $later:expr) => {
        $field.clone_from($later)
    };
}

/// Makes `Key`, `Setting` and `Values` from the rows. After `read`, a row may name any of `Traits`.
macro_rules! keys {
    ($($key:ident {
        field: $field:ident: $type:ty,
        shape: $shape:ident,
        affects: $affects:ident,
        help: $help:literal,
        default: $default:expr,
        read: $read:expr,
        $($trait:ident: $value:expr,)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Key { $($key),* }

        pub const KEYS: &[Key] = &[$(Key::$key),*];

        static ROWS: [Row; KEYS.len()] = [$(Row {
            name: stringify!($field),
            shape: Shape::$shape,
            affects: Affects::$affects,
            help: $help,
            default: $default,
            traits: Traits { $($trait: $value,)* ..Traits::USUAL },
        }),*];

        /// One key's value.
        #[derive(Clone, Debug)]
        pub enum Setting { $($key($type)),* }

        impl Setting {
            pub fn read(key: Key, reader: &mut Reader<'_>, value: &Value) -> Result<Self, ValueError> {
                match key {
                    $(Key::$key => {
                        let read: Read<$type> = $read;
                        read(reader, value).map(Self::$key)
                    })*
                }
            }
        }

        /// A value for every key. `Values::default()` does nothing; it is not the built-in policy.
        #[derive(Clone, Debug, Default)]
        pub struct Values { $(pub $field: $type),* }

        impl Values {
            pub fn merge(&mut self, later: &Setting) {
                match later {
                    $(Setting::$key(later) => merge!($shape, self.$field, later),)*
                }
            }

            fn field(&self, key: Key) -> &dyn Any {
                match key {
                    $(Key::$key => &self.$field,)*
                }
            }
        }
    };
}

const NOTHING: Literal = List(&[]);

/// On Dozen, any of these three changes the precision of existing min-precision shaders.
const DOZEN: Literal = Table(&[
    ("device", Text("dozen")),
    (
        "skip",
        List(&[
            Text("shaderFloat16"),
            Text("shaderInt16"),
            Text("VK_KHR_shader_float16_int8"),
        ]),
    ),
]);

keys! {
    Deny {
        field: deny: Vec<Rule>,
        shape: Sum,
        affects: Devices,
        help: "Hide these devices",
        default: NOTHING,
        read: |reader, value| reader.list(value, Reader::rule),
        grows_under_lock: true,
        is_common: true,
    }
    Only {
        field: only: Vec<Rule>,
        shape: List,
        affects: Devices,
        help: "Hide all other devices",
        default: NOTHING,
        read: |reader, value| reader.list(value, Reader::rule),
        takes_positions: true,
        is_common: true,
    }
    Require {
        field: require: Vec<Rule>,
        shape: Compound,
        affects: Devices,
        help: "Hide devices that do not match all of this",
        default: Table(&[]),
        read: |reader, value| reader.requirement(value),
    }
    FollowCuda {
        field: follow_cuda: bool,
        shape: Flag,
        affects: Devices,
        help: "Hide what CUDA_VISIBLE_DEVICES leaves out",
        default: Flag(false),
        read: |_, value| value.flag(),
    }
    FollowVisible {
        field: follow_visible: bool,
        shape: Flag,
        affects: Devices,
        help: "Show only the GPUs that the scheduler gave the job, of any vendor",
        default: Flag(false),
        read: |_, value| value.flag(),
    }
    Avoid {
        field: avoid: Vec<Rule>,
        shape: List,
        affects: Devices,
        help: "Hide these while another device is left",
        default: List(&[Text("software")]),
        read: |reader, value| reader.list(value, Reader::rule),
        off: Some(NOTHING),
        yields_to_id_filters: true,
    }
    Prefer {
        field: prefer: Vec<Rule>,
        shape: List,
        affects: Devices,
        help: "Put these devices first",
        default: NOTHING,
        read: |reader, value| reader.list(value, Reader::rule),
        takes_positions: true,
        yields_on_desktop: true,
        is_common: true,
    }
    Pin {
        field: pin: bool,
        shape: Flag,
        affects: Devices,
        help: "Ignore DRI_PRIME and other tools' variables while `prefer` matches a device",
        default: Flag(false),
        read: |_, value| value.flag(),
        stays_in_its_choice: true,
    }
    ShowPreferred {
        field: show_preferred: ShowPreferred,
        shape: Single,
        affects: Devices,
        help: "Show the devices of `prefer` first, always (despite a weaker `insist` or `limit`), or only",
        default: Text("first"),
        read: |_, value| ShowPreferred::parse(value),
        yields_on_desktop: true,
        stays_in_its_choice: true,
    }
    Order {
        field: order: Order,
        shape: Compound,
        affects: Devices,
        help: "performance, power, vendor-first, keep, or sort keys",
        default: Text("performance"),
        read: |_, value| Order::parse(value),
        off: Some(Text("keep")),
        yields_on_desktop: true,
        is_common: true,
    }
    Vendors {
        field: vendors: Vec<u32>,
        shape: List,
        affects: Devices,
        help: "The ranking for the `vendor` sort key",
        default: List(&[Text("amd"), Text("nvidia"), Text("apple"), Text("intel")]),
        read: |reader, value| reader.list(value, |_, item| words::vendor(item)),
        is_harmless: true,
    }
    Drivers {
        field: drivers: Vec<u32>,
        shape: List,
        affects: Devices,
        help: "The ranking for dedupe and the `driver` sort key",
        default: List(&[Text("radv"), Text("amdvlk"), Text("amd-pro"), Text("nvidia"), Text("nvk")]),
        read: |reader, value| reader.list(value, |_, item| words::driver(item)),
        is_harmless: true,
    }
    Dedupe {
        field: dedupe: bool,
        shape: Flag,
        affects: Devices,
        help: "Show one entry per real GPU",
        default: Flag(true),
        read: |_, value| value.flag(),
        off: Some(Flag(false)),
        yields_to_id_filters: true,
    }
    Insist {
        field: insist: bool,
        shape: Flag,
        affects: Devices,
        help: "Hide devices of a better type than the first, for programs that sort again",
        default: Flag(false),
        read: |_, value| value.flag(),
        yields_on_desktop: true,
        yields_to_id_filters: true,
        stays_in_its_choice: true,
        is_common: true,
    }
    Limit {
        field: limit: usize,
        shape: Single,
        affects: Devices,
        help: "Show at most this many devices; 0 shows all",
        default: Number(0),
        read: |_, value| value.parsed("a whole number", |text| text.parse().ok()),
        yields_on_desktop: true,
        yields_to_id_filters: true,
        stays_in_its_choice: true,
        is_common: true,
    }
    Spread {
        field: spread: bool,
        shape: Flag,
        affects: Devices,
        help: "Start each rank of a parallel job at its own GPU",
        default: Flag(false),
        read: |_, value| value.flag(),
    }
    SkipDrivers {
        field: skip_drivers: bool,
        shape: Flag,
        affects: Drivers,
        help: "Do not even load drivers that give no visible device",
        default: Flag(false),
        read: |_, value| value.flag(),
    }
    Features {
        field: features: Vec<&'static str>,
        shape: List,
        affects: Requests,
        help: "Enable these features or groups where available",
        default: List(&[Text("8bit"), Text("16bit")]),
        read: |reader, value| Ok(reader.list(value, |_, item| words::features(item))?.concat()),
        off: Some(NOTHING),
        is_common: true,
    }
    Extensions {
        field: extensions: Vec<&'static str>,
        shape: List,
        affects: Requests,
        help: "Enable these device extensions where available",
        default: NOTHING,
        read: |reader, value| reader.list(value, |_, item| words::extension_at(Level::Device, item)),
    }
    InstanceExtensions {
        field: instance_extensions: Vec<&'static str>,
        shape: List,
        affects: Requests,
        help: "Enable these instance extensions where available",
        default: NOTHING,
        read: |reader, value| reader.list(value, |_, item| words::extension_at(Level::Instance, item)),
    }
    Mask {
        field: mask: Vec<MaskRule>,
        shape: Sum,
        affects: Capabilities,
        help: "Hide these device extensions, features or groups from the program",
        default: NOTHING,
        read: |reader, value| reader.list(value, Reader::mask_rule),
        grows_under_lock: true,
        is_common: true,
    }
    MaxApi {
        field: max_api: Option<Cap<[u32; 3]>>,
        shape: Single,
        affects: Properties,
        help: "Report at most this Vulkan version, such as 1.3",
        default: Text("off"),
        read: |reader, value| reader.cap("max_api", value, caps::version),
    }
    MaxMemory {
        field: max_memory: Option<Cap<Amount>>,
        shape: Single,
        affects: Properties,
        help: "Report at most this much memory, such as 4GiB or 80%",
        default: Text("off"),
        read: |reader, value| reader.cap("max_memory", value, caps::amount),
    }
    MaxAllocation {
        field: max_allocation: Option<Cap<u64>>,
        shape: Single,
        affects: Properties,
        help: "Report at most this size for one allocation, such as 2GiB",
        default: Text("off"),
        read: |reader, value| reader.cap("max_allocation", value, caps::allocation),
    }
    ReportType {
        field: report_type: Option<Cap<DeviceType>>,
        shape: Single,
        affects: Properties,
        help: "Report this type of device, such as discrete",
        default: Text("off"),
        read: |reader, value| reader.cap("report_type", value, caps::device_type),
    }
    Layers {
        field: layers: Vec<String>,
        shape: List,
        affects: Launch,
        help: "Load these layers where installed",
        default: NOTHING,
        read: |reader, value| reader.list(value, |_, item| item.text().map(str::to_owned)),
    }
    Debug {
        field: debug: Debug,
        shape: Single,
        affects: Messages,
        help: "utils or report: print the driver's and layers' messages",
        default: Text("off"),
        read: |_, value| Debug::parse(value),
    }
    Desktop {
        field: desktop: bool,
        shape: Flag,
        affects: Devices,
        help: "Ignore a choice saved for all programs if it puts a discrete card first",
        default: Flag(false),
        read: |_, value| value.flag(),
    }
    Passthrough {
        field: passthrough: bool,
        shape: Flag,
        affects: Everything,
        help: "Change nothing at all",
        default: Flag(false),
        read: |_, value| value.flag(),
    }
    Record {
        field: record: bool,
        shape: Flag,
        affects: Messages,
        help: "Keep a record of the decision in the program's memory, for `vkpick ps`",
        default: Flag(true),
        read: |_, value| value.flag(),
        is_harmless: true,
    }
    Log {
        field: log: LogLevel,
        shape: Single,
        affects: Messages,
        help: "off, error, warn, info or debug",
        default: Text("warn"),
        read: |_, value| LogLevel::parse(value),
        is_harmless: true,
        is_common: true,
    }
    LogFile {
        field: log_file: String,
        shape: Single,
        affects: Messages,
        help: "Append messages to this file instead of stderr",
        default: Text(""),
        read: |_, value| value.text().map(str::to_owned),
        is_harmless: true,
    }
    Quirk {
        field: quirk: Vec<Quirk>,
        shape: Sum,
        affects: Requests,
        help: "Per-device workarounds, as TOML tables",
        default: List(&[DOZEN]),
        read: |reader, value| reader.list(value, Quirk::parse),
        off: Some(NOTHING),
    }
}

impl Key {
    pub const MISPLACED_LOCK: &str = "`lock` is valid only at the top level of the site's files, such as /etc/vkpick/policy.toml";

    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn named(name: &str) -> Result<Self, Cause> {
        if let Some(key) = KEYS.iter().find(|key| key.name() == name) {
            return Ok(*key);
        }
        let expected = || {
            KEYS.iter()
                .map(|key| key.name())
                .chain(["app", "lock"])
                .collect()
        };
        Err(match name {
            "app" => "[[app]] sections belong at the top level of a file".into(),
            "lock" => Self::MISPLACED_LOCK.into(),
            _ => Cause::unknown("key", name, expected),
        })
    }

    pub fn variable(self) -> String {
        format!("{}{}", Variables::PREFIX, self.name().to_ascii_uppercase())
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

impl Values {
    /// `None` if the key holds something other than selectors.
    pub fn rules_of(&self, key: Key) -> Option<&Vec<Rule>> {
        self.field(key).downcast_ref()
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        KEYS.iter().filter_map(|key| self.rules_of(*key)).flatten()
    }

    /// Those outside the quirks.
    pub fn caps(&self) -> Caps {
        Caps {
            api: self.max_api.clone(),
            memory: self.max_memory.clone(),
            allocation: self.max_allocation.clone(),
            device_type: self.report_type.clone(),
        }
    }

    /// Those of the quirks too.
    pub fn mask_rules(&self) -> impl Iterator<Item = &MaskRule> {
        let of_quirks = self.quirk.iter().flat_map(|quirk| &quirk.mask);
        self.mask.iter().chain(of_quirks)
    }
}

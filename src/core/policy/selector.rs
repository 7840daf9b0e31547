//! Selectors: which devices a rule is about.

use std::sync::{Arc, OnceLock};

use super::syntax::error::{Cause, ValueError};
use super::syntax::pattern::Pattern;
use super::syntax::range::{AT_LEAST, Range, SERIES};
use super::syntax::value::{Value, ValueKind, normal_key, words};
use super::syntax::words as word;
use super::variables::FindNode;
use crate::core::device::Device;
use crate::core::device::ids::{Node, Pci, UuidPrefix, parse_hex, parse_vendor_and_device};
use crate::core::device::names::{DeviceType, TYPES, driver, vendor};
use crate::core::registry::Feature;
use crate::core::text::{look_up, strip_prefix_in_any_case};

/// The path of a DRM node. It is looked up when a device is first compared with it, so that a section
/// for another program touches no disk.
#[derive(Debug)]
pub struct NodePath {
    path: String,
    find: FindNode,
    found: OnceLock<Option<Node>>,
}

impl NodePath {
    fn parse(path: &str, find: FindNode) -> Option<Arc<Self>> {
        if !path.starts_with('/') {
            return None;
        }
        Some(Arc::new(Self {
            path: path.to_owned(),
            find,
            found: OnceLock::new(),
        }))
    }

    fn node(&self) -> Option<Node> {
        *self.found.get_or_init(|| (self.find)(&self.path))
    }
}

#[derive(Clone, Debug)]
pub enum Selector {
    All(Vec<Selector>),
    Any(Vec<Selector>),
    Type(DeviceType),
    Software(bool),
    Display(bool),
    Vendor(u32),
    Driver(u32),
    Id(u32, u32),
    Pci(Pci),
    Uuid(UuidPrefix),
    Node(Arc<NodePath>),
    Name(Pattern),
    Api(Range),
    Memory(Range),
    DriverVersion(Range),
    Features(Vec<&'static str>),
    Extension(String),
    /// Matches no device by itself; the decision resolves it.
    Position(usize),
}

type ReadField = fn(&Value, FindNode) -> Result<Selector, ValueError>;

const FIELDS: &[(&str, ReadField)] = &[
    ("type", |v, _| {
        v.word("type", || words(TYPES), |text| look_up(TYPES, text))
            .map(Selector::Type)
    }),
    ("software", |v, _| v.flag().map(Selector::Software)),
    ("display", |v, _| v.flag().map(Selector::Display)),
    ("vendor", |v, _| word::vendor(v).map(Selector::Vendor)),
    ("driver", |v, _| word::driver(v).map(Selector::Driver)),
    ("id", |v, _| {
        v.parsed("IDs like \"10de:2684\"", parse_vendor_and_device)
            .map(|(v, d)| Selector::Id(v, d))
    }),
    ("pci", |v, _| {
        v.parsed("a PCI address like \"01:00.0\"", Pci::parse)
            .map(Selector::Pci)
    }),
    ("uuid", |v, _| {
        v.parsed("32 hex digits, or \"GPU-\" and a prefix", UuidPrefix::parse)
            .map(Selector::Uuid)
    }),
    ("node", |v, find| {
        v.parsed("an absolute path", |path| NodePath::parse(path, find))
            .map(Selector::Node)
    }),
    ("name", |v, _| {
        v.parsed("a name", |name| {
            (!name.is_empty()).then(|| Pattern::anywhere(name))
        })
        .map(Selector::Name)
    }),
    ("api", |v, _| {
        v.parsed("a version like \"1.2\"", |text| {
            Range::of_versions(text, AT_LEAST)
        })
        .map(Selector::Api)
    }),
    ("memory", |v, _| {
        v.parsed("a size with its unit, like \"8GiB\"", Range::of_sizes)
            .map(Selector::Memory)
    }),
    ("driver_version", |v, _| {
        v.parsed("a version like \"535\"", |text| {
            Range::of_versions(text, SERIES)
        })
        .map(Selector::DriverVersion)
    }),
    ("features", |v, _| word::features(v).map(Selector::Features)),
    ("extensions", |v, _| {
        word::extension_to_match(v).map(Selector::Extension)
    }),
];

type Recognise = fn(&str) -> bool;

/// The field that a string without `FIELD=` stands for; a name if none does.
const SHORT_FORMS: &[(&str, Recognise)] = &[
    ("type", |text| look_up(TYPES, text).is_some()),
    ("vendor", |text| look_up(vendor::WORDS, text).is_some()),
    ("vendor", |text| {
        strip_prefix_in_any_case(text, "0x")
            .and(parse_hex(text))
            .is_some()
    }),
    ("driver", |text| {
        driver::BARE_WORDS
            .iter()
            .any(|word| word.eq_ignore_ascii_case(text))
    }),
    ("pci", |text| Pci::parse(text).is_some()),
    ("id", |text| parse_vendor_and_device(text).is_some()),
    ("uuid", |text| UuidPrefix::parse(text).is_some()),
    ("node", |text| text.starts_with('/')),
];

impl Selector {
    pub fn parse(value: &Value, find_node: FindNode) -> Result<Self, ValueError> {
        match &value.kind {
            ValueKind::Table(fields) if !fields.is_empty() => {
                let fields = fields
                    .iter()
                    .map(|(name, value)| Self::field(name, value, find_node));
                fields.collect::<Result<_, _>>().map(Self::All)
            }
            ValueKind::Text(text) | ValueKind::Number(text) if !text.is_empty() => {
                Self::short(text, value, find_node)
            }
            _ => Err(value.expected("a selector")),
        }
    }

    fn field(name: &str, value: &Value, find_node: FindNode) -> Result<Self, ValueError> {
        let Some((_, read)) = FIELDS.iter().find(|(field, _)| *field == name) else {
            return Err(value.error(Cause::unknown("selector field", name, || words(FIELDS))));
        };
        let items = value.each(|item| read(item, find_node))?;
        Ok(if matches!(name, "features" | "extensions") {
            Self::All(items)
        } else {
            Self::Any(items)
        })
    }

    fn short(text: &str, value: &Value, find_node: FindNode) -> Result<Self, ValueError> {
        if let Some((field, operand)) = split_field(text) {
            return Self::field(&field, &Value::from_text(operand, value.line), find_node);
        }
        if let (1..=2, Ok(position)) = (text.len(), text.parse()) {
            return Ok(Self::Position(position));
        }
        match text.to_ascii_lowercase().as_str() {
            "software" => Ok(Self::Software(true)),
            "display" => Ok(Self::Display(true)),
            _ => {
                let form = SHORT_FORMS.iter().find(|(_, recognise)| recognise(text));
                Self::field(form.map_or("name", |(field, _)| field), value, find_node)
            }
        }
    }

    /// The indices of the devices that match.
    pub fn select<D: Device>(&self, devices: &[D]) -> Vec<usize> {
        (0..devices.len())
            .filter(|index| self.matches(&devices[*index], devices))
            .collect()
    }

    /// A UUID prefix that fits several GPUs `among` them matches none.
    pub fn matches<D: Device>(&self, device: &D, among: &[D]) -> bool {
        let identity = device.identity();
        match self {
            Self::All(parts) => parts.iter().all(|part| part.matches(device, among)),
            Self::Any(parts) => parts.iter().any(|part| part.matches(device, among)),
            Self::Type(wanted) => identity.device_type == *wanted,
            Self::Software(wanted) => device.is_software() == *wanted,
            Self::Display(wanted) => device.display() == Some(*wanted),
            Self::Vendor(id) => identity.vendor_id == *id || device.vendor() == *id,
            Self::Driver(id) => device.has_driver(*id),
            Self::Id(vendor, model) => {
                (identity.vendor_id, identity.device_id) == (*vendor, *model)
            }
            Self::Pci(address) => device.pci() == Some(*address),
            Self::Uuid(prefix) => {
                identity.uuid.is_some_and(|uuid| prefix.matches(uuid)) && !self.is_ambiguous(among)
            }
            Self::Node(path) => path
                .node()
                .is_some_and(|node| device.nodes().contains(&node)),
            Self::Name(pattern) => pattern.matches(device.name()),
            Self::Api(range) => range.contains(&device.api_numbers()),
            Self::Memory(range) => range.contains(&[device.memory_gib() << 30]),
            Self::DriverVersion(range) => range.contains(&device.driver_version().numbers),
            Self::Features(names) => names.iter().all(|name| {
                Feature::named(name)
                    .iter()
                    .any(|feature| device.supports(feature))
            }),
            Self::Extension(name) => device.has_extension(name),
            Self::Position(_) => false,
        }
    }

    fn has_part(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.has_part(test)),
            _ => test(self),
        }
    }

    /// Whether it asks for a feature that only programs of a newer Vulkan version can see.
    pub fn depends_on_version(&self) -> bool {
        let is_only_in_aggregate =
            |name: &&str| Feature::named(name).iter().any(|row| row.own().is_none());
        self.has_part(
            &|part| matches!(part, Self::Features(names) if names.iter().any(is_only_in_aggregate)),
        )
    }

    /// Whether the queries of Vulkan 1.0 may not be enough to judge it.
    pub fn needs_extended_queries(&self) -> bool {
        use Selector::{Display, Driver, Features, Node, Pci, Uuid};
        self.has_part(&|part| {
            matches!(
                part,
                Display(_) | Driver(_) | Pci(_) | Uuid(_) | Node(_) | Features(_)
            )
        })
    }

    /// Whether it stands for one card, and not for a kind of which any will do.
    pub fn names_one_card(&self) -> bool {
        match self {
            Self::Pci(_) | Self::Uuid(_) | Self::Node(_) => true,
            Self::All(fields) => fields.iter().any(Self::names_one_card),
            Self::Any(choices) => choices.iter().all(Self::names_one_card),
            _ => false,
        }
    }

    /// Whether it holds a UUID prefix that fits several of these devices.
    pub fn is_ambiguous<D: Device>(&self, devices: &[D]) -> bool {
        let uuids = || devices.iter().filter_map(|device| device.identity().uuid);
        self.has_part(&|part| matches!(part, Self::Uuid(prefix) if prefix.is_ambiguous(uuids())))
    }
}

/// `FIELD=VALUE`, and `memory>=8GiB` for `memory=>=8GiB`.
fn split_field(text: &str) -> Option<(String, &str)> {
    let (field, rest) = text.split_at(text.find(['=', '<', '>'])?);
    let field = normal_key(field);
    let is_word = !field.is_empty()
        && field
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let compares = matches!(field.as_str(), "api" | "memory" | "driver_version");
    match rest.strip_prefix('=') {
        Some(operand) => is_word.then_some((field, operand)),
        None => compares.then_some((field, rest)),
    }
}

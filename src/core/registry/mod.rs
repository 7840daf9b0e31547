//! What the Vulkan registry says about structs, features and extensions.
//!
//! `table` is generated from `vk.xml`, and this file gives its rows their types and look-ups. `rules`
//! adds what the specification says only in prose. Each table is sorted, by `sType` or by name in
//! any case, so a look-up is a binary search.
//!
//! For example, `Feature::named("shaderInt8")` is one row with two bits. Its own is in
//! `VkPhysicalDeviceShaderFloat16Int8Features`, and a copy is in the "aggregate"
//! `VkPhysicalDeviceVulkan12Features`. The first struct's `Needs` are written
//! `1.2|VK_KHR_shader_float16_int8`: a device knows it from Vulkan 1.2 on, or by that extension.

pub mod rules;
#[rustfmt::skip]
mod table;

use std::cmp::Ordering;
use std::fmt;

pub use table::{DEMANDS, EXTENSIONS, FEATURES, STRUCTURES};

/// `VkPhysicalDeviceFeatures2`. Its bits are those of `pEnabledFeatures` too.
pub const BASE_FEATURES: u32 = 1_000_059_000;
/// Structure types below this number belong to core versions.
pub const FIRST_EXTENSION_TYPE: u32 = 1_000_000_000;

/// A Vulkan version without its patch number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Api(pub u32, pub u32);

impl Api {
    /// Zero, which a program may pass, means 1.0.
    pub fn from_packed(version: u32) -> Self {
        let major = (version >> 22) & 0x7f;
        let minor = (version >> 12) & 0x3ff;
        Self(major, minor).max(Self(1, 0))
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// A piece of the table's one string, by start and length. With pointers in their place, the dynamic
/// linker would rewrite the whole table in every process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Text(u16, u16);

impl Text {
    fn get(self) -> &'static str {
        let Self(start, length) = self;
        let start = usize::from(start);
        &table::TEXT[start..start + usize::from(length)]
    }
}

#[derive(Clone, Copy)]
pub enum Need {
    Version(Api),
    Extension(&'static str),
}

impl Need {
    /// A version such as `1.2`, or else an extension's name.
    fn read(term: &'static str) -> Self {
        let &[major, b'.', minor] = term.as_bytes() else {
            return Self::Extension(term);
        };
        let digit = |byte: u8| u32::from(byte - b'0');
        Self::Version(Api(digit(major), digit(minor)))
    }

    pub fn extension(self) -> Option<&'static str> {
        match self {
            Self::Version(_) => None,
            Self::Extension(name) => Some(name),
        }
    }
}

/// A device that meets all the conditions must have at least one of the features.
/// Both texts are joined by `+`, and `#N` in them is row N of `FEATURES`.
pub struct Demand {
    conditions: Text,
    any_of: Text,
}

fn features_in(text: Text) -> impl Iterator<Item = &'static Feature> + Clone {
    text.get().split('+').filter_map(feature_at)
}

/// The row that a term such as `#12` stands for.
fn feature_at(term: &str) -> Option<&'static Feature> {
    let row: usize = term.strip_prefix('#')?.parse().ok()?;
    FEATURES.get(row)
}

impl Demand {
    /// The conditions that are versions and extensions.
    pub fn needs(&self) -> impl Iterator<Item = Need> + Clone + use<> {
        self.conditions
            .get()
            .split('+')
            .filter(|term| !term.starts_with('#'))
            .map(Need::read)
    }

    /// The conditions that are features.
    pub fn given(&self) -> impl Iterator<Item = &'static Feature> + Clone + use<> {
        features_in(self.conditions)
    }

    pub fn any_of(&self) -> impl Iterator<Item = &'static Feature> + Clone + use<> {
        features_in(self.any_of)
    }

    /// The version that is its only condition.
    pub fn version(&self) -> Option<Api> {
        match Need::read(self.conditions.get()) {
            Need::Version(api) => Some(api),
            Need::Extension(_) => None,
        }
    }
}

/// What something depends on: alternatives split by `|`, best first, of needs joined by `+`.
#[derive(Clone, Copy, Debug)]
pub struct Needs(Text);

impl Needs {
    pub fn alternatives(self) -> impl Iterator<Item = impl Iterator<Item = Need> + Clone> {
        self.0
            .get()
            .split('|')
            .map(|names| names.split_terminator('+').map(Need::read))
    }

    /// Every extension that any alternative names.
    pub fn extensions(self) -> impl Iterator<Item = &'static str> {
        self.alternatives().flatten().filter_map(Need::extension)
    }

    pub fn are_met(self, api: Api, has_extension: impl Fn(&str) -> bool) -> bool {
        let is_met = |need: Need| match need {
            Need::Version(version) => api >= version,
            Need::Extension(name) => has_extension(name),
        };
        self.alternatives().any(|mut needs| needs.all(is_met))
    }
}

/// A struct that may extend `VkDeviceCreateInfo`.
#[derive(Debug)]
pub struct Structure {
    pub stype: u32,
    pub size32: u16,
    pub size64: u16,
    /// How many feature booleans follow the header; 0 if it is no feature struct.
    pub bits: u16,
    pub needs: Needs,
}

impl Structure {
    pub fn find(stype: u32) -> Option<&'static Self> {
        let index = STRUCTURES.binary_search_by_key(&stype, |row| row.stype);
        STRUCTURES.get(index.ok()?)
    }

    pub fn size(&self) -> usize {
        if usize::BITS == 64 {
            self.size64.into()
        } else {
            self.size32.into()
        }
    }
}

/// One boolean of one feature struct.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Bit {
    pub stype: u32,
    pub index: usize,
}

impl Bit {
    /// From the table's form, which is smaller.
    fn from_place((stype, index): (u32, u16)) -> Self {
        Self {
            stype,
            index: index.into(),
        }
    }
}

/// One place where a feature name occurs. A few names occur in both a Khronos and a vendor struct.
#[derive(Debug, PartialEq, Eq)]
pub struct Feature {
    name: Text,
    own: Option<(u32, u16)>,
    aggregate: Option<(u32, u16)>,
}

impl Feature {
    pub fn name(&self) -> &'static str {
        self.name.get()
    }

    /// Every row with this name in any case, the most standard first.
    pub fn named(name: &str) -> &'static [Self] {
        let start = FEATURES.partition_point(|row| compare_names(row.name(), name).is_lt());
        let rest = &FEATURES[start..];
        let namesakes = rest
            .iter()
            .take_while(|row| compare_names(row.name(), name).is_eq());
        &rest[..namesakes.count()]
    }

    /// The most standard row with this name.
    pub fn standard(name: &str) -> Option<&'static Self> {
        Self::named(name).first()
    }

    /// Its bit in the struct that introduced it.
    pub fn own(&self) -> Option<Bit> {
        self.own.map(Bit::from_place)
    }

    /// The struct that introduced it.
    pub fn own_structure(&self) -> Option<&'static Structure> {
        Structure::find(self.own()?.stype)
    }

    /// Its bit in a `VkPhysicalDeviceVulkan1xFeatures`.
    pub fn aggregate(&self) -> Option<Bit> {
        self.aggregate.map(Bit::from_place)
    }

    /// The version from which every device must have it.
    pub fn mandatory_since(&self) -> Option<Api> {
        let mut versions = Vec::new();
        for demand in &DEMANDS {
            let Some(version) = demand.version() else {
                continue;
            };
            let is_only_choice = demand.any_of().eq([self]);
            if is_only_choice {
                versions.push(version);
            }
        }
        versions.into_iter().min()
    }

    pub fn bits(&self) -> impl Iterator<Item = Bit> {
        self.own().into_iter().chain(self.aggregate())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Instance,
    Device,
}

/// The operating system that an extension is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Any,
    Linux,
    Windows,
    Other,
}

impl System {
    /// The one that this build is for.
    pub const CURRENT: Self = if cfg!(windows) {
        Self::Windows
    } else {
        Self::Linux
    };
}

#[derive(Debug)]
pub struct Extension {
    name: Text,
    pub level: Level,
    system: System,
    core: Option<Api>,
    pub needs: Needs,
}

impl Extension {
    pub fn name(&self) -> &'static str {
        self.name.get()
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        let index = EXTENSIONS.binary_search_by(|row| compare_names(row.name(), name));
        EXTENSIONS.get(index.ok()?)
    }

    pub fn is_for_this_system(&self) -> bool {
        [System::Any, System::CURRENT].contains(&self.system)
    }

    pub fn is_core_in(&self, api: Api) -> bool {
        self.core.is_some_and(|core| api >= core)
    }
}

/// The order of the tables: by name, in any case.
fn compare_names(left: &str, right: &str) -> Ordering {
    for (left, right) in left.bytes().zip(right.bytes()) {
        // Names start alike, so the exact comparison settles most letters.
        if left != right && !left.eq_ignore_ascii_case(&right) {
            return left.to_ascii_lowercase().cmp(&right.to_ascii_lowercase());
        }
    }
    left.len().cmp(&right.len())
}

// The generated table writes its rows with these.

const fn structure(stype: u32, size32: u16, size64: u16, bits: u16, needs: Text) -> Structure {
    Structure {
        stype,
        size32,
        size64,
        bits,
        needs: Needs(needs),
    }
}

const fn at(stype: u32, index: u16) -> Option<(u32, u16)> {
    Some((stype, index))
}

const fn feature(name: Text, own: Option<(u32, u16)>, aggregate: Option<(u32, u16)>) -> Feature {
    Feature {
        name,
        own,
        aggregate,
    }
}

const fn extension(
    name: Text,
    level: Level,
    system: System,
    core: Option<Api>,
    needs: Text,
) -> Extension {
    Extension {
        name,
        level,
        system,
        core,
        needs: Needs(needs),
    }
}

const fn demand(conditions: Text, any_of: Text) -> Demand {
    Demand { conditions, any_of }
}

//! All that can be said of a key, apart from its type and how it is read.

use crate::core::policy::facts::Moment;
use crate::core::policy::syntax::value::Literal;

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
    Capabilities,
    /// What its devices say of their version, size and type.
    Properties,
    /// What is added to its instance or its devices.
    Requests,
    /// Which drivers the loader loads, which is before it has a name or an engine.
    Drivers,
    /// How `vkpick run` starts it, which is before it has a name or an engine.
    Launch,
    Messages,
    /// Whether the other keys act at all.
    Everything,
}

impl Affects {
    /// When a key must have its value.
    pub fn needed_at(self) -> Moment {
        match self {
            Self::Launch => Moment::Launch,
            Self::Drivers => Moment::Process,
            _ => Moment::Instance,
        }
    }

    /// Whether a flag for such a key is a choice, which beats built-in passthrough.
    pub fn is_a_choice(self) -> bool {
        matches!(self, Self::Devices | Self::Capabilities | Self::Properties)
    }

    /// Whether such a key has a part in which drivers a program needs.
    pub fn bears_on_drivers(self) -> bool {
        matches!(self, Self::Devices | Self::Drivers | Self::Everything)
    }
}

pub struct Row {
    pub name: &'static str,
    pub shape: Shape,
    pub affects: Affects,
    pub help: &'static str,
    pub default: Literal,
    pub traits: Traits,
}

/// The ways in which a key can differ from most.
pub struct Traits {
    /// The value with which it does nothing, if that is not its default.
    pub off: Option<Literal>,
    /// Whether it changes nothing by itself, so that passthrough need not turn it off.
    pub is_harmless: bool,
    /// Whether a user may add to it under a lock, since that only takes more away.
    pub grows_under_lock: bool,
    /// Whether a desktop program ignores it at a file's top level, if it leads to a discrete card.
    pub yields_on_desktop: bool,
    /// Whether the loader's ID filters turn it off, since it may hide the one device that they allow.
    pub yields_to_id_filters: bool,
    /// Whether one saved choice's value must not reach the programs of a stronger choice.
    pub stays_in_its_choice: bool,
    /// Whether its variable and its flag take positions in `vkpick list`.
    pub takes_positions: bool,
    /// Whether its flag is used often enough to be in the short help.
    pub is_common: bool,
}

impl Traits {
    pub const USUAL: Self = Self {
        off: None,
        is_harmless: false,
        grows_under_lock: false,
        yields_on_desktop: false,
        yields_to_id_filters: false,
        stays_in_its_choice: false,
        takes_positions: false,
        is_common: false,
    };
}

//! The outcome of a decision, as data.

use std::fmt;
use std::sync::Arc;

use crate::core::device::Device;
use crate::core::device::names::vendor;
use crate::core::policy::{Key, Policy, Statement};
use crate::core::text::joined;

/// Why a device is hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Its driver failed to list its extensions.
    Unreadable,
    LeftOutByScheduler,
    Denied,
    Unqualified,
    NotChosen,
    Avoided,
    /// The index of the entry that stayed.
    Duplicate(usize),
    /// The index of the first device, which `insist` protects.
    Outranks(usize),
    NotPreferred,
    OverLimit,
    /// By the loader or by Mesa's layer, as a trial has shown.
    Filtered,
}

impl Reason {
    /// The key behind it, unless that is a strict one.
    pub(super) fn soft_key(self) -> Option<Key> {
        match self {
            Self::Avoided => Some(Key::Avoid),
            Self::Duplicate(_) => Some(Key::Dedupe),
            Self::Outranks(_) => Some(Key::Insist),
            Self::NotPreferred => Some(Key::ShowPreferred),
            Self::OverLimit => Some(Key::Limit),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub hidden: Option<Reason>,
    /// The rule that hid the device, or that gave it its place.
    pub rule: Arc<Statement>,
    /// Its number in plain `vkpick list`, once `number` has run.
    pub position: Option<usize>,
    /// The `avoid` rule that matched, if the device stayed only because nothing else was left.
    pub last_resort: Option<Arc<Statement>>,
}

/// Something that the user should hear of, although the decision was made.
#[derive(Clone, Debug, PartialEq)]
pub enum Note {
    NoSuchPosition {
        rule: Arc<Statement>,
        existing: usize,
        visible: usize,
    },
    AmbiguousUuid(Arc<Statement>),
    NothingToPrefer(Arc<Statement>),
    /// The list, and the vendor whose runtime may count otherwise than we do.
    OrderUnknown(Arc<Statement>, u32),
    NoGpuForList(Arc<Statement>),
}

impl Note {
    /// Another tool's variable may be read although nobody has asked for that.
    pub fn is_by_a_rule_of(&self, policy: &Policy) -> bool {
        match self {
            Self::OrderUnknown(rule, _) | Self::NoGpuForList(rule) => {
                Key::named(rule.key).is_ok_and(|key| policy.is_written(key))
            }
            _ => true,
        }
    }
}

/// For whoever named a position that is not there.
pub fn explain_positions(visible: usize, existing: usize) -> String {
    format!("they count from 0, and the list shows {visible} of {existing}")
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchPosition {
                rule,
                existing,
                visible,
            } => write!(
                f,
                "{rule}: no such position; {}",
                explain_positions(*visible, *existing)
            ),
            Self::AmbiguousUuid(rule) => {
                write!(
                    f,
                    "{rule}: the UUID prefix fits several GPUs, so it matches none"
                )
            }
            Self::NothingToPrefer(rule) => {
                write!(
                    f,
                    "{rule} has no effect: it matches no device that may be shown"
                )
            }
            Self::OrderUnknown(list, vendor::NVIDIA) => write!(
                f,
                "{} is read in PCI order, but CUDA may count these unlike cards differently; set CUDA_DEVICE_ORDER=PCI_BUS_ID",
                list.origin
            ),
            Self::OrderUnknown(list, _) => {
                write!(
                    f,
                    "{} is read in PCI order, since the kernel does not show ROCm's",
                    list.origin
                )
            }
            Self::NoGpuForList(list) => {
                write!(
                    f,
                    "{} is set, but Vulkan has no GPU that it could be about",
                    list.origin
                )
            }
        }
    }
}

/// How it ended where `prefer` and another tool's variable both had a say.
#[derive(Clone, Debug, PartialEq)]
pub enum OverrideOutcome {
    VariableWon {
        variable: Arc<Statement>,
        prefer: Arc<Statement>,
    },
    PinHeld {
        variable: Arc<Statement>,
        pin: Arc<Statement>,
    },
}

impl fmt::Display for OverrideOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::VariableWon { variable, prefer } => {
                write!(f, "{variable} beats {prefer}, which is not pinned")
            }
            Self::PinHeld { variable, pin } => write!(f, "{variable} is ignored, because of {pin}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// Indices of the devices that the program sees, in its order.
    pub visible: Vec<usize>,
    /// One for each device, in the incoming order.
    pub verdicts: Vec<Verdict>,
    pub notes: Vec<Note>,
    pub override_outcome: Option<OverrideOutcome>,
}

impl Decision {
    /// The visible devices in order, then the hidden ones.
    pub fn listing(&self) -> impl Iterator<Item = usize> {
        let hidden =
            (0..self.verdicts.len()).filter(|index| self.verdicts[*index].hidden.is_some());
        self.visible.iter().copied().chain(hidden)
    }

    /// Why a device is hidden, with the rule and its origin; `None` if it is visible.
    pub fn reason(&self, index: usize, devices: &[impl Device]) -> Option<String> {
        let verdict = &self.verdicts[index];
        let rule = &verdict.rule;
        let reason = match verdict.hidden? {
            Reason::Unreadable => "its driver fails to list its extensions".to_owned(),
            Reason::Filtered => return Some(format!("left out by {}={}", rule.origin, rule.value)),
            Reason::LeftOutByScheduler => format!("left out by {rule}, under `{}`", rule.key),
            Reason::NotChosen | Reason::NotPreferred => format!("left out by {rule}"),
            Reason::Denied | Reason::Avoided => format!("matches {rule}"),
            Reason::Unqualified => format!("does not meet {rule}"),
            Reason::Duplicate(kept) => format!("duplicate of {}, by {rule}", devices[kept].name()),
            Reason::Outranks(first) => {
                format!(
                    "programs would take it before {}, so {rule} hides it",
                    devices[first].name()
                )
            }
            Reason::OverLimit if !rule.is_external => format!("beyond {rule}"),
            Reason::OverLimit => format!("beyond the limit of one set by {rule}"),
        };
        Some(match verdict.position {
            Some(position) => format!("{reason}; still selectable as {position}"),
            None => reason,
        })
    }

    /// One line that says which rule hid what.
    pub fn explain_empty(&self, devices: &[impl Device]) -> String {
        let hidden = |index: usize| {
            Some(format!(
                "{}: {}",
                devices[index].name(),
                self.reason(index, devices)?
            ))
        };
        format!(
            "every device is hidden. {}",
            joined(self.listing().filter_map(hidden), ". ")
        )
    }
}

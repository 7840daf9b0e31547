//! Why something that the policy asks for is not added.

use std::fmt;

use crate::core::loader::LoaderVersion;
use crate::core::policy::Origin;
use crate::core::registry::Api;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Unsupported,
    Quirk(Origin),
    Masked(Origin),
    Conflict(&'static str),
    NeedsVersion(Api),
    NeedsInstanceExtension(&'static str),
    Prerequisite(&'static str, Box<Obstacle>),
    /// The `sType` of a struct that we cannot copy.
    BehindUnknown(u32),
    /// The `sType` of a struct that may already hold this feature.
    MaybeAbsorbed(u32),
    NeedsAggregate,
    OtherSystem,
    ReadByLoader,
    /// See `InstanceConfig::has_old_loader`.
    OldLoader,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported => f.write_str("the device does not offer it"),
            Self::Quirk(origin) => write!(f, "a quirk skips it ({origin})"),
            Self::Masked(origin) => write!(f, "it is masked ({origin})"),
            Self::Conflict(other) => write!(f, "it cannot be enabled together with {other}"),
            Self::NeedsVersion(api) => write!(f, "it needs Vulkan {api}"),
            Self::NeedsInstanceExtension(name) => {
                write!(f, "it needs the instance extension {name}")
            }
            Self::Prerequisite(name, obstacle) => write!(f, "it needs {name}, and {obstacle}"),
            Self::BehindUnknown(stype) => {
                write!(f, "its struct lies behind one of unknown sType {stype}")
            }
            Self::MaybeAbsorbed(stype) => {
                write!(f, "the struct of unknown sType {stype} may hold it")
            }
            Self::NeedsAggregate => f.write_str(
                "it exists only in a VulkanXYFeatures struct that the program does not use",
            ),
            Self::OtherSystem => f.write_str("it belongs to another operating system"),
            Self::ReadByLoader => f.write_str("the loader reads it before any layer runs"),
            Self::OldLoader => write!(
                f,
                "in this program it takes Vulkan loader {} or newer",
                LoaderVersion::HEEDS_ADDED_EXTENSIONS
            ),
        }
    }
}

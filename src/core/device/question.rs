//! Which questions rest on a device's list of extensions, and which on the extended queries.
//!
//! That list is the only query that a driver can fail, and the only slow one. Most other facts may be
//! asked for only if an extension is listed, so they are lost with it. The layer's devices and the
//! command's records both go by this one table, and so agree on what cannot be read.

use crate::core::registry::rules::tied_extension;
use crate::core::registry::{Api, Feature, System};

/// One of the things that a `Device` can be asked, beyond the properties of Vulkan 1.0.
#[derive(Clone, Copy, Debug)]
pub enum Question<'a> {
    Uuid,
    Driver,
    Pci,
    Nodes,
    Memory,
    MaxAllocation,
    Extensions,
    Feature(&'a Feature),
    RobustAfterBind,
    Display,
    Boot,
}

impl Question<'_> {
    /// `api` is the device's version.
    pub fn needs_extensions(self, api: Api) -> bool {
        match self {
            Self::Uuid | Self::Memory => false,
            Self::MaxAllocation => api < Api(1, 1),
            Self::Extensions | Self::Pci | Self::Nodes | Self::Boot => true,
            Self::Driver | Self::RobustAfterBind => api < Api(1, 2),
            Self::Feature(feature) => feature_needs_extensions(feature, api),
            // Linux finds a device's displays by its address, and Windows by its LUID.
            Self::Display => System::CURRENT == System::Linux,
        }
    }
}

fn feature_needs_extensions(feature: &Feature, api: Api) -> bool {
    let Some(structure) = feature.own_structure() else {
        // It is only in an aggregate. For an older program, a tied extension stands in for that.
        return tied_extension(feature.name()).is_some();
    };
    let is_core = structure.needs.are_met(api, |_| false);
    !is_core
}

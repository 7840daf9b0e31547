//! Finds the other layers that we must allow for.

use super::abi::LayerLink;
use crate::system::platform;

pub const MESA: &str = "VkLayer_MESA_device_select";
pub const VALIDATION: &str = "VkLayer_khronos_validation";
/// The layers that record a program's calls, each with its library.
const CAPTURE_TOOLS: [(&str, &str); 2] = [
    ("GFXReconstruct", "VkLayer_gfxreconstruct"),
    ("RenderDoc", "renderdoc"),
];

/// Where another layer is. "Above" is nearer the program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Neighbour {
    Absent,
    Above,
    /// With so many other layers between it and ours.
    Below(usize),
}

/// The links name only the layers below us, so one that is loaded and not among them is above.
pub fn locate(link: &LayerLink, library: &str) -> Neighbour {
    let Some(addresses) = platform::loaded_library(library) else {
        return Neighbour::Absent;
    };
    let depth = link
        .lower_layers()
        .position(|entry| addresses.contains(&(entry as usize)));
    depth.map_or(Neighbour::Above, Neighbour::Below)
}

/// The name of a tool that records what we send down.
pub fn capture_tool_below(link: &LayerLink) -> Option<&'static str> {
    let is_below = |library: &str| matches!(locate(link, library), Neighbour::Below(_));
    let (name, _) = CAPTURE_TOOLS
        .iter()
        .find(|(_, library)| is_below(library))?;
    Some(name)
}

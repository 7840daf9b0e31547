//! Programs whose GPU is chosen by other means, and which must then be able to find it.

use std::sync::Arc;

use super::facts::{Fact, Facts};
use super::keys::Key;
use super::syntax::statement::Statement;
use super::variables::Variables;
use crate::core::text::strip_prefix_in_any_case;

/// A variable with which a program chooses among the devices that it is shown.
pub struct ProgramVariable {
    pub name: &'static str,
    /// As users know it.
    pub program: &'static str,
    /// How the instances that it concerns introduce themselves.
    known_by: (Fact, &'static [&'static str]),
}

pub const GGML: &str = "llama.cpp";

const fn of_dxvk(name: &'static str) -> ProgramVariable {
    ProgramVariable {
        name,
        program: "DXVK",
        // vkd3d-proton must find the adapter that DXVK has given the game.
        known_by: (Fact::Engine, &["DXVK", "vkd3d"]),
    }
}

const fn of_vkd3d(name: &'static str) -> ProgramVariable {
    ProgramVariable {
        name,
        program: "vkd3d-proton",
        known_by: (Fact::Engine, &["vkd3d"]),
    }
}

pub const PROGRAM_VARIABLES: [ProgramVariable; 5] = [
    ProgramVariable {
        name: "GGML_VK_VISIBLE_DEVICES",
        program: GGML,
        known_by: (Fact::Name, &["ggml-vulkan"]),
    },
    of_dxvk("DXVK_FILTER_DEVICE_NAME"),
    of_dxvk("DXVK_FILTER_DEVICE_UUID"),
    of_vkd3d("VKD3D_VULKAN_DEVICE"),
    of_vkd3d("VKD3D_FILTER_DEVICE_NAME"),
];

impl ProgramVariable {
    /// `None` if that is not known yet.
    pub fn is_for(&self, facts: &Facts) -> Option<bool> {
        let (fact, names) = self.known_by;
        let is_known = |text: &String| names.iter().any(|name| name.eq_ignore_ascii_case(text));
        Some(facts.get(fact)?.iter().any(is_known))
    }

    /// `None` unless it is set to something.
    pub fn read(&self, variables: &Variables) -> Option<Arc<Statement>> {
        let value = variables.get(self.name).filter(|value| !value.is_empty())?;
        Some(Statement::external(Key::Order.name(), self.name, &value))
    }
}

/// The first that is set, of those that the program reads.
pub fn own_variable(
    variables: &Variables,
    reads: impl Fn(&ProgramVariable) -> bool,
) -> Option<Arc<Statement>> {
    let mut its = PROGRAM_VARIABLES.iter().filter(|variable| reads(variable));
    its.find_map(|variable| variable.read(variables))
}

/// How the file names of CUDA's, OpenXR's and OpenVR's libraries start, after any `lib`. The runtimes'
/// own are among them, since a program may have the API's linked in.
const OTHER_APIS: &str = "cuda.so,cudart,nvcuda.dll,openxr_,openvr_api,vrclient";

/// Whether the program may have to find the GPU that another API has taken.
pub fn uses_another_api(facts: &Facts) -> bool {
    let is_theirs = |file: &String| {
        let name = file.strip_prefix("lib").unwrap_or(file);
        let mut starts = OTHER_APIS.split(',');
        starts.any(|start| strip_prefix_in_any_case(name, start).is_some())
    };
    let libraries = facts.get(Fact::Library).unwrap_or_default();
    libraries.iter().any(is_theirs)
}

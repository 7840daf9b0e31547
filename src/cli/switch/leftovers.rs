//! The variables that a desktop or a launcher may have set to steer GPUs.

use vkpick::core::env_vars::{DISABLE_DRIVERS, DRIVER_FILES, SELECT_DRIVERS};
use vkpick::core::policy::external::{
    FORCE_DEFAULT, GRAPHICS_SETTINGS, OPTIMUS_MODE, OVERRIDE_VARIABLES,
};

use super::opengl::{GLX_VENDOR, SOFTWARE};
use crate::program_variables::{DXVK, PROGRAM_VARIABLES, VKD3D};

/// These decide which drivers there are at all.
pub const DRIVER_PICKERS: [&str; 3] = [DRIVER_FILES[0], DRIVER_FILES[1], DISABLE_DRIVERS];

pub fn always_cleared() -> Vec<&'static str> {
    let mut names = vec![
        FORCE_DEFAULT,
        OPTIMUS_MODE,
        "__NV_PRIME_RENDER_OFFLOAD_PROVIDER",
        GLX_VENDOR,
        "__GLX_FORCE_VENDOR_LIBRARY_0",
        SOFTWARE,
        SELECT_DRIVERS,
    ];
    for (name, _) in OVERRIDE_VARIABLES {
        if name != GRAPHICS_SETTINGS {
            names.push(name);
        }
    }
    for variable in PROGRAM_VARIABLES {
        if [DXVK, VKD3D].contains(&variable.program) {
            names.push(variable.name);
        }
    }
    names
}

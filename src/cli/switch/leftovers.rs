//! The variables that a desktop or a launcher may have set to steer GPUs.

use vkpick::core::env_vars::{
    DISABLE_DRIVERS, DRIVER_FILES, FORCE_DEFAULT, GL_SOFTWARE, GLX_FORCED_VENDOR, GLX_VENDOR,
    OFFLOAD_PROVIDER, OPTIMUS_MODE, SELECT_DRIVERS,
};
use vkpick::core::policy::external::{GRAPHICS_SETTINGS, OVERRIDE_VARIABLES};

use crate::program_variables::{DXVK, PROGRAM_VARIABLES, VKD3D};

/// These decide which drivers there are at all.
pub const DRIVER_PICKERS: [&str; 3] = [DRIVER_FILES[0], DRIVER_FILES[1], DISABLE_DRIVERS];

pub fn always_cleared() -> Vec<&'static str> {
    let mut names = vec![
        FORCE_DEFAULT,
        OPTIMUS_MODE,
        OFFLOAD_PROVIDER,
        GLX_VENDOR,
        GLX_FORCED_VENDOR,
        GL_SOFTWARE,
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

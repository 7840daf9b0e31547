//! The changes to the environment that put a program on one GPU, whichever API it uses.
//!
//! First the variables that launchers have left go. Then the GPU is looked for, and each API in `APIS` gets its
//! variables. On a laptop whose Steam was started with `DRI_PRIME=1`, a switch to the NVIDIA card
//! unsets that, and sets the layer's keys, NVIDIA's offload variables and `CUDA_VISIBLE_DEVICES`.

mod compute;
mod opengl;
mod search;

use anyhow::Result;
use vkpick::core::device::DeviceInfo;
use vkpick::core::env_vars::{
    FORCE_DEFAULT, GL_SOFTWARE, GLX_FORCED_VENDOR, GLX_VENDOR, OFFLOAD_PROVIDER, OPTIMUS_MODE,
    SELECT_DRIVERS,
};
use vkpick::core::policy::Key;
use vkpick::core::policy::external::{GRAPHICS_SETTINGS, OVERRIDE_VARIABLES};
use vkpick::core::policy::own_choice::{GGML, PROGRAM_VARIABLES};
use vkpick::core::registry::System;
use vkpick::system::platform::Environment;

use crate::compute_lists;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::probe::Enumeration;
use crate::report::view::overridden_by;
pub use search::Source;
use search::find_among_all_drivers;

type Steer = fn(&ChosenGpus<'_>, &mut Switch);

/// How each API but Vulkan is steered, and on which system.
const APIS: [(System, Steer); 4] = [
    (System::Linux, opengl::steer),
    (System::Any, compute::steer_cuda),
    (System::Linux, compute::steer_rocm),
    (System::Linux, compute::steer_level_zero),
];

/// The GPUs to switch to, among all.
struct ChosenGpus<'a> {
    context: &'a Context,
    devices: &'a [DeviceInfo],
    /// In Vulkan's order; never empty.
    chosen: Vec<usize>,
}

pub struct Switch {
    /// The layer's keys. They are not set yet, since `run` passes them on as flags.
    pub keys: Vec<(Key, String)>,
    pub environment: Environment,
    /// What cannot be moved.
    pub warnings: Vec<Diagnostic>,
}

impl Switch {
    /// It fails if no device that may be shown matches `text`.
    pub fn to(text: &str, source: Source, context: &Context) -> Result<Self> {
        let mut environment = compute_lists::restored(&context.environment);
        for name in always_cleared() {
            environment.unset(name);
        }
        // That of an earlier switch would be as strong as this one's keys.
        environment.unset(&Key::Limit.variable());
        let named = |context: &Context, all: &Enumeration| search::named(text, context, all);
        let found = find_among_all_drivers(&named, source, context, &mut environment)?;
        let before = environment.clone();
        let mut switch = Self {
            keys: found.keys.clone(),
            environment,
            warnings: Vec::new(),
        };
        let sources = found.context.sources();
        if let Some(rule) = overridden_by(sources, &found.view, &found.chosen) {
            switch
                .warnings
                .push(Kind::Override.problem(format!("Vulkan will not follow: {rule}")));
        }
        let gpus_to_use = ChosenGpus {
            context: &found.context,
            devices: &found.view.devices,
            chosen: found.chosen,
        };
        for (system, steer) in APIS {
            if [System::Any, System::CURRENT].contains(&system) {
                steer(&gpus_to_use, &mut switch);
            }
        }
        compute_lists::mark_changes(&before, &mut switch.environment);
        Ok(switch)
    }

    /// Says that another API cannot be moved.
    fn warn(&mut self, cause: String) {
        self.warnings.push(Kind::OtherApi.problem(cause));
    }
}

/// The variables that a desktop or a launcher may have set to steer GPUs.
fn always_cleared() -> Vec<&'static str> {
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
        if variable.program != GGML {
            names.push(variable.name);
        }
    }
    names
}

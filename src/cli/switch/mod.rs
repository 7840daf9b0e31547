//! The changes to the environment that put a program on one GPU, whichever API it uses.
//!
//! First the variables that launchers have left go. Then the GPU is looked for, and each API gets its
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

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::marks;
use crate::probe::Enumeration;
use crate::report::view::overridden_by;
pub use opengl::keep_egl_from_nvidia;
pub use search::Source;
use search::{Found, KEPT_IF_HARMLESS, find_among_all_drivers};

type Steer = fn(&ChosenGpus<'_>, &mut Switch);

/// How each compute runtime is steered, and on which system.
const RUNTIMES: [(System, Steer); 3] = [
    (System::Any, compute::steer_cuda),
    (System::Linux, compute::steer_rocm),
    (System::Linux, compute::steer_level_zero),
];

/// Those that a switch steers, apart from Vulkan.
#[derive(Clone, Copy, PartialEq)]
pub enum Apis {
    OpenGl,
    All,
}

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

/// Without what an earlier switch has set, and then without a launcher's variables too.
fn cleared(environment: &Environment) -> [Environment; 2] {
    let inherited = marks::restored(environment);
    let mut cleared = inherited.clone();
    for name in always_cleared() {
        cleared.unset(name);
    }
    [inherited, cleared]
}

impl Switch {
    /// It fails if no device that may be shown matches `text`.
    pub fn to(text: &str, source: Source, context: &Context) -> Result<Self> {
        let [_, mut environment] = cleared(&context.environment);
        // That of an earlier switch would be as strong as this one's keys.
        environment.unset(&Key::Limit.variable());
        let named = |context: &Context, all: &Enumeration| search::named(text, context, all);
        let found = find_among_all_drivers(&named, source, context, &mut environment)?;
        let beaten_by = overridden_by(found.context.sources(), &found.view, &found.chosen);
        let mut switch = Self::steering(Apis::All, found, &environment);
        if let Some(rule) = beaten_by {
            let warning = Kind::Override.problem(format!("Vulkan will not follow: {rule}"));
            switch.warnings.insert(0, warning);
        }
        Ok(switch)
    }

    /// To the GPUs that the policy prefers, if Vulkan gets one first. It sets no key, so each child has its own
    /// policy. Unless that `is_pinned`, a launcher that has set a variable has the say.
    pub fn to_preferred(
        apis: Apis,
        is_pinned: bool,
        source: Source,
        context: &Context,
    ) -> Option<Self> {
        let [inherited, mut environment] = cleared(&context.environment);
        if !is_pinned && environment != inherited {
            return None;
        }
        let found = find_among_all_drivers(&search::preferred, source, context, &mut environment);
        let mut switch = Self::steering(apis, found.ok()?, &environment);
        let is_kept = |name: &&str| {
            !inherited.has(name) || inherited.get(name) == switch.environment.get(name)
        };
        if !is_pinned && !KEPT_IF_HARMLESS.iter().chain(&marks::OPENGL).all(is_kept) {
            return None;
        }
        marks::mark_changes(&marks::OPENGL, &environment, &mut switch.environment);
        Some(switch)
    }

    fn steering(apis: Apis, found: Found, environment: &Environment) -> Self {
        let mut switch = Self {
            keys: found.keys,
            environment: environment.clone(),
            warnings: Vec::new(),
        };
        let gpus_to_use = ChosenGpus {
            context: &found.context,
            devices: &found.view.devices,
            chosen: found.chosen,
        };
        if System::CURRENT == System::Linux {
            opengl::steer(&gpus_to_use, &mut switch);
        }
        for (system, steer) in RUNTIMES {
            if apis == Apis::All && [System::Any, System::CURRENT].contains(&system) {
                steer(&gpus_to_use, &mut switch);
            }
        }
        marks::mark_changes(&marks::COMPUTE, environment, &mut switch.environment);
        switch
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

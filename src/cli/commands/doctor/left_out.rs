//! Tries each variable and each layer that could leave a GPU out, to see whether the GPU is back without it.

use vkpick::LAYER_NAME;
use vkpick::core::device::DeviceInfo;
use vkpick::core::env_vars::{
    DISABLE_DRIVERS, DRIVER_FILES, EGL_VENDOR_DIRECTORIES, EGL_VENDOR_FILES, INSTANCE_LAYERS,
    OPTIMUS_MODE, SELECT_DRIVERS, XDG_DATA_DIRS,
};
use vkpick::core::text::joined;
use vkpick::system::manifests::IMPLICIT_LAYERS;
use vkpick::system::platform::Environment;

use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::manifests;
use crate::probe::Enumeration;

pub const DRIVER_PICKERS: [&str; 4] = [
    DRIVER_FILES[0],
    DRIVER_FILES[1],
    SELECT_DRIVERS,
    DISABLE_DRIVERS,
];

/// The variables that can take a GPU away, in the groups that are tried.
const VARIABLE_GROUPS: [&[&str]; 8] = [
    &DRIVER_FILES,
    &[SELECT_DRIVERS],
    &[DISABLE_DRIVERS],
    &DRIVER_PICKERS,
    &[EGL_VENDOR_FILES, EGL_VENDOR_DIRECTORIES],
    &[OPTIMUS_MODE],
    &[INSTANCE_LAYERS],
    &[XDG_DATA_DIRS],
];

/// A change to the environment, and the devices that there are after it.
pub struct Attempt {
    pub devices: Vec<DeviceInfo>,
    /// For a GPU that it brings back.
    pub cause: Diagnostic,
    pub variables: Vec<&'static str>,
}

pub fn without(context: &Context, names: &[&str]) -> Environment {
    let mut environment = context.environment.clone();
    for name in names {
        environment.unset(name);
    }
    environment
}

fn devices_in(context: &Context, environment: Environment) -> Vec<DeviceInfo> {
    let prober = context.prober.in_environment(environment);
    prober.all_devices(None).unwrap_or_default().devices
}

/// `found` is what there is with no change.
pub fn attempts(context: &Context, found: &Enumeration) -> Vec<Attempt> {
    let (loaded, is_deliberate) = (found.log.layers(), !found.devices.is_empty());
    let mut attempts: Vec<Attempt> = Vec::new();
    for group in VARIABLE_GROUPS {
        let mut variables = group.to_vec();
        variables.retain(|name| context.environment.has(name));
        if variables.is_empty()
            || attempts
                .iter()
                .any(|attempt| attempt.variables == variables)
        {
            continue;
        }
        let setting = |name: &&str| {
            format!(
                "{name}={}",
                context.environment.get(name).unwrap_or_default()
            )
        };
        let is_a_choice = is_deliberate && DRIVER_PICKERS.contains(&variables[0]);
        let cause = Kind::DriverLeftOut
            .note(format!(
                "it is left out by {}",
                joined(variables.iter().map(setting), " and ")
            ))
            .cure(format!(
                "unset {}, unless you mean it",
                variables.join(" and ")
            ));
        attempts.push(Attempt {
            devices: devices_in(context, without(context, &variables)),
            cause: cause.problem_if(!is_a_choice),
            variables,
        });
    }
    for layer in manifests::find(&IMPLICIT_LAYERS, &context.environment) {
        if let Some(switch) = layer.off_switch()
            && layer.name() != LAYER_NAME
            && loaded.contains(&layer.name())
        {
            let mut environment = context.environment.clone();
            environment.set(switch, "1");
            attempts.push(Attempt {
                devices: devices_in(context, environment),
                cause: Kind::OtherLayer
                    .problem(format!("the layer {} leaves it out", layer.name()))
                    .cure(format!("set {switch}=1")),
                variables: Vec::new(),
            });
        }
    }
    attempts
}

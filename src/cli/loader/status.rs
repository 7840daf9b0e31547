//! What a trial shows about a program, and where it cannot speak for one.

use std::path::PathBuf;

use vkpick::LAYER_NAME;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::loader::LoaderVersion;
use vkpick::core::text::{file_name, joined};

use super::{MESA_LAYER, guess};
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::manifests;
use crate::probe::{Enumeration, ProbeError};
use crate::sandbox::Sandbox;

/// Why the program does not get the layer, or why a trial cannot tell.
pub fn obstacle(context: &Context) -> Option<Diagnostic> {
    if let Some(cause) = guess::out_of_reach(context) {
        return Some(cause);
    }
    if context.sandbox != Sandbox::None {
        return Some(untried("it runs in a sandbox"));
    }
    if context.bitness != usize::BITS {
        return Some(untried(&format!("it is a {}-bit program", context.bitness)));
    }
    failed_trial(context)
}

fn untried(why: &str) -> Diagnostic {
    Kind::Untried
        .note(format!("the layer cannot be tried for it, since {why}"))
        .cure("while it runs, `vkpick ps` shows its GPU")
}

/// The loader goes by the real path of a program, which a trial cannot take on.
fn file_for_this_program(context: &Context) -> Option<PathBuf> {
    let is_this = |key: &String| {
        let mut names = context.executables().iter();
        names.any(|name| file_name(name) == file_name(key))
    };
    let mut files = manifests::configurations(&context.environment).into_iter();
    files.find(|file| manifests::texts_under("app_keys", file).iter().any(is_this))
}

/// Why the trial does not show the layer, in a program that is like it in bitness and sandbox.
pub fn failed_trial(context: &Context) -> Option<Diagnostic> {
    if let Some(file) = file_for_this_program(context) {
        let why = format!("{} gives it layers of its own", file.display());
        return Some(untried(&why));
    }
    match context.trial() {
        Err(failure @ ProbeError::NoLoader(_)) => {
            Some(Kind::NoLoader.problem(failure).cure(ASK_DOCTOR))
        }
        Err(failure) => Some(guess::cause_of_death(context, failure)),
        Ok(trial) if trial.has_our_layer() && !context.is_disabled() => None,
        // With no driver, the loader gives up before it loads any layer.
        Ok(trial) if trial.devices.is_empty() && trial.log.layers().is_empty() => {
            Some(guess::evident_cause(context).unwrap_or_else(no_device))
        }
        Ok(_) => Some(guess::cause(context).unwrap_or_else(|| {
            Kind::NotInstalled
                .problem("the loader does not load the layer")
                .cure("`VK_LOADER_DEBUG=error,layer vulkaninfo` may show why")
        })),
    }
}

const ASK_DOCTOR: &str = "`vkpick doctor` may say why";

pub fn no_device() -> Diagnostic {
    Kind::NoDevice
        .problem("Vulkan has no device here")
        .cure(ASK_DOCTOR)
}

/// Mesa's layer also goes by a program's windows, so a trial's order does not show that it is harmless.
pub fn below_mesa(context: &Context) -> Option<Diagnostic> {
    let trial = context.trial().ok()?;
    let mut log = &trial.log;
    if trial.loader < LoaderVersion::KEEPS_OLDER_LAYERS && log.place_of(MESA_LAYER).is_none() {
        // Programs of an older Vulkan may still get it.
        log = &context.oldest_trial().ok()?.log;
    }
    (log.place_of(MESA_LAYER)? < log.place_of(LAYER_NAME)?).then(|| guess::below_mesa(context))
}

/// A cap or a mask may take a device's UUID or address from the program.
pub fn is_same_device(one: &DeviceInfo, other: &DeviceInfo) -> bool {
    fn agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
        one.zip(other).is_none_or(|(one, other)| one == other)
    }
    one.name() == other.name()
        && agree(one.identity.uuid, other.identity.uuid)
        && agree(one.pci(), other.pci())
        && agree(one.driver_id(), other.driver_id())
}

pub fn names<'a>(devices: impl IntoIterator<Item = &'a DeviceInfo>) -> String {
    let names = joined(devices.into_iter().map(DeviceInfo::name), "; ");
    if names.is_empty() {
        return "no device".to_owned();
    }
    names
}

/// For a program that gets the layer: why its list may not be the one that the policy gives.
pub fn other_list(context: &Context, expected: &[&DeviceInfo]) -> Option<Diagnostic> {
    if expected.len() > 1
        && let Some(below_mesa) = below_mesa(context)
    {
        return Some(below_mesa);
    }
    let trial: &Enumeration = context.trial().ok()?;
    let mut pairs = trial.devices.iter().zip(expected);
    if trial.devices.len() == expected.len() && pairs.all(|(got, it)| is_same_device(got, it)) {
        return None;
    }
    let (cause, cure) = guess::cause_of_other_list(trial);
    let problem = format!(
        "a program gets {}, and not what the policy gives, {cause}",
        names(&trial.devices)
    );
    Some(Kind::ListDiffers.problem(problem).cure(cure))
}

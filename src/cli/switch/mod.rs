//! The changes to the environment that put a program on one GPU, whichever API it uses.
//!
//! First the `leftovers` of launchers go. Then the GPU is looked for, and each API in `APIS` gets its
//! variables. On a laptop whose Steam was started with `DRI_PRIME=1`, a switch to the NVIDIA card
//! unsets that, and sets the layer's keys, NVIDIA's offload variables and `CUDA_VISIBLE_DEVICES`.
//!
//! Each change is made to the command's own environment too, so that whatever it then looks at or
//! starts has it.

mod compute;
mod leftovers;
mod opengl;

use std::env;

use anyhow::{Result, bail};
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::{Fact, Facts, Key, Sources, Variables};
use vkpick::core::registry::System;
use vkpick::core::text::joined;
use vkpick::system::settings;

use crate::gpu_selectors::GpuSelectors;
use crate::probe::{self, Enumeration, inventory};
use crate::report::overridden_by::overridden_by;
use crate::report::view::View;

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
    sources: &'a Sources,
    devices: &'a [DeviceInfo],
    /// In Vulkan's order; never empty.
    chosen: Vec<usize>,
}

#[derive(Default)]
pub struct Switch {
    /// The layer's keys. They are not set yet, since `run` passes them on as flags.
    pub keys: Vec<(Key, String)>,
    /// `None` unsets a variable.
    pub changes: Vec<(String, Option<String>)>,
    /// What cannot be moved, a line each.
    pub warnings: Vec<String>,
}

#[allow(unsafe_code)]
fn change_own_environment(name: &str, value: Option<&std::ffi::OsStr>) {
    // SAFETY: the command has one thread.
    unsafe {
        match value {
            Some(value) => env::set_var(name, value),
            None => env::remove_var(name),
        }
    }
}

/// A wish that some visible device meets.
struct Found {
    keys: Vec<(Key, String)>,
    sources: Sources,
    view: View,
    chosen: Vec<usize>,
}

fn enumerate(sources: &Sources, program: &Facts) -> Result<Enumeration> {
    if sources.resolve(program).0.skips_drivers() {
        return Ok(inventory::probe_all(None, true)?.0);
    }
    Ok(probe::all_devices(None)?)
}

/// `flags` are the variables of any other flags, which may hide devices and change their numbers.
fn find(text: &str, program: &Facts, flags: &[(String, String)]) -> Result<Found> {
    let program = program
        .clone()
        .with(Fact::Env, settings::environment(flags));
    let sources = settings::load_for(&program, flags);
    let enumeration = enumerate(&sources, &program)?;
    let as_listed = View::as_if_on(&sources, &program.plain(), enumeration.clone());
    let selectors = GpuSelectors::read(text, Ok(&as_listed))?;
    let keys = vec![
        (Key::Prefer, selectors.to_variable(&as_listed)?),
        (Key::Insist, "1".to_owned()),
        (Key::Pin, "1".to_owned()),
    ];

    // Every GPU that matches is wanted, however few of them Vulkan is to show.
    let mut variables = flags.to_vec();
    let unnarrowed = [(Key::Insist, "0".to_owned()), (Key::Limit, "0".to_owned())];
    variables.extend(
        keys.iter()
            .chain(&unnarrowed)
            .map(|(key, value)| (key.variable(), value.clone())),
    );
    // As a flag, the choice beats built-in passthrough.
    variables.push((Variables::FLAGS.to_owned(), Key::Prefer.name().to_owned()));
    let sources = settings::load_for(&program, &variables);
    let view = View::as_if_on(&sources, &program, enumeration);
    let matching = selectors.select(&view.devices);
    let chosen: Vec<usize> = view
        .decision
        .visible
        .iter()
        .copied()
        .filter(|index| matching.contains(index))
        .collect();
    if chosen.is_empty() {
        bail!("{}", why_none(text, &view, &matching));
    }
    Ok(Found {
        keys,
        sources,
        view,
        chosen,
    })
}

fn why_none(text: &str, view: &View, matching: &[usize]) -> String {
    if let Some(&index) = matching.first() {
        let reason = view
            .decision
            .reason(index, &view.devices)
            .unwrap_or_default();
        return format!("{} is hidden: {reason}", view.devices[index].name());
    }
    if view.devices.is_empty() {
        return format!(
            "`{text}` matches no device, since Vulkan has none here; `vkpick doctor` may say why"
        );
    }
    format!(
        "`{text}` matches no device; there are {}",
        joined(view.devices.iter().map(Device::name), ", ")
    )
}

impl Switch {
    /// It fails if no device that may be shown matches `text`.
    pub fn to(text: &str, program: &Facts, flags: &[(String, String)]) -> Result<Self> {
        let mut switch = Self::default();
        for name in leftovers::always_cleared() {
            switch.unset(name);
        }
        let search = || opengl::with_nvidias_egl(|| find(text, program, flags));
        let found = match search() {
            Ok(found) => found,
            Err(error) => switch.find_among_all_drivers(search).ok_or(error)?,
        };
        if let Some(overridden_by) = overridden_by(&found.sources, &found.view, &found.chosen) {
            switch.warn(format!("Vulkan will not follow: {overridden_by}"));
        }
        let gpus_to_use = ChosenGpus {
            sources: &found.sources,
            devices: &found.view.devices,
            chosen: found.chosen,
        };
        for (system, steer) in APIS {
            if [System::Any, System::CURRENT].contains(&system) {
                steer(&gpus_to_use, &mut switch);
            }
        }
        switch.keys = found.keys;
        Ok(switch)
    }

    /// Containers need the variables that pick drivers, so those go only if they are what hides the GPU.
    fn find_among_all_drivers(&mut self, find: impl Fn() -> Result<Found>) -> Option<Found> {
        let changes_before = self.changes.len();
        for name in leftovers::DRIVER_PICKERS {
            self.unset(name);
        }
        if self.changes.len() == changes_before {
            return None;
        }
        find().ok()
    }

    fn change(&mut self, name: &str, value: Option<&str>) {
        change_own_environment(name, value.map(AsRef::as_ref));
        self.changes.retain(|(known, _)| known != name);
        self.changes
            .push((name.to_owned(), value.map(str::to_owned)));
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.change(name, Some(value));
    }

    fn unset(&mut self, name: &str) {
        if env::var_os(name).is_some() {
            self.change(name, None);
        }
    }

    fn warn(&mut self, sentence: String) {
        self.warnings.push(sentence);
    }
}

//! The changes to the environment that put a program on one GPU, whichever API it uses.
//!
//! First the variables that launchers have left go. Then the GPU is looked for, and each API in `APIS` gets its
//! variables. On a laptop whose Steam was started with `DRI_PRIME=1`, a switch to the NVIDIA card
//! unsets that, and sets the layer's keys, NVIDIA's offload variables and `CUDA_VISIBLE_DEVICES`.

mod compute;
mod opengl;

use anyhow::{Result, bail};
use vkpick::core::decide::Reason;
use vkpick::core::decide::runtimes::granted;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::env_vars::{
    DISABLE_DRIVERS, DRIVER_FILES, FORCE_DEFAULT, GL_SOFTWARE, GLX_FORCED_VENDOR, GLX_VENDOR,
    OFFLOAD_PROVIDER, OPTIMUS_MODE, SELECT_DRIVERS,
};
use vkpick::core::policy::external::{GRAPHICS_SETTINGS, OVERRIDE_VARIABLES};
use vkpick::core::policy::own_choice::{GGML, PROGRAM_VARIABLES};
use vkpick::core::policy::{Key, ShowPreferred, Variables};
use vkpick::core::registry::System;
use vkpick::core::text::joined;
use vkpick::system::platform::Environment;

use crate::compute_lists;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, Kind};
use crate::gpu_selectors::{GpuSelector, GpuSelectors};
use crate::report::view::{View, overridden_by};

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
    /// The context whose trial has shown the GPU.
    pub searched_in: Context,
}

/// The visible GPUs that match a selector.
struct Found {
    keys: Vec<(Key, String)>,
    searched_in: Context,
    /// With the keys in force.
    context: Context,
    view: View,
    chosen: Vec<usize>,
}

/// The program with `prefer` as a pinned flag, and with no GPU hidden for coming later.
fn preferring(context: &Context, prefer: &str) -> Context {
    let keys = [
        (Key::Prefer, prefer),
        (Key::Pin, "1"),
        (Key::Insist, "0"),
        (Key::Limit, "0"),
    ];
    let mut variables: Vec<(String, String)> = keys
        .map(|(key, value)| (key.variable(), value.to_owned()))
        .into();
    // As a flag, the choice beats built-in passthrough.
    variables.push((Variables::FLAGS.to_owned(), Key::Prefer.name().to_owned()));
    context.with_variables(&variables)
}

/// The matching devices that a scheduler's list holds, in the order of the selectors. It is empty
/// unless a list that the policy does not follow leaves out another that matches.
fn given_to_the_job(context: &Context, view: &View, selectors: &GpuSelectors) -> Vec<usize> {
    if view.policy.follow_visible {
        return Vec::new();
    }
    let allocation = context.sources().allocation();
    let (mut given, mut has_left_one_out) = (Vec::new(), false);
    for index in selectors
        .0
        .iter()
        .flat_map(|gpu| gpu.selector.select(&view.devices))
    {
        let Some(granted) = granted(view.devices[index].vendor(), &allocation, &view.devices)
        else {
            continue;
        };
        if !granted.entries.contains(&index) {
            has_left_one_out = true;
        } else if view.decision.verdicts[index].position.is_some() && !given.contains(&index) {
            given.push(index);
        }
    }
    if has_left_one_out { given } else { Vec::new() }
}

fn refuse_other_jobs_cards(text: &str, view: &View, selectors: &GpuSelectors) -> Result<()> {
    let is_anothers =
        |index: &usize| view.decision.verdicts[*index].hidden == Some(Reason::LeftOutByScheduler);
    for gpu in &selectors.0 {
        let card = gpu.selector.select(&view.devices);
        if gpu.selector.names_one_card() && card.iter().any(is_anothers) {
            bail!("{}", why_none(text, view, &card));
        }
    }
    Ok(())
}

fn find(text: &str, context: &Context, environment: &Environment) -> Result<Found> {
    let context = context
        .in_environment(opengl::with_nvidias_egl(environment))
        .probing_anew();
    let enumeration = context.enumeration()?;
    // Positions are those that `vkpick list` shows.
    let as_listed = View::as_if_on(&context.with_facts(context.facts.plain()), &enumeration);
    let mut selectors = GpuSelectors::read(text, Ok(&as_listed))?;
    let mut matching = selectors.select(&as_listed.devices);
    refuse_other_jobs_cards(text, &as_listed, &selectors)?;
    let given = given_to_the_job(&context, &as_listed, &selectors);
    if !given.is_empty() {
        for (place, index) in given.iter().enumerate() {
            selectors
                .0
                .insert(place, GpuSelector::for_device(&as_listed, *index)?);
        }
        matching = given;
    }
    let prefer = selectors.to_variable(&as_listed)?;

    let searched_in = context;
    let context = preferring(&searched_in, &prefer);
    let view = View::as_if_on(&context, &enumeration);
    let mut chosen = view.decision.visible.clone();
    chosen.retain(|index| matching.contains(index));
    if chosen.is_empty() {
        bail!("{}", why_none(text, &view, &matching));
    }
    Ok(Found {
        keys: vec![
            (Key::Prefer, prefer),
            (Key::ShowPreferred, ShowPreferred::Only.word().to_owned()),
            (Key::Insist, "1".to_owned()),
            (Key::Pin, "1".to_owned()),
        ],
        searched_in,
        context,
        view,
        chosen,
    })
}

/// Containers need the variables that pick drivers, so those go only if they are what hides the GPU.
fn find_among_all_drivers(
    text: &str,
    context: &Context,
    environment: &mut Environment,
) -> Option<Found> {
    if !KEPT_IF_HARMLESS.iter().any(|name| environment.has(name)) {
        return None;
    }
    for name in KEPT_IF_HARMLESS {
        environment.unset(name);
    }
    find(text, context, environment).ok()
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
        "`{text}` matches no device; Vulkan has {}",
        joined(view.devices.iter().map(Device::name), ", ")
    )
}

impl Switch {
    /// It fails if no device that may be shown matches `text`.
    pub fn to(text: &str, context: &Context) -> Result<Self> {
        let mut environment = compute_lists::restored(&context.environment);
        for name in always_cleared() {
            environment.unset(name);
        }
        // That of an earlier switch would be as strong as this one's keys.
        environment.unset(&Key::Limit.variable());
        let found = match find(text, context, &environment) {
            Ok(found) => found,
            Err(error) => find_among_all_drivers(text, context, &mut environment).ok_or(error)?,
        };
        let before = environment.clone();
        let mut switch = Self {
            keys: found.keys.clone(),
            environment,
            warnings: Vec::new(),
            searched_in: found.searched_in,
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

/// These decide which drivers there are at all, and are cleared only if they hide the GPU.
const KEPT_IF_HARMLESS: [&str; 3] = [DRIVER_FILES[0], DRIVER_FILES[1], DISABLE_DRIVERS];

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

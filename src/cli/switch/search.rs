//! Finds the GPUs that a switch is to.

use anyhow::{Result, bail, ensure};
use vkpick::core::decide::runtimes::granted;
use vkpick::core::decide::{Reason, is_excepted};
use vkpick::core::device::Device;
use vkpick::core::device::names::driver;
use vkpick::core::env_vars::{DISABLE_DRIVERS, DRIVER_FILES};
use vkpick::core::policy::{Key, Order, ShowPreferred, Variables};
use vkpick::core::text::joined;
use vkpick::system::platform::Environment;

use super::opengl;
use crate::context::Context;
use crate::gpu_selectors::{GpuSelector, GpuSelectors};
use crate::probe::Enumeration;
use crate::report::view::View;

/// These decide which drivers there are at all, and are cleared only if they hide the GPU.
pub(super) const KEPT_IF_HARMLESS: [&str; 3] = [DRIVER_FILES[0], DRIVER_FILES[1], DISABLE_DRIVERS];

/// Where the devices come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The drivers are loaded only for what it cannot tell.
    Inventory,
    Drivers,
}

/// Picks the GPUs among a program's devices.
pub(super) type Search<'a> = &'a dyn Fn(&Context, &Enumeration) -> Result<Found>;

/// The visible GPUs that match a selector.
pub(super) struct Found {
    pub keys: Vec<(Key, String)>,
    /// Whether a position has named one, and counts in the system's order.
    rests_on_order: bool,
    /// With the keys in force.
    pub context: Context,
    pub view: View,
    pub chosen: Vec<usize>,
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

/// The `Search` for what a user has typed.
pub(super) fn named(text: &str, context: &Context, enumeration: &Enumeration) -> Result<Found> {
    // Positions are those that `vkpick list` shows.
    let as_listed = View::as_if_on(&context.with_facts(context.facts.plain()), enumeration);
    let mut selectors = GpuSelectors::read(text, Ok(&as_listed))?;
    let has_position = selectors.0.iter().any(|gpu| gpu.name.is_some());
    let mut matching = selectors.select(&as_listed.devices);
    refuse_other_jobs_cards(text, &as_listed, &selectors)?;
    let given = given_to_the_job(context, &as_listed, &selectors);
    if !given.is_empty() {
        for (place, index) in given.iter().enumerate() {
            selectors
                .0
                .insert(place, GpuSelector::for_device(&as_listed, *index)?);
        }
        matching = given;
    }
    let prefer = selectors.to_variable(&as_listed)?;

    let context = preferring(context, &prefer);
    let view = View::as_if_on(&context, enumeration);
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
        rests_on_order: has_position && as_listed.policy.order == Order::Keep,
        context,
        view,
        chosen,
    })
}

/// The `Search` for what the program's own policy prefers.
pub(super) fn preferred(context: &Context, enumeration: &Enumeration) -> Result<Found> {
    let view = View::as_if_on(context, enumeration);
    let (policy, devices) = (&view.policy, &view.devices);
    let is_preferred = |index: &usize| {
        let mut rules = policy.prefer.iter();
        rules.any(|rule| rule.selector.matches(&devices[*index], devices))
    };
    let mut chosen = view.decision.visible.clone();
    ensure!(chosen.first().is_some_and(is_preferred) && !is_excepted(policy, devices));
    chosen.retain(is_preferred);
    Ok(Found {
        keys: Vec::new(),
        rests_on_order: false,
        context: context.clone(),
        view,
        chosen,
    })
}

fn find(
    search: Search<'_>,
    source: Source,
    context: &Context,
    environment: &Environment,
) -> Result<Found> {
    let context = context
        .in_environment(opengl::with_nvidias_egl(environment))
        .probing_anew();
    let known = match source {
        Source::Inventory => context.known_devices(),
        Source::Drivers => None,
    };
    let Some(known) = known else {
        return search(&context, &context.enumeration()?);
    };
    let found = search(&context, &known);
    // A virtual machine may have started on another card of the same model, and CUDA goes by the card's UUID.
    let is_nvidias = |found: &Found| {
        let mut chosen = found.chosen.iter().map(|at| &found.view.devices[*at]);
        chosen.any(|device| device.has_driver(driver::NVIDIA))
    };
    let may_be_replaced =
        found.as_ref().ok().is_none_or(is_nvidias) && context.prober.is_inventory_of_earlier_boot();
    if !may_be_replaced && !found.as_ref().is_ok_and(|found| found.rests_on_order) {
        return found;
    }
    let enumeration = context.enumeration()?;
    let _ = context.prober.inventory(Some(&enumeration.devices));
    search(&context, &enumeration)
}

/// Containers need the variables that pick drivers, so those go only if they are what hides the GPU.
pub(super) fn find_among_all_drivers(
    search: Search<'_>,
    source: Source,
    context: &Context,
    environment: &mut Environment,
) -> Result<Found> {
    let found = find(search, source, context, environment);
    if found.is_ok() || !KEPT_IF_HARMLESS.iter().any(|name| environment.has(name)) {
        return found;
    }
    for name in KEPT_IF_HARMLESS {
        environment.unset(name);
    }
    find(search, source, context, environment).or(found)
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

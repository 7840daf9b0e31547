//! `vkpick run --check`. Many programs that find no device run on the CPU, and exit with 0. So the gate
//! passes only what a trial in the program's environment shows.

use anyhow::{Result, bail, ensure};
use vkpick::core::decide::{Note, Reason};
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::keys::Affects;
use vkpick::core::policy::{Key, Rule, Selector, ShowPreferred};

use super::layers;
use crate::context::Context;
use crate::loader::guess;
use crate::loader::status::{self, is_same_device};
use crate::output;
use crate::report::view::View;

/// Fails on an error in the policy, and on a flag that cannot take effect.
pub fn check_policy(context: &Context, flags: &[Key]) -> Result<()> {
    let (policy, errors) = context.sources().resolve(&context.facts);
    if let Some(error) = errors.first() {
        bail!("the policy has an error: {error}");
    }
    for &key in flags {
        if matches!(
            key.row().affects,
            Affects::Messages | Affects::Drivers | Affects::Everything
        ) {
            continue;
        }
        let passthrough = policy.statement(Key::Passthrough);
        ensure!(
            !policy.passthrough,
            "the flags have no effect, because of {passthrough}"
        );
        if !policy.is_set_by_flag(key)
            && let Some(refusal) = policy.refusals.first()
        {
            bail!("{refusal}");
        }
    }
    Ok(())
}

/// Fails unless our layer and the `named` ones are in the chain.
pub fn check_layers(context: &Context, named: &[&str]) -> Result<()> {
    if let Some(obstacle) = guess::out_of_reach(context).or_else(|| status::failed_trial(context)) {
        bail!("{obstacle}");
    }
    let loaded = context.trial().map_err(Clone::clone)?.log.layers();
    for name in named {
        for layer in layers::standing_for(&context.environment, name) {
            ensure!(
                loaded.contains(&layer.as_str()),
                "the loader does not load the layer {layer}; `VK_LOADER_DEBUG=error,layer` may show why"
            );
        }
    }
    Ok(())
}

fn check_named_card(view: &View, rule: &Rule, flags: &[Key]) -> Result<()> {
    let verdicts = &view.decision.verdicts;
    let card = match rule.selector {
        Selector::Position(position) => {
            Vec::from_iter(verdicts.iter().position(|it| it.position == Some(position)))
        }
        ref selector if selector.names_one_card() => selector.select(&view.devices),
        _ => return Ok(()),
    };
    let name = &rule.statement.value;
    let Some(&first) = card.first() else {
        bail!("{name} names a device that is not here");
    };
    // Whoever gives `--limit` too asks for only so many of them.
    let is_fine = |index: &usize| match verdicts[*index].hidden {
        Some(Reason::OverLimit) => flags.contains(&Key::Limit),
        hidden => hidden.is_none(),
    };
    ensure!(
        card.iter().any(is_fine),
        "{name} names {}, which is hidden: {}",
        view.devices[first].name(),
        view.decision
            .reason(first, &view.devices)
            .unwrap_or_default()
    );
    Ok(())
}

/// Fails unless the program would get the devices that it is meant to.
pub fn check_devices(context: &Context, flags: &[Key]) -> Result<()> {
    let view = View::new(context, &context.enumeration()?);
    ensure!(!view.devices.is_empty(), "Vulkan has no device here");
    ensure!(
        !view.decision.visible.is_empty(),
        "{}",
        view.decision.explain_empty(&view.devices)
    );
    for note in &view.decision.notes {
        match note {
            // Whatever is visible then, it is not what the job was given.
            Note::NoGpuForList(_) => bail!("{note}"),
            Note::NoSuchPosition { rule, .. } if flags.iter().any(|key| key.name() == rule.key) => {
                bail!("{note}")
            }
            _ => {}
        }
    }
    let choosing = [Key::Only, Key::Prefer]
        .into_iter()
        .filter(|key| flags.contains(key));
    let named: Vec<&Rule> = choosing
        .flat_map(|key| view.policy.rules_of(key))
        .flatten()
        .collect();
    for rule in &named {
        check_named_card(&view, rule, flags)?;
    }
    let is_preferred = |device: &&DeviceInfo| {
        let mut rules = view.policy.prefer.iter();
        rules.any(|rule| {
            matches!(rule.selector, Selector::Position(_))
                || rule.selector.matches(*device, &view.devices)
        })
    };
    // As beside the loader's ID filters.
    if flags.contains(&Key::ShowPreferred)
        && view.policy.show_preferred == ShowPreferred::Only
        && let Some(other) = view.visible().find(|device| !is_preferred(device))
    {
        bail!(
            "{} stays visible beside the GPU that was named; `vkpick list` says why",
            other.name()
        );
    }
    // A trial without our layer is for `check_layers` to explain.
    let Some(trial) = context.trial().ok().filter(|trial| trial.has_our_layer()) else {
        return Ok(());
    };
    let expected = Vec::from_iter(view.visible());
    if let Some(other_list) = status::other_list(context, &expected) {
        let is_allowed = |got: &DeviceInfo| expected.iter().any(|it| is_same_device(got, it));
        let needed = if named.is_empty() { 1 } else { expected.len() };
        ensure!(
            trial.devices.len() >= needed && trial.devices.iter().all(is_allowed),
            "{other_list}"
        );
        output::warn(&other_list);
    }
    Ok(())
}

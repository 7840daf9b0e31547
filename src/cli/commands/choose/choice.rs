//! Turns the argument of `vkpick use` into the selector to save.

use anyhow::{Context, Result, anyhow};
use vkpick::decide::same_gpu;
use vkpick::device::Device;
use vkpick::device::names::driver;
use vkpick::policy::{Facts, Selector, Value, syntax};
use vkpick::text::quoted;
use vkpick::{platform, settings};

use crate::output;
use crate::report::view::View;
use crate::survey::{Failure, Survey};

fn parse(text: &str) -> Result<(Value, Selector)> {
    let value = if text.trim_start().starts_with('{') {
        syntax::parse_variable(text, false)
    } else {
        Ok(Value::from_text(text, 0))
    };
    let parsed = value.and_then(|value| {
        Selector::parse(&value, platform::find_node).map(|selector| (value, selector))
    });
    parsed.map_err(|mistake| anyhow!("{}", mistake.cause))
}

/// The most lasting selector that picks this GPU and no other. Model IDs survive a change of slot or
/// driver; NVIDIA's UUIDs survive a change of slot; names survive the least.
fn identity(view: &View, index: usize) -> Result<String> {
    let device = &view.devices[index];
    let facts = &device.identity;
    let by_driver = device
        .driver_id()
        .map(|id| format!("driver={}", driver::word(id)));
    let candidates = [
        by_driver.filter(|_| device.is_software()),
        Some(format!("{:04x}:{:04x}", facts.vendor_id, facts.device_id))
            .filter(|_| facts.device_id != 0),
        facts.uuid.map(|uuid| uuid.to_string()),
        device.pci().map(|address| address.to_string()),
        Some(format!("name={}", facts.name)),
        device.driver_id().zip(device.pci()).map(|(id, address)| {
            format!(
                "{{ pci = \"{address}\", driver = {} }}",
                quoted(&driver::word(id))
            )
        }),
    ];
    // A duplicate entry may match too, as long as dedupe will hide it.
    let is_same = |other: &usize| {
        *other == index || (view.policy.dedupe && same_gpu(device, &view.devices[*other]))
    };
    let picks_it = |text: &String| {
        let matched = parse(text)
            .map(|(_, selector)| selector.select(&view.devices))
            .unwrap_or_default();
        matched.contains(&index) && matched.iter().all(is_same)
    };
    candidates
        .into_iter()
        .flatten()
        .find(picks_it)
        .with_context(|| format!("nothing lasting tells {} from another device", facts.name))
}

/// The selector to save, and a note for the comment beside it.
pub fn resolve(
    text: &str,
    facts: &Facts,
    survey: &Result<Survey, Failure>,
) -> Result<(Value, String)> {
    let (value, selector) = parse(text)?;
    let Selector::Position(position) = selector else {
        if survey
            .as_ref()
            .is_ok_and(|survey| selector.select(&survey.devices).is_empty())
        {
            output::warn(&format!(
                "{value} matches nothing now; it is saved, and is skipped until it does"
            ));
        }
        return Ok((value, String::new()));
    };
    let view = View::as_if_on(&settings::load(&[]), facts, survey.clone()?);
    let positions = || {
        view.decision
            .verdicts
            .iter()
            .map(|verdict| verdict.position)
    };
    let index = positions().position(|place| place == Some(position)).with_context(|| {
        let (existing, visible) = (view.devices.len(), positions().flatten().count());
        format!("no position {position}; they count from 0, and of {existing} devices {visible} are visible")
    })?;
    Ok((
        parse(&identity(&view, index)?)?.0,
        format!(": {}", view.devices[index].name()),
    ))
}

//! `vkpick run --check`. Many programs that find no device run on the CPU, and exit with 0.

use anyhow::{Result, bail, ensure};
use vkpick::core::decide::Note;
use vkpick::core::policy::Key;

use crate::context::Context;
use crate::report::view::View;

fn check_named_cards(view: &View) -> Result<()> {
    if !view.policy.is_set_by_flag(Key::Only) {
        return Ok(());
    }
    for rule in &view.policy.only {
        if rule.selector.names_one_card() && rule.selector.select(&view.devices).is_empty() {
            bail!("--only names {}, which is not here", rule.statement.value);
        }
    }
    for note in &view.decision.notes {
        if matches!(note, Note::NoSuchPosition { rule, .. } if rule.key == Key::Only.name()) {
            bail!("{note}");
        }
    }
    Ok(())
}

/// Fails unless the program would get the devices that it is meant to.
pub fn check_devices(context: &Context) -> Result<()> {
    let enumeration = context.enumeration()?;
    let view = View::new(context, &enumeration);
    ensure!(
        !view.devices.is_empty(),
        "Vulkan has no device here; `vkpick doctor` may say why"
    );
    ensure!(
        !view.decision.visible.is_empty(),
        "{}",
        view.decision.explain_empty(&view.devices)
    );
    // Whatever is visible then, it is not what the job was given.
    for note in &view.decision.notes {
        if matches!(note, Note::NoGpuForList(_)) {
            bail!("{note}");
        }
    }
    check_named_cards(&view)
}

//! Says what beats a choice.

use vkpick::core::device::Device;
use vkpick::core::policy::{Key, Sources};

use super::view::View;

/// What keeps the `chosen` devices from coming first.
pub fn overridden_by(sources: &Sources, view: &View, chosen: &[usize]) -> Option<String> {
    if view.policy.passthrough {
        let rule = view.policy.statement(Key::Passthrough);
        return Some(format!(
            "{rule} turns the policy off; a section with passthrough = false turns it on"
        ));
    }
    if let Some(lock) = sources.locks.on(Key::Prefer) {
        return Some(format!("`prefer` is locked ({lock})"));
    }
    let decision = &view.decision;
    if let Some(first) = decision.visible.first() {
        if chosen.contains(first) {
            return None;
        }
        if chosen
            .iter()
            .any(|index| decision.verdicts[*index].position.is_some())
        {
            return Some(format!("{} beats it", decision.verdicts[*first].rule));
        }
    }
    let index = *chosen.first()?;
    Some(format!(
        "{} is hidden: {}",
        view.devices[index].name(),
        decision.reason(index, &view.devices)?
    ))
}

//! The command line that takes back a `use`.

use std::cell::LazyCell;

use vkpick::core::decide::{Reason, decide};
use vkpick::core::device::DeviceInfo;
use vkpick::core::policy::{Key, Rank};

use super::choice::{Choice, is_pinned_unasked};
use crate::context::Context;
use crate::gpu_selectors::GpuSelectors;
use crate::program_match::as_a_word;

/// Those that give its programs what it gives them. If it is too old to state a key, their policy tells.
fn flags_of(choice: &Choice, context: &Context, gpus: &[DeviceInfo]) -> String {
    let (programs, count) = (&choice.programs, choice.prefer.len());
    let policy = LazyCell::new(|| context.for_programs(programs).policy());
    let takes_a_limit = choice.limit.is_none() && !programs.is_every_program();
    let is_for_all = || {
        policy
            .winner(Key::Limit)
            .is_some_and(|limit| limit.rank == Rank::File)
    };
    let is_only = choice.is_only() || (takes_a_limit && policy.limit == count && is_for_all());
    let mut insists = choice.insist.unwrap_or_else(|| policy.insist);
    // An older choice for some programs hid only what outranked its GPU. Where nothing does, that is an order.
    if choice.show_preferred.is_none() && programs.is_for_some() {
        let mut verdicts = decide(&policy, gpus).verdicts.into_iter();
        insists &= verdicts.any(|verdict| matches!(verdict.hidden, Some(Reason::Outranks(_))));
    }
    let selectors = GpuSelectors::saved(&choice.prefer, gpus);
    let is_usually_pinned = is_pinned_unasked(programs, &selectors, gpus);
    let pin = choice.pin.or_else(|| is_usually_pinned.then(|| policy.pin));
    let flags = [
        (is_only && !programs.is_for_some(), " --only"),
        (pin == Some(true) && !is_usually_pinned, " --pin"),
        (pin == Some(false), " --no-pin"),
        (!insists && !is_only, " --no-insist"),
        (choice.skip_drivers == Some(true), " --skip-drivers"),
    ];
    let given = flags.into_iter().filter(|(is_given, _)| *is_given);
    given.map(|(_, flag)| flag).collect()
}

/// `saved` is the list before `new` goes into it.
pub fn command(new: &Choice, saved: &[Choice], context: &Context, gpus: &[DeviceInfo]) -> String {
    let reset = format!("vkpick use --reset{}", new.programs.to_flags());
    let saved: Vec<&Choice> = saved.iter().filter(|it| !it.prefer.is_empty()).collect();
    let Some(place) = saved
        .iter()
        .rposition(|old| old.programs.is_the_same_as(&new.programs))
    else {
        return reset;
    };
    let (old, mut commands) = (saved[place], Vec::new());
    // Otherwise the same GPU would keep the new flags.
    if GpuSelectors::saved(&new.prefer, gpus).is_the_same_as(&old.prefer, gpus)
        && flags_of(new, context, gpus) != flags_of(old, context, gpus)
    {
        commands.push(reset);
    }
    // Among equals the last to be saved wins, so those that beat it are saved again after it.
    let mut again = vec![old];
    for later in &saved[place + 1..] {
        let beats = |earlier: &&Choice| {
            later.programs.may_overlap(&earlier.programs) && later.settings() != earlier.settings()
        };
        if later.programs.precedence() == old.programs.precedence() && again.iter().any(beats) {
            again.push(later);
        }
    }
    for choice in again {
        let gpu = as_a_word(&GpuSelectors::saved(&choice.prefer, gpus).to_text());
        let (programs, flags) = (choice.programs.to_flags(), flags_of(choice, context, gpus));
        commands.push(format!("vkpick use {gpu}{programs}{flags}"));
    }
    commands.join(" && ")
}

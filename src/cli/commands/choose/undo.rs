//! The command line that takes back a `use`.

use vkpick::core::device::DeviceInfo;

use super::choice::{Choice, Flags};
use crate::context::Context;
use crate::gpu_selectors::GpuSelectors;
use crate::program_match::as_a_word;

/// The flags that give its programs what it gives them, though it may be too old to state every key.
fn flags_of(choice: &Choice, context: &Context) -> Flags {
    let policy = std::cell::LazyCell::new(|| context.for_programs(&choice.programs).policy());
    let mut flags = choice.flags();
    if choice.insist.is_none() {
        flags.no_insist = !policy.insist;
    }
    if choice.pin.is_none() && choice.is_pinned_unasked() && !policy.pin {
        flags.pin = Some(false);
    }
    if choice.limit.is_none() && !choice.programs.is_every_program() {
        flags.only = policy.limit == choice.gpus().len();
    }
    flags
}

fn command_to_save(choice: &Choice, flags: Flags, devices: &[DeviceInfo]) -> String {
    let gpus = GpuSelectors::saved(choice.gpus(), devices);
    let mut command = format!(
        "vkpick use {}{}",
        as_a_word(&gpus.to_text()),
        choice.programs.to_flags()
    );
    for (is_given, flag) in [
        (flags.only, " --only"),
        (flags.pin == Some(true), " --pin"),
        (flags.pin == Some(false), " --no-pin"),
        (flags.no_insist, " --no-insist"),
        (flags.skip_drivers, " --skip-drivers"),
    ] {
        if is_given {
            command += flag;
        }
    }
    command
}

/// `saved` is the list before `new` goes into it.
pub fn command(
    new: &Choice,
    saved: &[Choice],
    devices: &[DeviceInfo],
    context: &Context,
) -> String {
    let reset = format!("vkpick use --reset{}", new.programs.to_flags());
    let is_replaced =
        |old: &Choice| old.programs.is_the_same_as(&new.programs) && !old.gpus().is_empty();
    let Some(place) = saved.iter().rposition(is_replaced) else {
        return reset;
    };
    let (old, mut commands) = (&saved[place], Vec::new());
    // Otherwise the same GPU would keep the new flags.
    let has_same_gpus =
        GpuSelectors::saved(new.gpus(), devices).is_the_same_as(old.gpus(), devices);
    if has_same_gpus && new.flags() != flags_of(old, context) {
        commands.push(reset);
    }
    // Among equals the last to be saved wins, so those that beat it are saved again after it.
    let mut again = vec![old];
    for later in &saved[place + 1..] {
        let beats = |earlier: &&Choice| {
            later.programs.may_overlap(&earlier.programs) && later.settings() != earlier.settings()
        };
        let is_equal = later.programs.precedence() == old.programs.precedence();
        if is_equal && !later.gpus().is_empty() && again.iter().any(beats) {
            again.push(later);
        }
    }
    for choice in again {
        commands.push(command_to_save(choice, flags_of(choice, context), devices));
    }
    commands.join(" && ")
}

//! Plain `run` takes the program's saved choice to the APIs that the layer cannot reach.

use std::path::Path;

use vkpick::core::policy::facts::Focus;
use vkpick::core::policy::section::Section;
use vkpick::core::policy::{Fact, Key, Origin};

use crate::commands::choose;
use crate::context::Context;
use crate::program::executables;
use crate::steam;
use crate::switch::{Apis, Source, Switch};

/// Steam's `%command%` starts with Steam's own wrappers, and has the game among its arguments.
fn as_the_game(context: &Context) -> Context {
    let mut names = context.executables().to_vec();
    if context.environment.has(steam::GAME_ID) || context.environment.has(steam::APP_ID) {
        let arguments = context.facts.get(Fact::Args).unwrap_or_default().iter();
        let files =
            arguments.filter(|word| Path::new(word).is_absolute() && Path::new(word).is_file());
        names.extend(files.flat_map(|file| executables(file.as_ref())));
    }
    context.with_facts(context.facts.clone().with(Fact::Exe, names))
}

/// Whether the key at this place is in a section that singles programs out.
fn is_for_some_programs(context: &Context, origin: &Origin) -> bool {
    let has_it = |section: &&Section| section.entries.iter().any(|it| it.origin() == origin);
    let section = context.sources().sections.iter().find(has_it);
    section.is_some_and(|section| section.condition.focus() > Focus::Machine)
}

/// `None` if the program has no choice, or would not get its GPU.
pub fn switch(context: &Context, source: Source) -> Option<Switch> {
    if context.is_disabled() || !context.sources().mentions(Key::Prefer) {
        return None;
    }
    let context = as_the_game(context);
    let policy = context.policy();
    let origin = &policy.statement(Key::Prefer).origin;
    if policy.passthrough || !choose::is_a_choice(origin) {
        return None;
    }
    // Children inherit a narrowed list of compute GPUs, and cannot widen it.
    let apis = if is_for_some_programs(&context, origin) {
        Apis::All
    } else {
        Apis::OpenGl
    };
    Switch::to_preferred(apis, policy.pin, source, &context)
}

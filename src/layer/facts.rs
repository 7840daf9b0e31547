//! The facts about a program that is creating an instance, by which sections are matched.

use ash::vk;

use super::driver_choice;
use crate::core::policy::facts::is_platform_surface;
use crate::core::policy::{Fact, Facts};
use crate::system::ffi::text_at;
use crate::system::settings;

/// # Safety
/// The names in `application` are null or C strings.
pub unsafe fn of_instance(application: &vk::ApplicationInfo<'_>, extensions: &[String]) -> Facts {
    // SAFETY: the caller's promise.
    let name = unsafe { text_at(application.p_application_name) };
    // SAFETY: the caller's promise.
    let engine = unsafe { text_at(application.p_engine_name) };
    let is_windowed = extensions.iter().any(|name| is_platform_surface(name));
    let mut facts = Facts::asking(settings::ask_process)
        .with(Fact::Name, name)
        .with(Fact::Engine, engine)
        .with(Fact::Windowed, [is_windowed]);
    // The charger may have been plugged in since, but a skipped driver cannot come back.
    if let Some(battery) = driver_choice::battery() {
        facts = facts.with(Fact::Battery, battery);
    }
    facts
}

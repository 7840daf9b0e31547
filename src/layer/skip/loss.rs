//! Names the skipped drivers to a program that is left with no instance or no device.

use std::sync::atomic::{AtomicBool, Ordering};

use super::choice;
use crate::core::env_vars::DISABLE_DRIVERS;
use crate::core::policy::{Key, Policy};
use crate::layer::guard::guarded;
use crate::system::log::Log;
use crate::system::platform::OWN;

/// Whether the loader got our whole filter when it last asked.
static HAS_SKIPPED: AtomicBool = AtomicBool::new(false);
static HAS_CLOSED_A_CARD: AtomicBool = AtomicBool::new(false);

/// The loader is searching for drivers, with our filter or with every working driver back.
pub fn note_search(has_skipped: bool) {
    HAS_SKIPPED.store(has_skipped, Ordering::Relaxed);
}

pub fn note_closed_card() {
    HAS_CLOSED_A_CARD.store(true, Ordering::Relaxed);
}

/// The names of the drivers that the loader has left out for us. An old one never reads our filter.
pub fn skipped_drivers() -> Option<&'static str> {
    if !HAS_SKIPPED.load(Ordering::Relaxed) {
        return None;
    }
    choice::made()?.filter.to_str().ok()
}

/// What the program went without, and how to get it back; `None` if it had everything.
pub fn advice(policy: &Policy) -> Option<String> {
    let mut names = skipped_drivers().map(str::to_owned);
    let mut cure = "set VKPICK_SKIP_DRIVERS=0";
    if policy.skip_drivers && policy.is_set_by_flag(Key::SkipDrivers) {
        (names, cure) = (OWN.get(DISABLE_DRIVERS), "run without --skip-drivers");
    }
    if let Some(names) = names {
        return Some(format!(
            "The drivers {names} were skipped; to load them, {cure}"
        ));
    }
    let has_closed = HAS_CLOSED_A_CARD.load(Ordering::Relaxed);
    has_closed.then(|| format!("A card was left closed; to open it, {cure}"))
}

/// Says that the program got no `thing`, if drivers were skipped.
pub fn report(log: &Log, policy: &Policy, thing: &str) {
    guarded(log, "report of skipped drivers", || {
        if let Some(advice) = advice(policy) {
            log.error(format_args!("the program got no Vulkan {thing}. {advice}"));
        }
    });
}

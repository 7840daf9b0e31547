//! Names the skipped drivers to a program that is left with no instance or no device.
//!
//! One case needs a detour. If no driver's library can be loaded, the loader fails vkCreateInstance
//! before it calls any layer. All that we see is that it searched for drivers, and that no hook of
//! ours ran afterwards. If that is still so when the program exits, the line is written then.

use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::choice;
use crate::core::env_vars::DISABLE_DRIVERS;
use crate::core::policy::{Key, Policy};
use crate::layer::guard::guarded;
use crate::system::log::Log;
use crate::system::platform::{self, OWN};

/// Whether the loader got our whole filter when it last asked.
static HAS_SKIPPED: AtomicBool = AtomicBool::new(false);
static HAS_CLOSED_A_CARD: AtomicBool = AtomicBool::new(false);
/// The process in which it has read the filter since a hook of ours last ran, or 0. A forked child has
/// lost nothing, so it must not report.
static SEARCHING_PROCESS: AtomicU32 = AtomicU32::new(0);

/// The loader is searching for drivers with our filter.
pub fn note_search() {
    static WATCH_EXIT: Once = Once::new();
    WATCH_EXIT.call_once(|| platform::at_exit(report_open_search));
    HAS_SKIPPED.store(true, Ordering::Relaxed);
    SEARCHING_PROCESS.store(std::process::id(), Ordering::Relaxed);
}

/// The loader is searching again, and every working driver is back.
pub fn note_dropped_filter() {
    HAS_SKIPPED.store(false, Ordering::Relaxed);
}

pub fn note_closed_card() {
    HAS_CLOSED_A_CARD.store(true, Ordering::Relaxed);
}

/// The last search was for a query, or has led to our vkCreateInstance.
pub fn close_search() {
    SEARCHING_PROCESS.store(0, Ordering::Relaxed);
}

/// Of a user's install and the system's, an old loader asks both about its queries but gives only one
/// the instance.
fn is_loaded_twice() -> bool {
    let mut copies = platform::loaded_libraries();
    copies.retain(|name| name.starts_with("libvkpick"));
    copies.len() > 1
}

extern "C" fn report_open_search() {
    if SEARCHING_PROCESS.load(Ordering::Relaxed) == std::process::id()
        && !is_loaded_twice()
        && let Some(choice) = choice::made()
    {
        report(&choice.log, &Policy::default(), "instance");
    }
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

//! Chooses which drivers this process skips.
//!
//! The choice is made once, at the first query, so that a program's queries and its instances agree.

use std::ffi::CString;
use std::sync::OnceLock;

use super::stale_inventory;
use crate::core::env_vars::DISABLE_DRIVERS;
use crate::core::policy::{Fact, Facts, Key, Sources, Variables};
use crate::core::skip::{IcdDecision, NoSkip, Reach};
use crate::system::log::Log;
use crate::system::platform::{self, OWN, Readings};
use crate::system::skip::filter;
use crate::system::skip::store::{self, InventoryStatus};
use crate::system::{settings, trial};

pub struct Skipping {
    pub log: Log,
    /// What the loader is to read in VK_LOADER_DRIVERS_DISABLE.
    pub filter: CString,
    /// The part of the filter that holds whatever the program changes.
    pub broken: Vec<String>,
    /// The variables that the choice rests on.
    pub readings: Readings,
    /// `None` if the policy did not ask.
    battery: Option<Vec<String>>,
}

static CHOICE: OnceLock<Option<Skipping>> = OnceLock::new();

/// `None` if no driver is skipped.
pub fn choose_once() -> Option<&'static Skipping> {
    let choice = CHOICE.get_or_init(|| {
        let (choice, readings) = platform::record_readings(choose);
        Some(Skipping {
            readings,
            ..choice?
        })
    });
    choice.as_ref()
}

/// The choice, if one has been made and skips a driver.
pub fn made() -> Option<&'static Skipping> {
    CHOICE.get()?.as_ref()
}

/// The fact `battery` as it was when the drivers were chosen, if the choice rests on it.
pub fn battery() -> Option<&'static [String]> {
    made()?.battery.as_deref()
}

/// The choice, with its readings left for the caller to fill in.
fn choose() -> Option<Skipping> {
    if !platform::CAN_SKIP_DRIVERS || platform::is_privileged() || settings::is_disabled(&OWN) {
        return None;
    }
    // A trial must show the hidden devices too.
    if trial::is_running() {
        return None;
    }
    // Most programs have no configuration, and need not build the built-in policy twice.
    if settings::policy_files(&OWN).is_empty() && OWN.starting_with(Variables::PREFIX).is_empty() {
        return None;
    }
    let sources = settings::load();
    if !sources.mentions(Key::SkipDrivers) {
        return None;
    }
    let facts = Facts::lazy(settings::ask_process);
    let (policy, _) = sources.resolve(&facts);
    if !policy.skips_drivers() {
        return None;
    }
    let log = Log::new(&policy);
    let decisions = judge_drivers(
        &log,
        &sources,
        &facts,
        policy.is_set_by_flag(Key::SkipDrivers),
    )?;
    let filter = filter::filter(&OWN, &decisions)?;
    log.info(format_args!("skipping the drivers {filter}"));

    // The loader's own variables steer it too. Reading them here has them watched.
    OWN.starting_with("VK_");
    let battery = facts.found().find(|(fact, _)| *fact == Fact::Battery);
    Some(Skipping {
        log,
        filter: CString::new(filter).ok()?,
        broken: filter::skipped_names(decisions.iter().filter(|decision| decision.is_broken)),
        readings: Readings::default(),
        battery: battery.map(|(_, texts)| texts.to_vec()),
    })
}

/// What becomes of each driver. If none may be skipped, it logs why and gives `None`.
fn judge_drivers(
    log: &Log,
    sources: &Sources,
    facts: &Facts,
    is_by_flag: bool,
) -> Option<Vec<IcdDecision>> {
    let status = store::status(&OWN);
    stale_inventory::keep(&status);
    let judged = match status {
        InventoryStatus::Fresh(inventory) => {
            filter::judge(&OWN, sources, facts, Reach::Process, inventory)
        }
        InventoryStatus::Stale(_) => Err(NoSkip::because("a driver or a GPU has changed")),
        _ if platform::is_in_app_sandbox() => Err(NoSkip::because(
            "this sandbox has drivers of its own, which were not inspected",
        )),
        InventoryStatus::Lacking(why) => Err(NoSkip::Because(format!(
            "{why}; `vkpick list` mends that, or says why it cannot"
        ))),
        InventoryStatus::Missing => {
            log.warn(format_args!(
                "skip_drivers has no effect until `vkpick list` has inspected the drivers"
            ));
            return None;
        }
    };
    match &judged {
        // `vkpick run --skip-drivers` has chosen already, and has said so.
        Err(_) if is_by_flag && OWN.has(DISABLE_DRIVERS) => {}
        Err(why @ NoSkip::TooMuchWork) => log.warn(format_args!("skipping no driver: {why}")),
        Err(why) => log.info(format_args!("skipping no driver: {why}")),
        Ok(_) => {}
    }
    judged.ok()
}

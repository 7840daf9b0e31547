//! `vkpick run --skip-drivers`: keeps the loader from loading drivers that give no visible device.

mod cache;

use std::env;
use std::process::Command;

use anyhow::{Result, bail};
use vkpick::decide::decide;
use vkpick::device::Record;
use vkpick::log::Log;
use vkpick::policy::app::{Matches, Section};
use vkpick::policy::foreign::LOADER_ID_FILTERS;
use vkpick::policy::keys::Affects;
use vkpick::policy::{Facts, Key, Order, Policy, Sources};

use crate::manifests;
use cache::Driver;

const DISABLE_DRIVERS: &str = "VK_LOADER_DRIVERS_DISABLE";
/// The loader reads no more names than this.
const MAX_NAMES: usize = 16;
/// Every combination of this many sections is tried.
const MAX_OPEN_SECTIONS: usize = 8;
/// Variables that send OpenGL through Zink when they say so.
const ZINK_SWITCHES: [&str; 2] = ["MESA_LOADER_DRIVER_OVERRIDE", "GALLIUM_DRIVER"];

/// Whether a section applies to the program; `None` if the launcher cannot know.
fn applies(section: &Section, program: &Facts) -> Option<bool> {
    let asks_for_zink =
        || ZINK_SWITCHES.iter().any(|name| env::var(name).is_ok_and(|driver| driver == "zink"));
    let matches = section.condition.matches(program);
    if matches == Matches::Yes {
        Some(true)
    } else if !section.keys().any(|key| key.row().affects == Affects::Devices) {
        Some(false)
    } else if section.is_built_in_passthrough() && !asks_for_zink() {
        // Any program might turn out to be a compositor. Allowing for that would keep every driver.
        Some(false)
    } else {
        None
    }
}

/// Every policy that the program might get; `None` if there are too many.
fn possible_policies(sources: &Sources, program: &Facts) -> Option<Vec<Policy>> {
    let known: Vec<Option<bool>> = sources.sections.iter().map(|section| applies(section, program)).collect();
    let open: Vec<usize> = (0..known.len()).filter(|index| known[*index].is_none()).collect();
    // The software fallback of a built-in section that may not even apply is no reason to load LLVM.
    let mut sections = sources.sections.clone();
    for (section, _) in
        sections.iter_mut().zip(&known).filter(|(it, known)| it.is_built_in() && known.is_none())
    {
        section.entries.retain(|(key, _)| key != Key::Avoid.name());
    }
    let resolve = |combination: usize| {
        let is_chosen = |index| {
            open.iter().position(|open| *open == index).is_some_and(|bit| combination >> bit & 1 == 1)
        };
        let chosen =
            sections.iter().enumerate().filter(|(at, _)| known[*at].unwrap_or_else(|| is_chosen(*at)));
        let mut policy = sources.resolve_with(
            program,
            &chosen.map(|(_, section)| section).collect::<Vec<_>>(),
            &mut Vec::new(),
        );
        // Which devices a limit leaves then depends on the system's order, or on a rank not yet given.
        if policy.order == Order::Keep || policy.spread {
            policy.limit = 0;
            policy.foreign.lift_limits();
        }
        policy
    };
    (open.len() <= MAX_OPEN_SECTIONS).then(|| (0..1 << open.len()).map(resolve).collect())
}

/// The loader matches by file name, so manifests that share one stand or fall together.
fn file_name(driver: &Driver) -> String {
    driver.manifest.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Under each policy, the visible devices as the index of their driver and their index in it.
fn lists(policies: &[Policy], drivers: &[Driver], skipped: &[String]) -> Vec<Vec<(usize, usize)>> {
    let loaded = drivers.iter().enumerate().filter(|(_, driver)| !skipped.contains(&file_name(driver)));
    let entries = loaded.flat_map(|(index, driver)| {
        driver.devices.iter().flatten().enumerate().map(move |(nth, device)| ((index, nth), device.clone()))
    });
    let (labels, devices): (Vec<_>, Vec<Record>) = entries.unzip();
    policies
        .iter()
        .map(|policy| decide(policy, &devices).visible.iter().map(|index| labels[*index]).collect())
        .collect()
}

fn needless_drivers(sources: &Sources, program: &Facts) -> Result<Vec<String>> {
    // The loader's own ways to pick drivers and devices, which we do not model.
    let mut filters = LOADER_ID_FILTERS.iter().chain(&["VK_LOADER_DRIVERS_SELECT"]);
    if let Some(filter) = filters.find(|name| env::var_os(name).is_some()) {
        bail!("{filter} is set");
    }
    if let Some(file) = manifests::loader_settings() {
        bail!("{} may choose the drivers", file.display());
    }
    let drivers = cache::drivers()?;
    let policies = possible_policies(sources, program);
    let expected = policies.as_ref().map(|policies| lists(policies, &drivers, &[]));
    let has_devices = |driver: &Driver| driver.devices.as_ref().is_some_and(|devices| !devices.is_empty());
    // With no driver left, a program would fail in another call than it does without the flag.
    if !drivers.iter().any(has_devices) || expected.iter().flatten().any(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let mut skipped: Vec<String> = Vec::new();
    for name in drivers.iter().map(file_name).filter(|name| !name.contains([',', '*', '~'])) {
        let namesakes = || drivers.iter().filter(|driver| file_name(driver) == name);
        let trial = [skipped.clone(), vec![name.clone()]].concat();
        // A hidden device still counts for positions, DRI_PRIME and CUDA's indices, so try it out.
        let changes_nothing =
            || policies.as_ref().is_some_and(|policies| Some(lists(policies, &drivers, &trial)) == expected);
        if !skipped.contains(&name)
            && namesakes().all(|driver| driver.devices.is_some())
            && (!namesakes().any(has_devices) || changes_nothing())
        {
            skipped = trial;
        }
    }
    Ok(skipped)
}

pub fn skip_drivers(command: &mut Command, sources: &Sources, program: &Facts, log: &Log) {
    let theirs = env::var(DISABLE_DRIVERS).unwrap_or_default();
    let mut names: Vec<String> =
        theirs.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect();
    match needless_drivers(sources, program) {
        Err(doubt) => log.warn(format_args!("skipping no driver: {doubt:#}")),
        Ok(mut ours) => {
            ours.retain(|name| !names.contains(name));
            ours.truncate(MAX_NAMES.saturating_sub(names.len()));
            if !ours.is_empty() {
                log.info(format_args!("skipping the drivers {}", ours.join(", ")));
                names.extend(ours);
                command.env(DISABLE_DRIVERS, names.join(","));
            }
        }
    }
}

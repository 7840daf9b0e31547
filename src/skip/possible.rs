//! The policies that a program may turn out to get, while some sections cannot be judged yet.

use std::collections::BTreeMap;

use crate::device::Record;
use crate::policy::facts::Moment;
use crate::policy::keys::Affects;
use crate::policy::section::{Matches, Section};
use crate::policy::{Fact, Facts, Key, Order, Origin, Policy, Sources};

/// Far more than a real policy has, however many sections it has.
const MAX_EFFECTS: usize = 512;
/// Variables that send OpenGL through Zink when they say so.
const ZINK_SWITCHES: [&str; 2] = ["MESA_LOADER_DRIVER_OVERRIDE", "GALLIUM_DRIVER"];

/// Whom the skipping reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Process,
    /// Its children too, which may be any program.
    Family,
}

pub struct Possible {
    pub policy: Policy,
    /// The last of the open sections that it assumes.
    pub assumes: Option<Origin>,
}

/// What a value comes to on these devices. Sections differ in endless ways, but their effects are few.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Devices(Vec<Vec<usize>>),
    Text(String),
}

/// By whether a built-in section has set the key, since those rank apart, and the key.
type Effects = BTreeMap<(bool, Key), Effect>;

fn effects_of(sources: &Sources, section: &Section, devices: &[Record]) -> Effects {
    let alone = sources.section_alone(section, &mut Vec::new());
    let relevant = alone
        .statements
        .iter()
        .filter(|it| matches!(it.key.row().affects, Affects::Devices | Affects::Drivers));
    let effect = |key: Key| match alone.rules().into_iter().find(|(known, _)| *known == key) {
        Some((_, rules)) => Effect::Devices(
            rules
                .iter()
                .map(|rule| rule.selector.select(devices))
                .collect(),
        ),
        None => Effect::Text(alone.statement(key).value.to_string()),
    };
    relevant
        .map(|statement| {
            (
                (section.is_built_in(), statement.key),
                effect(statement.key),
            )
        })
        .collect()
}

fn combined(mut earlier: Effects, later: &Effects) -> Effects {
    for (slot, effect) in later {
        let sum = match (slot.1, earlier.get(slot), effect) {
            (Key::Deny, known, Effect::Devices(more)) => {
                let known = if let Some(Effect::Devices(known)) = known {
                    known.concat()
                } else {
                    Vec::new()
                };
                let denied: std::collections::BTreeSet<usize> =
                    known.into_iter().chain(more.concat()).collect();
                Effect::Devices(vec![denied.into_iter().collect()])
            }
            _ => effect.clone(),
        };
        earlier.insert(*slot, sum);
    }
    earlier
}

/// The sections that apply or may apply, each with whether that is certain.
fn candidates(sources: &Sources, facts: &Facts, reach: Reach) -> Vec<(Section, bool)> {
    let judged = || {
        sources
            .sections
            .iter()
            .map(|section| (section, section.condition.matches(facts)))
    };
    let has_spoken = judged().any(|(section, matches)| {
        matches == Matches::Yes && section.keys().any(|key| key == Key::SkipDrivers)
    });
    let asks_for_zink = ZINK_SWITCHES
        .iter()
        .any(|name| sources.variables.get(name).is_some_and(|it| it == "zink"));
    let at_launch = facts.at(Moment::Launch);
    let candidate = |(section, matches): (&Section, Matches)| {
        // A library that is not loaded yet may be by the time of the instance.
        let is_open =
            reach == Reach::Family || section.condition.matches(&at_launch) != Matches::No;
        // Any program might turn out to be a compositor. Allowing for that would keep every driver.
        let is_waited_for =
            is_open && !has_spoken && (asks_for_zink || !section.is_built_in_passthrough());
        let mut section = (matches == Matches::Yes || is_waited_for).then(|| section.clone())?;
        // Nor is a software fallback that may not even apply a reason to load LLVM everywhere.
        if matches != Matches::Yes && section.is_built_in() {
            section.entries.retain(|(key, _)| key != Key::Avoid.name());
        }
        Some((section, matches == Matches::Yes))
    };
    judged().filter_map(candidate).collect()
}

/// Which devices a limit leaves may depend on a rank that is not yet given, or on the whole of the system's order.
fn lift_doubtful_limits(policy: &mut Policy) {
    if policy.spread || (policy.order == Order::Keep && policy.limit > 1) {
        policy.limit = 0;
        policy.foreign.lift_limits();
    }
    policy
        .exception
        .iter_mut()
        .for_each(|exception| lift_doubtful_limits(&mut exception.instead));
}

/// The first is the one in which no open section applies. `None` if there are too many.
pub fn possible_policies(
    sources: &Sources,
    facts: &Facts,
    reach: Reach,
    devices: &[Record],
) -> Option<Vec<Possible>> {
    let candidates = candidates(sources, facts, reach);
    // For each distinct effect, one choice of open sections that has it.
    let mut choices: BTreeMap<Effects, Vec<usize>> = BTreeMap::from([Default::default()]);
    for (index, (section, is_certain)) in candidates.iter().enumerate() {
        let effects = effects_of(sources, section, devices);
        let before = if *is_certain {
            std::mem::take(&mut choices)
        } else {
            choices.clone()
        };
        for (earlier, mut chosen) in before {
            chosen.extend((!is_certain).then_some(index));
            let known = choices
                .entry(combined(earlier, &effects))
                .or_insert_with(|| chosen.clone());
            if chosen.len() < known.len() {
                *known = chosen;
            }
        }
        (choices.len() <= MAX_EFFECTS).then_some(())?;
    }
    let mut choices: Vec<Vec<usize>> = choices.into_values().collect();
    choices.sort_unstable_by_key(Vec::len);
    let mut possible = Vec::new();
    for chosen in choices {
        let applying = candidates
            .iter()
            .enumerate()
            .filter(|(index, (_, is_certain))| *is_certain || chosen.contains(index));
        let sections: Vec<&Section> = applying.map(|(_, (section, _))| section).collect();
        for windowed in [false, true] {
            let mut policy = sources.resolve_with(
                &facts.clone().with(Fact::Windowed, [windowed]),
                &sections,
                &mut Vec::new(),
            );
            lift_doubtful_limits(&mut policy);
            possible.push(Possible {
                policy,
                assumes: chosen
                    .last()
                    .map(|index| candidates[*index].0.origin.clone()),
            });
        }
    }
    Some(possible)
}

//! The policies that a program may turn out to get, while some sections cannot be judged yet.
//!
//! Drivers are chosen before a program has given its name or engine. So a section that matches by
//! those is *open*: it may apply or not, and a driver may go only if it is needed in neither case.
//! To try every subset of the open sections would take for ever. But sections have few distinct
//! impacts on a given machine, so one subset for each combined impact is enough.
//!
//! Say that twenty open sections each have `prefer = "nvidia"`, and one more has `limit = 1`. Their two
//! million subsets have four impacts: nothing, the preference, the limit, and both.

use std::collections::{BTreeMap, BTreeSet};

use super::no_skip::{Budget, NoSkip};
use crate::core::device::DeviceInfo;
use crate::core::policy::assignment::{Assignment, Entry};
use crate::core::policy::external::asks_for_zink;
use crate::core::policy::facts::{Focus, Moment};
use crate::core::policy::keys::KEYS;
use crate::core::policy::own_choice::own_variable;
use crate::core::policy::section::{Matches, Section};
use crate::core::policy::{Authority, Facts, Key, Order, Origin, Policy, Rank, Sources, Values};

/// Far more than a real policy has, however many sections it has.
const MAX_IMPACTS: usize = 512;
/// What it costs to resolve a policy, apart from its sections.
const STEPS_TO_RESOLVE: usize = 30;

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

/// A section that applies, or may.
struct Candidate {
    section: Section,
    is_certain: bool,
}

/// What a value comes to on these devices.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Impact {
    /// The devices of each rule in a list.
    Devices(Vec<Vec<usize>>),
    /// The devices of all `deny` rules so far.
    Denied(BTreeSet<usize>),
    Text(String),
}

/// A later value takes an earlier one's place only within a rank, and only if no lock can tell them apart.
type Slot = (Rank, Authority, Key);
type Impacts = BTreeMap<Slot, Impact>;
/// For each combined impact, the indices of open candidates that together have it.
type Subsets = BTreeMap<Impacts, Vec<usize>>;

/// The first is the one in which no open section applies.
pub fn possible_policies(
    sources: &Sources,
    facts: &Facts,
    reach: Reach,
    devices: &[DeviceInfo],
    budget: &Budget,
) -> Result<Vec<Possible>, NoSkip> {
    let candidates = candidates(sources, facts, reach);
    // It may yet turn out to be the program that reads such a variable.
    let variable = own_variable(&sources.variables, |_| true);
    let mut possible = Vec::new();
    for assumed in distinct_subsets(&candidates, devices, budget)? {
        let mut sections = Vec::new();
        for (index, candidate) in candidates.iter().enumerate() {
            if candidate.is_certain || assumed.contains(&index) {
                sections.push(&candidate.section);
            }
        }
        let assumes = assumed
            .last()
            .map(|index| &candidates[*index].section.origin);
        budget.spend(STEPS_TO_RESOLVE + sections.len())?;
        let mut policy = sources.resolve_with(facts, &sections, &mut Vec::new());
        policy.own_variable = variable.clone();
        let mut unlimited = policy.clone();
        lift_unpredictable_limits(&mut unlimited);
        // Without a driver, a variable with a `!` may come to mean a visible GPU, which only the first shows.
        possible.extend([policy, unlimited].map(|policy| Possible {
            policy,
            assumes: assumes.cloned(),
        }));
    }
    Ok(possible)
}

/// The sections to allow for. It leaves out three things, which docs/internals/skipping.md calls the exceptions.
fn candidates(sources: &Sources, facts: &Facts, reach: Reach) -> Vec<Candidate> {
    let own = focus_of_its_own_section(sources, facts);
    // A choice for the battery is for no program in particular, and must leave a narrower choice its GPU.
    let is_settled =
        |open: &Section| own.is_some_and(|own| own > Focus::Machine || !open.is_a_choice());
    // A library that is not loaded yet may be by the time of the instance, so only launch facts rule a section out.
    let at_launch = facts.at(Moment::Launch);
    let may_apply = |section: &Section| {
        reach == Reach::Family || section.condition.matches(&at_launch) != Matches::No
    };
    let mut candidates = Vec::new();
    for section in sources.sections.iter() {
        if section.condition.matches(facts) == Matches::Yes {
            candidates.push(Candidate {
                section: section.clone(),
                is_certain: true,
            });
            continue;
        }
        if is_settled(section) || !may_apply(section) || is_unlikely_passthrough(section, sources) {
            continue;
        }
        let mut section = section.clone();
        section.entries.retain(|entry| !is_built_in_fallback(entry));
        candidates.push(Candidate {
            section,
            is_certain: false,
        });
    }
    candidates
}

/// The first exception: a section that sets `skip_drivers` for this program has the last word.
fn focus_of_its_own_section(sources: &Sources, facts: &Facts) -> Option<Focus> {
    let own = sources.sections.iter().filter(|section| {
        section.mentions(Key::SkipDrivers) && section.condition.matches(facts) == Matches::Yes
    });
    own.map(|section| section.condition.focus()).max()
}

/// The second: any program might turn out to be a compositor, and to allow for that would keep every
/// driver. Only Zink announces itself.
fn is_unlikely_passthrough(section: &Section, sources: &Sources) -> bool {
    section.rank == Rank::BuiltInPassthrough && !asks_for_zink(&sources.variables)
}

/// The third: a software fallback that may not even apply is no reason to load LLVM everywhere.
fn is_built_in_fallback(entry: &Entry) -> bool {
    entry.assignment().is_some_and(|assignment| {
        assignment.rank == Rank::BuiltInSection && assignment.key == Key::Avoid
    })
}

/// For each distinct impact, the smallest set of open candidates that has it. The smallest come first.
/// Each candidate in turn is added to every subset so far, and subsets with one impact count as one.
fn distinct_subsets(
    candidates: &[Candidate],
    devices: &[DeviceInfo],
    budget: &Budget,
) -> Result<Vec<Vec<usize>>, NoSkip> {
    // It starts with the empty subset, which has no impact.
    let mut subsets: Subsets = BTreeMap::from([Default::default()]);
    for (index, candidate) in candidates.iter().enumerate() {
        budget.spend(subsets.len() + devices.len())?;
        let own_impacts = impacts_of(&candidate.section, devices);
        let mut extended = subsets.clone();
        // A certain section is part of every outcome, so those without it go.
        if candidate.is_certain {
            subsets.clear();
        }
        while let Some((mut impacts, mut subset)) = extended.pop_first() {
            if candidate.section.stands_alone {
                end_weaker_choices(&mut impacts);
            }
            for (slot, impact) in &own_impacts {
                add(&mut impacts, *slot, impact);
            }
            if !candidate.is_certain {
                subset.push(index);
            }
            keep_if_smallest(&mut subsets, impacts, subset);
        }
        if subsets.len() > MAX_IMPACTS {
            return Err(NoSkip::because(
                "its sections could combine in too many ways",
            ));
        }
    }
    let mut subsets: Vec<Vec<usize>> = subsets.into_values().collect();
    subsets.sort_by_cached_key(Vec::len);
    Ok(subsets)
}

fn keep_if_smallest(subsets: &mut Subsets, impacts: Impacts, subset: Vec<usize>) {
    let known = subsets.get(&impacts);
    if known.is_none_or(|known| subset.len() < known.len()) {
        subsets.insert(impacts, subset);
    }
}

fn impacts_of(section: &Section, devices: &[DeviceInfo]) -> Vec<(Slot, Impact)> {
    let mut impacts = Vec::new();
    for assignment in section.entries.iter().filter_map(Entry::assignment) {
        if let Some(impact) = impact_of(assignment, devices) {
            impacts.push((
                (
                    assignment.rank,
                    assignment.statement.authority(),
                    assignment.key,
                ),
                impact,
            ));
        }
    }
    impacts
}

fn impact_of(assignment: &Assignment, devices: &[DeviceInfo]) -> Option<Impact> {
    if !assignment.key.row().affects.bears_on_drivers() {
        return None;
    }
    let mut values = Values::default();
    values.merge(assignment.setting()?);
    let Some(rules) = values.rules_of(assignment.key) else {
        return Some(Impact::Text(assignment.statement.value.to_string()));
    };
    let matched = rules.iter().map(|rule| rule.selector.select(devices));
    if assignment.key == Key::Deny {
        return Some(Impact::Denied(matched.flatten().collect()));
    }
    Some(Impact::Devices(matched.collect()))
}

/// It leaves a trace, since the choice for all programs is in no subset and is ended too.
fn end_weaker_choices(impacts: &mut Impacts) {
    for &key in KEYS
        .iter()
        .filter(|key| key.row().traits.stays_in_its_choice)
    {
        let slot = (Rank::Section, Authority::Choice, key);
        impacts.insert(slot, Impact::Text(String::new()));
    }
}

fn add(impacts: &mut Impacts, slot: Slot, later: &Impact) {
    if let (Some(Impact::Denied(known)), Impact::Denied(more)) = (impacts.get_mut(&slot), later) {
        known.extend(more);
    } else {
        impacts.insert(slot, later.clone());
    }
}

/// Which devices a limit leaves may depend on a rank that is not yet given, or on the whole of the system's order.
fn lift_unpredictable_limits(policy: &mut Policy) {
    if policy.spread || (policy.order == Order::Keep && policy.limit > 1) {
        policy.limit = 0;
        policy.external.lift_limits();
    }
    if let Some(exception) = &mut policy.exception {
        lift_unpredictable_limits(&mut exception.fallback);
    }
}

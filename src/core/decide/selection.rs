//! A decision in the making.
//!
//! It starts with every device visible, in the system's order. The steps in `filter_and_sort` and `apply_limits` then
//! hide devices and reorder the rest. A device is hidden only once, so its verdict names the first
//! rule that caught it: under `deny = "amd"` and `only = "nvidia"`, an AMD card is `Denied`, not
//! `NotChosen`.

use std::sync::Arc;

use super::verdict::{Decision, Note, OverrideOutcome, Reason, Verdict};
use crate::core::device::Device;
use crate::core::policy::external::DeviceOverride;
use crate::core::policy::{Key, Policy, Rule, Selector, Statement};

pub(super) struct Selection<'a, D> {
    pub policy: &'a Policy,
    pub devices: &'a [D],
    /// The policy's device overrides, unless a trial leaves them out.
    pub overrides: &'a [DeviceOverride],
    pub visible: Vec<usize>,
    pub verdicts: Vec<Verdict>,
    pub notes: Vec<Note>,
    pub override_outcome: Option<OverrideOutcome>,
}

impl<'a, D: Device> Selection<'a, D> {
    /// Everything visible, as the system gave it, by the rule of `key`.
    pub fn new(policy: &'a Policy, devices: &'a [D], key: Key) -> Self {
        let verdict = Verdict {
            hidden: None,
            rule: policy.statement(key),
            position: None,
            last_resort: None,
        };
        Self {
            policy,
            devices,
            visible: (0..devices.len()).collect(),
            verdicts: vec![verdict; devices.len()],
            notes: Vec::new(),
            override_outcome: None,
            overrides: &policy.external.overrides,
        }
    }

    /// Finds the devices that each rule matches. `positions` holds the device for each number that
    /// a rule may give.
    pub fn matches(&mut self, rules: &[Rule], positions: &[usize]) -> RuleMatches {
        let mut list = Vec::new();
        for rule in rules {
            list.push(RuleMatch {
                entries: self.matching(rule, positions),
                rule: rule.statement.clone(),
            });
        }
        RuleMatches::new(list, self.devices.len())
    }

    fn matching(&mut self, rule: &Rule, positions: &[usize]) -> Vec<usize> {
        if rule.selector.is_ambiguous(self.devices) {
            self.note(Note::AmbiguousUuid(rule.statement.clone()));
        }
        let Selector::Position(position) = rule.selector else {
            return rule.selector.select(self.devices);
        };
        let Some(&index) = positions.get(position) else {
            self.note(Note::NoSuchPosition {
                rule: rule.statement.clone(),
                existing: self.devices.len(),
                visible: positions.len(),
            });
            return Vec::new();
        };
        vec![index]
    }

    /// `prefer` may be looked at several times.
    fn note(&mut self, note: Note) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// The devices of a choice that are still visible.
    pub fn survivors(&self, rule_match: &RuleMatch) -> impl Iterator<Item = usize> {
        let entries = rule_match.entries.iter().copied();
        entries.filter(|index| self.verdicts[*index].hidden.is_none())
    }

    pub fn has_survivor(&self, rule_match: &RuleMatch) -> bool {
        self.survivors(rule_match).next().is_some()
    }

    /// Hides the visible devices that are unwanted, all for one reason.
    pub fn hide(
        &mut self,
        reason: Reason,
        rule: &Arc<Statement>,
        is_unwanted: &dyn Fn(usize) -> bool,
    ) {
        self.hide_each(&|index| is_unwanted(index).then(|| (reason, rule.clone())));
    }

    /// Hides each visible device for which `judge` gives a reason and a rule.
    pub fn hide_each(&mut self, judge: &dyn Fn(usize) -> Option<(Reason, Arc<Statement>)>) {
        for &index in &self.visible {
            if let Some((reason, rule)) = judge(index) {
                self.verdicts[index].hidden = Some(reason);
                self.verdicts[index].rule = rule;
            }
        }
        self.visible
            .retain(|index| self.verdicts[*index].hidden.is_none());
    }

    pub fn show_last(&mut self, index: usize) {
        self.verdicts[index].hidden = None;
        self.visible.push(index);
    }

    pub fn finish(self) -> Decision {
        Decision {
            visible: self.visible,
            verdicts: self.verdicts,
            notes: self.notes,
            override_outcome: self.override_outcome,
        }
    }
}

/// A rule, and the indices of the devices that it matches.
pub(super) struct RuleMatch {
    pub entries: Vec<usize>,
    pub rule: Arc<Statement>,
}

/// The choices of one list, strongest first.
pub(super) struct RuleMatches {
    pub list: Vec<RuleMatch>,
    /// For each device, the place in `list` of the first choice that matches it.
    places: Vec<Option<usize>>,
}

impl RuleMatches {
    pub fn new(list: Vec<RuleMatch>, device_count: usize) -> Self {
        let mut places = vec![None; device_count];
        for (place, rule_match) in list.iter().enumerate() {
            for &index in &rule_match.entries {
                if places[index].is_none() {
                    places[index] = Some(place);
                }
            }
        }
        Self { list, places }
    }

    /// The place of the first choice that matches the device.
    pub fn place_of(&self, index: usize) -> Option<usize> {
        self.places[index]
    }

    pub fn matches(&self, index: usize) -> bool {
        self.places[index].is_some()
    }

    /// The rule of the first choice that matches the device.
    pub fn rule_for(&self, index: usize) -> Option<&Arc<Statement>> {
        Some(&self.list[self.place_of(index)?].rule)
    }
}

//! Rules, paired with the devices that they match.

use std::sync::Arc;

use crate::core::policy::Statement;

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

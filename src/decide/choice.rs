//! Rules, paired with the devices that they match.

use std::sync::Arc;

use crate::policy::Statement;

/// A rule, and the indices of the devices that it matches.
pub(super) struct Choice {
    pub entries: Vec<usize>,
    pub rule: Arc<Statement>,
}

/// The choices of one list, strongest first.
pub(super) struct Choices {
    pub list: Vec<Choice>,
    /// For each device, the place in `list` of the first choice that matches it.
    ranks: Vec<Option<usize>>,
}

impl Choices {
    pub fn new(list: Vec<Choice>, device_count: usize) -> Self {
        let mut ranks = vec![None; device_count];
        for (rank, choice) in list.iter().enumerate() {
            for &index in &choice.entries {
                if ranks[index].is_none() {
                    ranks[index] = Some(rank);
                }
            }
        }
        Self { list, ranks }
    }

    /// The place of the first choice that matches the device.
    pub fn rank_of(&self, index: usize) -> Option<usize> {
        self.ranks[index]
    }

    pub fn matches(&self, index: usize) -> bool {
        self.ranks[index].is_some()
    }

    /// The rule of the first choice that matches the device.
    pub fn rule_for(&self, index: usize) -> Option<&Arc<Statement>> {
        Some(&self.list[self.rank_of(index)?].rule)
    }
}

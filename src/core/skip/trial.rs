//! Tries out whether a program would see the same devices without some drivers.

use super::inventory::Icd;
use super::no_skip::{Budget, NoSkip};
use super::possible::Possible;
use crate::core::decide::decide;
use crate::core::device::{Device, DeviceInfo};

/// Names a device in a way that holds whichever drivers are loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Label {
    driver: usize,
    nth: usize,
}

/// One way in which things may turn out: a policy, and the device that the system puts first.
struct Scenario<'a> {
    possible: &'a Possible,
    leader: Label,
    /// What the program then sees, with every driver loaded.
    expected: Vec<Label>,
}

pub struct Trial<'a> {
    drivers: &'a [Icd],
    cases: Vec<Scenario<'a>>,
    budget: &'a Budget,
    /// What it costs to decide every case once.
    steps: usize,
}

impl<'a> Trial<'a> {
    pub fn new(
        drivers: &'a [Icd],
        possible: &'a [Possible],
        budget: &'a Budget,
    ) -> Result<Self, NoSkip> {
        let leaders = leaders(drivers);
        let mut system = SystemList::new(drivers, &vec![false; drivers.len()]);
        let steps = steps_to_decide(possible, system.devices.len()).saturating_mul(leaders.len());
        budget.spend(steps)?;
        let mut cases = Vec::new();
        for leader in leaders {
            for possible in possible {
                cases.push(Scenario {
                    possible,
                    leader,
                    expected: system.visible(possible, leader),
                });
            }
        }
        Ok(Self {
            drivers,
            cases,
            budget,
            steps,
        })
    }

    pub fn may_leave_no_device(&self) -> bool {
        self.cases.is_empty() || self.cases.iter().any(|case| case.expected.is_empty())
    }

    /// Says which of a driver's devices the program may see.
    pub fn why_visible(&self, driver: usize) -> Option<String> {
        let mut doubtful = None;
        for case in &self.cases {
            let Some(label) = case.expected.iter().find(|label| label.driver == driver) else {
                continue;
            };
            let name = self.drivers[driver].devices()[label.nth].name();
            let Some(origin) = &case.possible.assumes else {
                return Some(format!("the program sees {name}"));
            };
            doubtful.get_or_insert_with(|| {
                format!("a section that cannot be judged yet ({origin}) could show {name}")
            });
        }
        doubtful
    }

    /// A hidden device still counts for positions, DRI_PRIME and a scheduler's indices.
    pub fn is_the_same_without(&self, skipped: &[bool]) -> Result<bool, NoSkip> {
        self.budget.spend(self.steps)?;
        let mut system = SystemList::new(self.drivers, skipped);
        let is_same = |case: &Scenario| system.visible(case.possible, case.leader) == case.expected;
        Ok(self.cases.iter().all(is_same))
    }
}

/// What it costs to decide once under each policy.
fn steps_to_decide(possible: &[Possible], devices: usize) -> usize {
    const RULES_IN_A_STEP: usize = 8;
    let for_one_device =
        |possible: &Possible| 1 + possible.policy.rules().count() / RULES_IN_A_STEP;
    possible
        .iter()
        .map(for_one_device)
        .sum::<usize>()
        .saturating_mul(devices)
}

/// The devices that the system might put first: each driver's first of each type.
fn leaders(drivers: &[Icd]) -> Vec<Label> {
    let mut leaders = Vec::new();
    for (driver, devices) in drivers.iter().map(Icd::devices).enumerate() {
        let mut types = Vec::new();
        for (nth, device) in devices.iter().enumerate() {
            if !types.contains(&device.identity.device_type) {
                types.push(device.identity.device_type);
                leaders.push(Label { driver, nth });
            }
        }
    }
    leaders
}

/// The list that the loader would hand to the layer.
struct SystemList {
    labels: Vec<Label>,
    devices: Vec<DeviceInfo>,
}

impl SystemList {
    fn new(drivers: &[Icd], skipped: &[bool]) -> Self {
        let mut labels = Vec::new();
        for (driver, devices) in drivers.iter().map(Icd::devices).enumerate() {
            if !skipped[driver] {
                labels.extend((0..devices.len()).map(|nth| Label { driver, nth }));
            }
        }
        let device = |label: &Label| drivers[label.driver].devices()[label.nth].clone();
        Self {
            devices: labels.iter().map(device).collect(),
            labels,
        }
    }

    /// What a program sees if the system puts `leader` first. The list is left as it was.
    fn visible(&mut self, possible: &Possible, leader: Label) -> Vec<Label> {
        if self.labels.is_empty() {
            return Vec::new();
        }
        let place = self
            .labels
            .iter()
            .position(|label| *label == leader)
            .unwrap_or(0);
        self.labels[..=place].rotate_right(1);
        self.devices[..=place].rotate_right(1);
        let decision = decide(&possible.policy, &self.devices);
        let visible = decision
            .visible
            .iter()
            .map(|index| self.labels[*index])
            .collect();
        self.labels[..=place].rotate_left(1);
        self.devices[..=place].rotate_left(1);
        visible
    }
}

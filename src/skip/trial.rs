//! Tries out whether a program would see the same devices without some drivers.

use super::inventory::Driver;
use super::possible::Possible;
use crate::decide::decide;
use crate::device::{Device, Record};

/// Names a device in a way that holds whichever drivers are loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Label {
    driver: usize,
    nth: usize,
}

/// One way in which things may turn out: a policy, and the device that the system puts first.
struct Case<'a> {
    possible: &'a Possible,
    leader: Label,
    /// What the program then sees, with every driver loaded.
    expected: Vec<Label>,
}

pub struct Trial<'a> {
    drivers: &'a [Driver],
    cases: Vec<Case<'a>>,
}

impl<'a> Trial<'a> {
    pub fn new(drivers: &'a [Driver], possible: &'a [Possible]) -> Self {
        let none_skipped = vec![false; drivers.len()];
        let mut cases = Vec::new();
        for leader in leaders(drivers) {
            let system = SystemList::new(drivers, &none_skipped, leader);
            for possible in possible {
                cases.push(Case {
                    possible,
                    leader,
                    expected: system.visible(possible),
                });
            }
        }
        Self { drivers, cases }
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
    pub fn is_the_same_without(&self, skipped: &[bool]) -> bool {
        for of_one_leader in self.cases.chunk_by(|a, b| a.leader == b.leader) {
            let system = SystemList::new(self.drivers, skipped, of_one_leader[0].leader);
            if of_one_leader
                .iter()
                .any(|case| system.visible(case.possible) != case.expected)
            {
                return false;
            }
        }
        true
    }
}

/// The devices that the system might put first: each driver's first of each type.
fn leaders(drivers: &[Driver]) -> Vec<Label> {
    let mut leaders = Vec::new();
    for (driver, devices) in drivers.iter().map(Driver::devices).enumerate() {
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
    devices: Vec<Record>,
}

impl SystemList {
    fn new(drivers: &[Driver], skipped: &[bool], leader: Label) -> Self {
        let mut labels = Vec::new();
        for (driver, devices) in drivers.iter().map(Driver::devices).enumerate() {
            if !skipped[driver] {
                labels.extend((0..devices.len()).map(|nth| Label { driver, nth }));
            }
        }
        if let Some(place) = labels.iter().position(|label| *label == leader) {
            labels[..=place].rotate_right(1);
        }
        let device = |label: &Label| drivers[label.driver].devices()[label.nth].clone();
        Self {
            devices: labels.iter().map(device).collect(),
            labels,
        }
    }

    fn visible(&self, possible: &Possible) -> Vec<Label> {
        let decision = decide(&possible.policy, &self.devices);
        decision
            .visible
            .iter()
            .map(|index| self.labels[*index])
            .collect()
    }
}

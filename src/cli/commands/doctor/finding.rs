//! One thing that the doctor found, and what to do about it.

use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::text::joined;

pub struct Finding {
    /// Otherwise it is a note, on something that may well be meant.
    pub is_problem: bool,
    pub problem: String,
    pub fix: String,
}

impl Finding {
    /// Makes it a fault or a note.
    pub fn problem_if(self, is_problem: bool) -> Self {
        Self { is_problem, ..self }
    }
}

pub fn finding(problem: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding {
        is_problem: true,
        problem: problem.into(),
        fix: fix.into(),
    }
}

pub fn note(problem: impl Into<String>, fix: impl Into<String>) -> Finding {
    finding(problem, fix).problem_if(false)
}

pub fn names<'a>(devices: impl IntoIterator<Item = &'a DeviceInfo>) -> String {
    let names = joined(devices.into_iter().map(DeviceInfo::name), "; ");
    if names.is_empty() {
        "no device".to_owned()
    } else {
        names
    }
}

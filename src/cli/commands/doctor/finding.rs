//! One thing that the doctor found, and what to do about it.

use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::text::joined;

pub struct Finding {
    /// Otherwise it is a note, on something that may well be meant.
    pub is_fault: bool,
    pub problem: String,
    pub fix: String,
}

impl Finding {
    /// Makes it a fault or a note.
    pub fn fault_if(self, is_fault: bool) -> Self {
        Self { is_fault, ..self }
    }
}

pub fn finding(problem: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding {
        is_fault: true,
        problem: problem.into(),
        fix: fix.into(),
    }
}

pub fn note(problem: impl Into<String>, fix: impl Into<String>) -> Finding {
    finding(problem, fix).fault_if(false)
}

pub fn names<'a>(devices: impl IntoIterator<Item = &'a DeviceInfo>) -> String {
    let names = joined(devices.into_iter().map(DeviceInfo::name), "; ");
    if names.is_empty() {
        "no device".to_owned()
    } else {
        names
    }
}

//! Bounds that a record of the layer's stays within.
//!
//! `ps` compares devices in pairs, and repeats a name or a rule in many rows. Without these, a forged
//! record could keep it busy for minutes.

use super::{DeviceRecord, InstanceRecord, Record, RuleRecord};

pub(super) const MAX_INSTANCES: usize = 8;
pub(super) const MAX_GPUS: usize = 256;
const MAX_REMARKS: usize = 64;
/// The layer shortens each name and rule to less than this, however wide its characters are.
const MAX_TEXT_BYTES: usize = 4096;

fn is_short(text: &str) -> bool {
    text.len() <= MAX_TEXT_BYTES
}

impl RuleRecord {
    fn is_plausible(&self) -> bool {
        is_short(&self.origin) && is_short(&self.text)
    }
}

impl DeviceRecord {
    fn is_plausible(&self) -> bool {
        is_short(&self.name) && is_short(&self.device_type) && self.rule.is_plausible()
    }
}

impl InstanceRecord {
    fn is_plausible(&self) -> bool {
        self.gpus.len() <= MAX_GPUS
            && self.remarks.len() <= MAX_REMARKS
            && self.engine.as_deref().is_none_or(is_short)
            && self.gpus.iter().all(DeviceRecord::is_plausible)
    }
}

impl Record {
    pub(super) fn is_plausible(&self) -> bool {
        self.instances.len() <= MAX_INSTANCES
            && self.instances.iter().all(InstanceRecord::is_plausible)
    }
}

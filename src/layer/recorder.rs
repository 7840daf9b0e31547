//! Keeps the process's record up to date, for `vkpick ps`.
//!
//! It notes what the layer has found out anyway. The one thing that a driver is asked for its sake is
//! the address of a device that the program uses.

use parking_lot::Mutex;

use super::neighbours::Neighbour;
use super::skip::loss;
use crate::core::decide::{Decision, is_excepted};
use crate::core::policy::{Fact, Facts, Key, Policy, PolicyError};
use crate::core::record::{self, DeviceRecord, InstanceRecord, Record, RuleRecord, format};
use crate::core::text::shortened;
use crate::system::log::Log;
use crate::system::platform::{self, SharedMemory};
use crate::system::probe::Probed;

const MAX_REMARKS: usize = 8;
const MAX_NAME: usize = 256;

static RECORD: Mutex<Option<(SharedMemory, Record)>> = Mutex::new(None);

/// One instance's way into the record.
pub struct Recorder {
    /// What was known when the instance was made.
    first: InstanceRecord,
}

/// Makes the record, unless this process has one. Says whether it has one now.
///
/// After a failure the next instance tries again, since it may have descriptors to spare, or another policy.
fn open(policy: &Policy, log: &Log) -> bool {
    let mut record = RECORD.lock();
    if let Some((memory, _)) = &*record
        && !memory.is_inherited()
    {
        return true;
    }
    let is_demanded = policy.is_written(Key::Record);
    match SharedMemory::new(format::NAME, format::CAPACITY, is_demanded) {
        Ok(memory) => {
            *record = Some((memory, Record::default()));
            true
        }
        Err(error) => {
            drop(record);
            log.debug(format_args!("keeping no record for `vkpick ps`: {error}"));
            false
        }
    }
}

impl Recorder {
    /// `None` if no record is kept.
    pub fn start(
        policy: &Policy,
        facts: &Facts,
        errors: &[PolicyError],
        log: &Log,
    ) -> Option<Self> {
        if !policy.record || platform::is_privileged() || !open(policy, log) {
            return None;
        }
        let name_in = |fact: Fact| Some(shortened(facts.get(fact)?.first()?, MAX_NAME));
        let mut remarks: Vec<String> = errors
            .iter()
            .take(MAX_REMARKS)
            .map(ToString::to_string)
            .collect();
        remarks.extend(
            policy
                .refusals
                .iter()
                .take(MAX_REMARKS)
                .map(ToString::to_string),
        );
        if let Some(names) = loss::skipped_drivers() {
            remarks.push(format!("skipped the drivers {names}"));
        }
        let first = InstanceRecord {
            name: name_in(Fact::Name),
            engine: name_in(Fact::Engine),
            is_windowed: facts.is(Fact::Windowed) == Some(true),
            passthrough: policy
                .passthrough
                .then(|| RuleRecord::from(&*policy.statement(Key::Passthrough))),
            remarks,
            gpus: Vec::new(),
        };
        let recorder = Self { first };
        recorder.change(|instance| {
            // A list stays with the rules that made it, until this instance gives a new one.
            if instance.gpus.is_empty() {
                instance.clone_from(&recorder.first);
            }
        });
        Some(recorder)
    }

    fn change(&self, edit: impl FnOnce(&mut InstanceRecord)) {
        if let Some((memory, contents)) = &mut *RECORD.lock() {
            edit(contents.entry(&self.first));
            memory.write(&format::encode(contents));
        }
    }

    /// `listed` describes the devices, in the order of the decision.
    pub fn note_list(
        &self,
        policy: &Policy,
        devices: &[Probed],
        decision: &Decision,
        listed: Vec<DeviceRecord>,
        mesa: Neighbour,
    ) {
        let mut remarks = self.first.remarks.clone();
        if mesa == Neighbour::Above && decision.visible.len() > 1 {
            remarks.push(record::BELOW_MESA.to_owned());
        }
        remarks.extend(
            decision
                .notes
                .iter()
                .take(MAX_REMARKS)
                .map(ToString::to_string),
        );
        remarks.extend(decision.override_outcome.iter().map(ToString::to_string));
        if policy.exception.is_some() && is_excepted(policy, devices) {
            remarks.push(
                "as a desktop program, it ignores the saved choice of a discrete card".to_owned(),
            );
        }
        self.change(|instance| {
            instance.set_gpus(listed);
            instance.remarks = remarks;
        });
    }

    /// Under passthrough, the device has no rule but that.
    pub fn note_use(&self, mut gpu: DeviceRecord) {
        if let Some(passthrough) = &self.first.passthrough {
            gpu.rule = passthrough.clone();
        }
        self.change(|instance| instance.put_gpu(gpu));
    }
}

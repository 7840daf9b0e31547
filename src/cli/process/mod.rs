//! A running program, with the record that the layer keeps in it.

mod absence;
mod naming;

use std::time::Duration;

use anyhow::{Context as _, Result};
use vkpick::core::policy::Fact;
use vkpick::core::record::format::{self, RecordError};
use vkpick::core::record::{DeviceRecord, InstanceRecord, Record};
use vkpick::core::text::file_name;
use vkpick::system::platform::{RecordFile, Running, tooling};

use crate::context::Context;

pub struct Process {
    pub running: Running,
    /// The error is the likeliest reason why it has none.
    pub record: Result<Record, String>,
    pub context: Context,
}

/// A write takes microseconds, so a record that stays damaged over a few tries is so for good.
fn read_record(path: &std::path::Path) -> Result<Record, RecordError> {
    let read = || format::decode(&tooling::read_record(path, format::CAPACITY).unwrap_or_default());
    for _ in 0..3 {
        match read() {
            Err(RecordError::Damaged) => std::thread::sleep(Duration::from_micros(300)),
            outcome => return outcome,
        }
    }
    read()
}

impl Process {
    fn new(running: Running, context: &Context) -> Self {
        let context = context.for_process(&running);
        let record = match &running.record {
            RecordFile::At(path) => read_record(path).map_err(|error| error.to_string()),
            _ => Err(absence::cause(&running, &context)),
        };
        Self {
            running,
            record,
            context,
        }
    }

    /// Its context, with the facts that only its record can tell.
    pub fn full_context(&self) -> Context {
        let mut facts = self.context.facts.clone();
        if let Some(instance) = self.main_instance() {
            facts = facts
                .with(Fact::Name, &instance.name)
                .with(Fact::Engine, &instance.engine)
                .with(Fact::Windowed, [instance.is_windowed]);
        }
        self.context.with_facts(facts)
    }

    /// Those that have Vulkan loaded, or a GPU open.
    pub fn all(context: &Context) -> Result<Vec<Self>> {
        let programs =
            tooling::running_programs(format::NAME).context("cannot list the processes")?;
        Ok(programs
            .into_iter()
            .map(|running| Self::new(running, context))
            .collect())
    }

    pub fn with_id(context: &Context, pid: u32) -> Result<Self> {
        let running = tooling::running_program(pid, format::NAME)
            .with_context(|| format!("cannot look at process {pid}"))?;
        Ok(Self::new(running, context))
    }

    pub fn short_name(&self) -> &str {
        file_name(self.exe())
    }

    pub fn instances(&self) -> &[InstanceRecord] {
        self.record
            .as_ref()
            .map_or(&[], |contents| &contents.instances)
    }

    /// The last that has used a GPU, or else the last of all.
    pub fn main_instance(&self) -> Option<&InstanceRecord> {
        let instances = self.instances();
        instances
            .iter()
            .rfind(|instance| instance.used().next().is_some())
            .or(instances.last())
    }

    /// Each GPU once, with the last instance that has used it.
    pub fn used(&self) -> Vec<(&InstanceRecord, &DeviceRecord)> {
        let mut used: Vec<(&InstanceRecord, &DeviceRecord)> = Vec::new();
        for instance in self.instances() {
            for gpu in instance.used() {
                used.retain(|(_, known)| !known.is_the_same_as(gpu));
                used.push((instance, gpu));
            }
        }
        used
    }
}

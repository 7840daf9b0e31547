//! Works out what a device reports of itself under the caps that apply to it.
//!
//! The policy's own caps and those of the matching quirks all apply, so the lowest value wins. For the
//! type, the last quirk does. Say that the policy has `max_memory = "6GiB"`, and a quirk for an 8 GiB
//! card has `"50%"`. That card reports 4 GiB, and a 24 GiB card beside it reports 6.

use std::fmt;
use std::sync::Arc;

use super::heaps::{self, Layout};
use crate::core::device::names::DeviceType;
use crate::core::device::{Device, Heap};
use crate::core::policy::keys::caps::{Amount, Cap};
use crate::core::policy::{Policy, Statement};
use crate::core::registry::Api;
use crate::core::text::{in_binary_units, joined};

/// The caps on one device.
#[derive(Clone, Debug, Default)]
pub struct DeviceCaps {
    /// Only if it is lower than the device's version.
    api: Option<Cap<[u32; 3]>>,
    /// Which is the lowest depends on the heaps.
    memory: Vec<Cap<Amount>>,
    layout: Layout,
    allocation: Option<Cap<u64>>,
    device_type: Option<Cap<DeviceType>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Quantity {
    Text(String),
    Bytes(u64),
}

/// A value that the program is told, in place of the real one.
pub struct Change {
    pub what: &'static str,
    pub real: Quantity,
    pub reported: Quantity,
    pub rule: Arc<Statement>,
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => f.write_str(&in_binary_units(*bytes)),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "reports its {} as {} in place of {}, by {}",
            self.what, self.reported, self.real, self.rule
        )
    }
}

fn lower<T: Clone + Ord>(known: Option<Cap<T>>, further: &Option<Cap<T>>) -> Option<Cap<T>> {
    known
        .into_iter()
        .chain(further.clone())
        .min_by_key(|cap| cap.value.clone())
}

impl DeviceCaps {
    pub fn new<D: Device>(policy: &Policy, device: &D) -> Self {
        let mut all = vec![policy.caps()];
        for quirk in &policy.quirk {
            if !quirk.caps.is_empty() && quirk.device.matches(device, std::slice::from_ref(device))
            {
                all.push(quirk.caps.clone());
            }
        }
        let mut caps = Self::default();
        for further in all {
            caps.api = lower(caps.api, &further.api);
            caps.allocation = lower(caps.allocation, &further.allocation);
            caps.memory.extend(further.memory);
            caps.device_type = further.device_type.or(caps.device_type);
        }
        caps.api.take_if(|cap| cap.value >= device.api_numbers());
        if !caps.memory.is_empty()
            && (device.identity().device_type == DeviceType::Integrated || device.is_software())
        {
            caps.layout = Layout::Shared;
        }
        caps
    }

    /// The version that the device seems to have, without its patch number.
    pub fn api(&self, real: Api) -> Api {
        match &self.api {
            Some(Cap {
                value: [major, minor, _],
                ..
            }) => real.min(Api(*major, *minor)),
            None => real,
        }
    }

    pub fn api_rule(&self) -> Option<&Arc<Statement>> {
        Some(&self.api.as_ref()?.statement)
    }

    /// The patch number stays, unless the cap has a lower one.
    pub fn version(&self, real: [u32; 3]) -> [u32; 3] {
        match &self.api {
            Some(Cap {
                value: [major, minor, patch],
                ..
            }) => real.min([*major, *minor, real[2].min(*patch)]),
            None => real,
        }
    }

    /// For the largest allocation, and for each limit that may not exceed that.
    pub fn size_limit(&self, real: u64) -> u64 {
        self.allocation
            .as_ref()
            .map_or(real, |cap| real.min(cap.value))
    }

    /// `None` if it stays.
    pub fn device_type(&self) -> Option<DeviceType> {
        Some(self.device_type.as_ref()?.value)
    }

    pub fn has_memory_cap(&self) -> bool {
        !self.memory.is_empty()
    }

    fn lowest_memory_cap(&self, heaps: &[Heap]) -> Option<(u64, &Arc<Statement>)> {
        let total = self.layout.total(heaps);
        let in_bytes = self
            .memory
            .iter()
            .map(|cap| (cap.value.of(total), &cap.statement));
        in_bytes.min_by_key(|(bytes, _)| *bytes)
    }

    pub fn heaps(&self, real: &[Heap]) -> Vec<Heap> {
        match self.lowest_memory_cap(real) {
            Some((cap, _)) => heaps::shrink(real, self.layout, cap),
            None => real.to_vec(),
        }
    }

    /// Those that really change something.
    pub fn changes(&self, device: &impl Device) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut add = |what, [real, reported]: [Quantity; 2], rule: &Arc<Statement>| {
            if real != reported {
                changes.push(Change {
                    what,
                    real,
                    reported,
                    rule: rule.clone(),
                });
            }
        };
        if let Some(cap) = &self.api {
            let real = device.api_numbers();
            let values =
                [real, self.version(real)].map(|version| Quantity::Text(joined(version, ".")));
            add("Vulkan version", values, &cap.statement);
        }
        if self.has_memory_cap() {
            let real = device.heaps();
            if let Some((_, rule)) = self.lowest_memory_cap(&real) {
                add(
                    "memory",
                    [&real, &self.heaps(&real)]
                        .map(|heaps| Quantity::Bytes(self.layout.total(heaps))),
                    rule,
                );
            }
        }
        if let Some(cap) = &self.allocation
            && let Some(real) = device.max_allocation()
        {
            add(
                "largest allocation",
                [real, self.size_limit(real)].map(Quantity::Bytes),
                &cap.statement,
            );
        }
        if let Some(cap) = &self.device_type {
            let values = [device.identity().device_type, cap.value]
                .map(|kind| Quantity::Text(kind.word().to_owned()));
            add("type", values, &cap.statement);
        }
        changes
    }
}

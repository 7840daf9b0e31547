//! The GPUs that a user names on the command line, as selectors that last.

mod near_miss;

use anyhow::{Result, anyhow, bail, ensure};
use vkpick::core::decide::{explain_positions, same_gpu};
use vkpick::core::device::names::driver;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::policy::{Selector, Value, syntax};
use vkpick::core::text::{joined, printable, quoted};
use vkpick::system::platform;

use crate::probe::ProbeError;
use crate::report::devices::DeviceDescription;
use crate::report::view::View;

/// One item of a list such as `nvidia,intel`.
pub struct GpuSelector {
    pub value: Value,
    pub selector: Selector,
    /// The device's name, if it was given by its position.
    pub name: Option<String>,
}

/// GPUs, the most wanted first. It holds no position.
pub struct GpuSelectors(pub Vec<GpuSelector>);

impl GpuSelector {
    fn parse(value: Value) -> Result<Self> {
        match Selector::parse(&value, platform::find_node) {
            Ok(selector) => Ok(Self {
                value,
                selector,
                name: None,
            }),
            Err(error) => bail!("{}", error.cause),
        }
    }

    fn at_position(view: &View, position: usize) -> Result<Self> {
        let positions = || {
            view.decision
                .verdicts
                .iter()
                .map(|verdict| verdict.position)
        };
        let Some(index) = positions().position(|place| place == Some(position)) else {
            let why = explain_positions(positions().flatten().count(), view.devices.len());
            bail!("no position {position}; {why}");
        };
        Self::for_device(view, index)
    }

    /// The most lasting selector that picks this GPU and no other.
    pub fn for_device(view: &View, index: usize) -> Result<Self> {
        let device = &view.devices[index];
        // A duplicate entry may match too, as long as dedupe will hide it.
        let is_same = |other: &usize| {
            *other == index || (view.policy.dedupe && same_gpu(device, &view.devices[*other]))
        };
        for text in identities(device) {
            let Some(gpu) = syntax::parse_variable(&text, false)
                .ok()
                .and_then(|value| Self::parse(value).ok())
            else {
                continue;
            };
            let matched = gpu.selector.select(&view.devices);
            if matched.contains(&index) && matched.iter().all(is_same) {
                return Ok(Self {
                    name: Some(device.name().to_owned()),
                    ..gpu
                });
            }
        }
        bail!(
            "nothing lasting tells {} from another device",
            device.name()
        )
    }
}

/// Ways to name a device, the most lasting first.
fn identities(device: &DeviceInfo) -> Vec<String> {
    let driver = device.driver_id().map(driver::word);
    let mut texts = DeviceDescription::from(device).selectors();
    if let (Some(driver), Some(address)) = (&driver, device.pci()) {
        texts.push(format!(
            "{{ pci = \"{address}\", driver = {} }}",
            quoted(driver)
        ));
    }
    texts
}

/// Splits at commas, unless they are part of a device's name.
fn items_of(text: &str, devices: &[DeviceInfo]) -> Result<Vec<Value>> {
    let is_in_a_name = |device: &DeviceInfo| {
        device
            .name()
            .to_lowercase()
            .contains(&text.trim().to_lowercase())
    };
    let is_list = text.trim().is_empty() || !devices.iter().any(is_in_a_name);
    let value =
        syntax::parse_variable(text, is_list).map_err(|error| anyhow!("{}", error.cause))?;
    Ok(value.items().to_vec())
}

/// For the value of a flag. Any other error in it is the policy's to report.
pub fn refuse_near_misses(text: &str, devices: &[DeviceInfo]) -> Result<()> {
    let items = items_of(text, devices).unwrap_or_default().into_iter();
    for gpu in items.flat_map(GpuSelector::parse) {
        near_miss::refuse(&gpu, devices)?;
    }
    Ok(())
}

impl GpuSelectors {
    /// Positions are those of `view`. Without one, only they cannot be read.
    pub fn read(text: &str, view: Result<&View, &ProbeError>) -> Result<Self> {
        let devices = view.map_or(&[][..], |view| &view.devices);
        let mut selectors: Vec<GpuSelector> = Vec::new();
        for value in items_of(text, devices)? {
            let mut gpu = GpuSelector::parse(value)?;
            if let Selector::Position(position) = gpu.selector {
                gpu = GpuSelector::at_position(view.map_err(ProbeError::clone)?, position)?;
            }
            near_miss::refuse(&gpu, devices)?;
            if !selectors.iter().any(|known| known.value == gpu.value) {
                selectors.push(gpu);
            }
        }
        ensure!(
            !selectors.is_empty(),
            "no GPU was named; `vkpick list` shows them"
        );
        Ok(Self(selectors))
    }

    /// Those of a saved choice, without any that has an error. A word that `read` would refuse is given as a name.
    pub fn saved(values: &[Value], devices: &[DeviceInfo]) -> Self {
        let mut selectors = Vec::new();
        for mut gpu in values.iter().cloned().flat_map(GpuSelector::parse) {
            if near_miss::refuse(&gpu, devices).is_err()
                && let Ok(word) = gpu.value.text()
            {
                gpu.value = Value::from_text(&format!("name={word}"), 0);
            }
            selectors.push(gpu);
        }
        Self(selectors)
    }

    /// Whether they name the same GPUs as those of a saved choice, in whatever words.
    pub fn is_the_same_as(&self, saved: &[Value], devices: &[DeviceInfo]) -> bool {
        let meaning = |gpu: &GpuSelector| match gpu.selector.select(devices) {
            absent if absent.is_empty() => Err(gpu.value.to_string().to_lowercase()),
            present => Ok(present),
        };
        let others = Self::saved(saved, devices);
        self.0.iter().map(meaning).eq(others.0.iter().map(meaning))
    }

    /// The indices of the devices that any item matches.
    pub fn select(&self, devices: &[DeviceInfo]) -> Vec<usize> {
        let selectors = self.0.iter().map(|gpu| gpu.selector.clone());
        Selector::Any(selectors.collect()).select(devices)
    }

    /// As it would be typed: between commas where that reads back the same, and otherwise as TOML.
    pub fn to_text(&self) -> String {
        let texts: Vec<&str> = self.0.iter().flat_map(|gpu| gpu.value.text()).collect();
        let is_plain = |text: &&str| {
            !text.starts_with('-')
                && !text.contains(|c: char| c.is_control() || ",()[]{}<>\"'\\".contains(c))
        };
        if texts.len() == self.0.len() && texts.iter().all(is_plain) {
            return texts.join(",");
        }
        format!("[{}]", joined(self.0.iter().map(|gpu| &gpu.value), ", "))
    }

    /// The same, without a backslash, which systemd and Docker would read differently.
    pub fn to_variable(&self, view: &View) -> Result<String> {
        let text = self.to_text();
        if !printable(&text).contains('\\') {
            return Ok(text);
        }
        let mut by_identity = Vec::new();
        for index in self
            .0
            .iter()
            .flat_map(|gpu| gpu.selector.select(&view.devices))
        {
            by_identity.push(GpuSelector::for_device(view, index)?);
        }
        Ok(Self(by_identity).to_text())
    }
}

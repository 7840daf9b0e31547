//! The values of the keys that show a device as smaller, older or of another type.

use std::sync::Arc;

use crate::core::device::names::{DeviceType, TYPES};
use crate::core::policy::syntax::error::ValueError;
use crate::core::policy::syntax::range::bytes_in;
use crate::core::policy::syntax::statement::Statement;
use crate::core::policy::syntax::value::{Value, words};
use crate::core::text::look_up;

/// The least `maxMemoryAllocationSize` that Vulkan allows.
const LEAST_ALLOCATION: u64 = 1 << 30;

/// A value, and the rule that states it.
#[derive(Clone, Debug)]
pub struct Cap<T> {
    pub value: T,
    pub statement: Arc<Statement>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Amount {
    Bytes(u64),
    /// Of what the device has.
    Percent(f64),
}

impl Amount {
    pub fn of(self, total: u64) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Percent(percent) => (total as f64 * percent / 100.0) as u64,
        }
    }
}

/// What one source of caps has: the top level, or a quirk.
#[derive(Clone, Debug, Default)]
pub struct Caps {
    /// Major, minor and patch.
    pub api: Option<Cap<[u32; 3]>>,
    pub memory: Option<Cap<Amount>>,
    pub allocation: Option<Cap<u64>>,
    pub device_type: Option<Cap<DeviceType>>,
}

impl Caps {
    pub fn is_empty(&self) -> bool {
        self.api.is_none()
            && self.memory.is_none()
            && self.allocation.is_none()
            && self.device_type.is_none()
    }
}

/// Without a patch number, it allows any.
pub fn version(value: &Value) -> Result<[u32; 3], ValueError> {
    const ANY_PATCH: u32 = 0xfff;
    let version = value.parsed("a Vulkan version like \"1.3\", or \"off\"", |text| {
        let numbers: Vec<u32> = text
            .split('.')
            .map(|number| number.parse().ok())
            .collect::<Option<_>>()?;
        match numbers[..] {
            [major, minor] => Some([major, minor, ANY_PATCH]),
            [major, minor, patch] => Some([major, minor, patch]),
            _ => None,
        }
    })?;
    if version[0] == 0 {
        return Err(value.error(format!(
            "there is no Vulkan version {value}; the first is 1.0"
        )));
    }
    Ok(version)
}

pub fn amount(value: &Value) -> Result<Amount, ValueError> {
    let amount = value.parsed(
        "a size like \"4GiB\", a share like \"80%\", or \"off\"",
        |text| match text.strip_suffix('%') {
            Some(number) => number
                .trim()
                .parse()
                .ok()
                .filter(|percent: &f64| percent.is_finite())
                .map(Amount::Percent),
            None if text == "0" => Some(Amount::Bytes(0)),
            None => bytes_in(text).map(Amount::Bytes),
        },
    )?;
    match amount {
        Amount::Percent(percent) if percent > 100.0 => Err(value.error(format!(
            "{value} is over 100%, and a cap never raises a figure"
        ))),
        Amount::Bytes(0) | Amount::Percent(..=0.0) => Err(value.error(format!(
            "{value} would leave no memory; \"off\" lifts the cap"
        ))),
        _ => Ok(amount),
    }
}

pub fn allocation(value: &Value) -> Result<u64, ValueError> {
    let bytes = value.parsed("a size like \"2GiB\", or \"off\"", bytes_in)?;
    if bytes < LEAST_ALLOCATION {
        return Err(value.error(format!("{value} is under Vulkan's minimum of 1 GiB")));
    }
    Ok(bytes)
}

pub fn device_type(value: &Value) -> Result<DeviceType, ValueError> {
    value.word(
        "type",
        || [words(TYPES), vec!["off"]].concat(),
        |text| look_up(TYPES, text),
    )
}

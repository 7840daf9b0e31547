//! Driver versions, which each vendor packs in its own way.

use std::fmt;

use super::names::{driver, vendor};
use super::{Driver, Identity};
use crate::text::joined;

/// A driver's version as its vendor prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DriverVersion {
    pub numbers: Vec<u32>,
    /// NVIDIA writes 535.183.01.
    padded: bool,
}

pub(super) fn unpack(version: u32) -> [u32; 3] {
    [version >> 22, version >> 12 & 0x3ff, version & 0xfff]
}

fn leading_numbers(text: &str) -> Vec<u32> {
    let end = text
        .find(|c: char| c != '.' && !c.is_ascii_digit())
        .unwrap_or(text.len());
    text[..end]
        .split('.')
        .map_while(|number| number.parse().ok())
        .collect()
}

fn unpack_nvidia(packed: u32, info: &str) -> Vec<u32> {
    let mut numbers = vec![packed >> 22, packed >> 14 & 0xff, packed >> 6 & 0xff];
    // 470.256 overflows the 8-bit minor into the major; only the text has it right.
    if let [major, minor @ (256..), ..] = leading_numbers(info)[..] {
        numbers[..2].copy_from_slice(&[major, minor]);
    }
    numbers.pop_if(|patch| *patch == 0);
    numbers
}

impl DriverVersion {
    pub(super) fn new(identity: &Identity, driver: Option<&Driver>) -> Self {
        let packed = identity.driver_version;
        let info = driver.map_or("", |driver| &driver.info);
        let guess = (identity.vendor_id == vendor::NVIDIA).then_some(driver::NVIDIA);
        let id = driver.map(|driver| driver.id).or(guess);
        let numbers = match (id, info.strip_prefix("Mesa ")) {
            (Some(driver::NVIDIA), _) => unpack_nvidia(packed, info),
            (Some(driver::INTEL_WINDOWS), _) => vec![packed >> 14, packed & 0x3fff],
            (Some(driver::MOLTENVK), _) if packed < 1 << 22 => {
                vec![packed / 10_000, packed / 100 % 100, packed % 100]
            }
            // Older lavapipe reports version 1 whatever its release.
            (_, Some(release)) if packed == 1 => leading_numbers(release),
            _ => unpack(packed).into(),
        };
        Self {
            numbers,
            padded: id == Some(driver::NVIDIA),
        }
    }
}

impl fmt::Display for DriverVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = if self.padded { 2 } else { 1 };
        f.write_str(&joined(
            self.numbers
                .iter()
                .map(|number| format!("{number:0width$}")),
            ".",
        ))
    }
}

//! Driver versions, which each vendor packs in its own way.

use std::fmt;

use super::names::{driver, vendor};
use super::{Driver, Identity};
use crate::core::text::joined;

/// A driver's version as its vendor prints it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DriverVersion {
    pub numbers: Vec<u32>,
    /// NVIDIA writes 535.183.01.
    padded: bool,
}

/// Major, minor and patch, as Vulkan packs them.
pub(super) fn unpack(version: u32) -> [u32; 3] {
    [version >> 22, (version >> 12) & 0x3ff, version & 0xfff]
}

/// 23, 1 and 4 for `23.1.4-devel`.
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
    let mut numbers = vec![packed >> 22, (packed >> 14) & 0xff, (packed >> 6) & 0xff];
    // 470.256 overflows the 8-bit minor into the major; only the text has it right.
    if let [major, minor @ (256..), ..] = leading_numbers(info)[..] {
        numbers[0] = major;
        numbers[1] = minor;
    }
    numbers.pop_if(|patch| *patch == 0);
    numbers
}

/// `info` is the driver's own description of itself.
fn unpack_for(driver_id: Option<u32>, packed: u32, info: &str) -> Vec<u32> {
    if driver_id == Some(driver::NVIDIA) {
        return unpack_nvidia(packed, info);
    }
    if driver_id == Some(driver::INTEL_WINDOWS) {
        return vec![packed >> 14, packed & 0x3fff];
    }
    // A number too small to be packed is in decimal: 10208 is 1.2.8.
    if driver_id == Some(driver::MOLTENVK) && packed < (1 << 22) {
        return vec![packed / 10_000, packed / 100 % 100, packed % 100];
    }
    match info.strip_prefix("Mesa ") {
        // Older lavapipe reports version 1 whatever its release.
        Some(release) if packed == 1 => leading_numbers(release),
        _ => unpack(packed).into(),
    }
}

impl DriverVersion {
    pub(super) fn new(identity: &Identity, driver: Option<&Driver>) -> Self {
        let (driver_id, info) = match driver {
            Some(driver) => (Some(driver.id), driver.info.as_str()),
            None if identity.vendor_id == vendor::NVIDIA => (Some(driver::NVIDIA), ""),
            None => (None, ""),
        };
        Self {
            numbers: unpack_for(driver_id, identity.driver_version, info),
            padded: driver_id == Some(driver::NVIDIA),
        }
    }
}

impl fmt::Display for DriverVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = if self.padded { 2 } else { 1 };
        let numbers = self
            .numbers
            .iter()
            .map(|number| format!("{number:0width$}"));
        f.write_str(&joined(numbers, "."))
    }
}

//! Identifiers of devices, read as the common tools print them.

use std::fmt;

use crate::core::text::strip_prefix_in_any_case;

/// Hexadecimal, with or without `0x`.
pub fn parse_hex(text: &str) -> Option<u32> {
    let digits = strip_prefix_in_any_case(text, "0x").unwrap_or(text);
    // Rust would take a sign.
    if digits.starts_with('+') {
        return None;
    }
    u32::from_str_radix(digits, 16).ok()
}

/// As C writes it: decimal, hexadecimal after `0x`, or octal after `0`.
pub fn parse_c_integer(text: &str) -> Option<u32> {
    let text = text.trim();
    if text.starts_with("0x") || text.starts_with("0X") {
        return parse_hex(text);
    }
    let radix = if text.starts_with('0') { 8 } else { 10 };
    u32::from_str_radix(text, radix).ok()
}

/// `10de:2684`, or `[10de:2684]` as lspci prints it.
pub fn parse_vendor_and_device(text: &str) -> Option<(u32, u32)> {
    let (vendor, device) = text.trim_matches(['[', ']']).split_once(':')?;
    Some((parse_hex(vendor.trim())?, parse_hex(device.trim())?))
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Pci {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

impl Pci {
    /// The forms of lspci (a whole line too), nvidia-smi and udev.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.split_whitespace().next()?;
        let (address, function) = match strip_prefix_in_any_case(text, "pci-") {
            Some(tag) => tag.rsplit_once(['_', '.'])?,
            None => text.rsplit_once('.')?,
        };
        let numbers: Option<Vec<u32>> = address.split([':', '_']).map(parse_hex).collect();
        let (domain, bus, device) = match numbers?[..] {
            [bus, device] => (0, bus, device),
            [domain, bus, device] => (domain, bus, device),
            _ => return None,
        };
        let function = parse_hex(function)?;
        if bus > 0xff || device > 0x1f || function > 7 {
            return None;
        }
        Some(Self {
            domain,
            bus,
            device,
            function,
        })
    }
}

impl fmt::Display for Pci {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:04x}:{:02x}:{:02x}.{:x}",
            self.domain, self.bus, self.device, self.function
        )
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub struct Uuid(pub [u8; 16]);

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, byte) in self.0.iter().enumerate() {
            if matches!(index, 4 | 6 | 8 | 10) {
                f.write_str("-")?;
            }
            write!(f, "{byte:02x}")?;
        }
        Ok(())
    }
}

const UUID_DIGITS: u32 = 32;

/// The leading hex digits of a UUID.
#[derive(Clone, Copy, Debug)]
pub struct UuidPrefix {
    value: u128,
    digits: u32,
}

impl UuidPrefix {
    /// All 32 digits, or NVIDIA's `GPU-` or `MIG-` and at least one.
    pub fn parse(text: &str) -> Option<Self> {
        let after_tag = strip_prefix_in_any_case(text, "GPU-")
            .or_else(|| strip_prefix_in_any_case(text, "MIG-"));
        let mut value = 0;
        let mut digits = 0;
        for character in after_tag.unwrap_or(text).chars() {
            if character != '-' {
                value = (value << 4) | u128::from(character.to_digit(16)?);
                digits += 1;
            }
        }
        let fewest = if after_tag.is_some() { 1 } else { UUID_DIGITS };
        if digits < fewest || digits > UUID_DIGITS {
            return None;
        }
        Some(Self { value, digits })
    }

    pub fn matches(self, uuid: Uuid) -> bool {
        let bits_after_prefix = 4 * (UUID_DIGITS - self.digits);
        u128::from_be_bytes(uuid.0) >> bits_after_prefix == self.value
    }

    /// Whether it fits more than one of these UUIDs.
    pub fn is_ambiguous(self, uuids: impl Iterator<Item = Uuid>) -> bool {
        let mut fitting = uuids.filter(|uuid| self.matches(*uuid));
        let Some(first) = fitting.next() else {
            return false;
        };
        fitting.any(|other| other != first)
    }
}

/// The device number of a DRM node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Node {
    pub major: i64,
    pub minor: i64,
}

/// A GPU as the kernel's compute driver lists it.
#[derive(Clone, Debug)]
pub struct RocmGpu {
    pub pci: Pci,
    pub render_minor: i64,
    /// 0 if it has none.
    pub unique_id: u64,
}

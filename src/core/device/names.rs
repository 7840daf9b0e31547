//! The words for device types, vendors and drivers.

use crate::core::text::word_for;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum DeviceType {
    Discrete,
    Integrated,
    Virtual,
    #[default]
    Other,
    Cpu,
}

pub const TYPES: &[(&str, DeviceType)] = &[
    ("discrete", DeviceType::Discrete),
    ("integrated", DeviceType::Integrated),
    ("virtual", DeviceType::Virtual),
    ("other", DeviceType::Other),
    ("cpu", DeviceType::Cpu),
    ("dgpu", DeviceType::Discrete),
    ("igpu", DeviceType::Integrated),
];

impl DeviceType {
    pub fn word(self) -> &'static str {
        word_for(TYPES, &self).unwrap_or_default()
    }
}

pub mod vendor {
    pub const AMD: u32 = 0x1002;
    pub const APPLE: u32 = 0x106b;
    pub const INTEL: u32 = 0x8086;
    pub const MESA: u32 = 0x10005;
    pub const NVIDIA: u32 = 0x10de;

    /// Each is a selector on its own, so a new word here would change what old policies mean.
    pub const WORDS: &[(&str, u32)] = &[
        ("nvidia", NVIDIA),
        ("amd", AMD),
        ("intel", INTEL),
        ("apple", APPLE),
        ("arm", 0x13b5),
        ("qualcomm", 0x5143),
        ("broadcom", 0x14e4),
        ("imagination", 0x1010),
    ];
}

pub mod driver {
    pub const AMD_PRO: u32 = 1;
    pub const AMDVLK: u32 = 2;
    pub const RADV: u32 = 3;
    pub const NVIDIA: u32 = 4;
    pub const INTEL_WINDOWS: u32 = 5;
    pub const ANV: u32 = 6;
    pub const SWIFTSHADER: u32 = 10;
    pub const LAVAPIPE: u32 = 13;
    pub const MOLTENVK: u32 = 14;
    pub const VENUS: u32 = 22;
    pub const DOZEN: u32 = 23;
    pub const NVK: u32 = 24;
    pub const HONEYKRISP: u32 = 26;
    pub const KOSMICKRISP: u32 = 28;
    pub const GFXSTREAM: u32 = 29;
    pub const APE: u32 = 30;
    /// No `VkDriverId`: Mesa's driver for Intel's older GPUs reports ANV's.
    pub const HASVK: u32 = u32::MAX;

    /// The device IDs of Ivy Bridge, Haswell (four ranges), Bay Trail, Broadwell and Cherryview.
    pub const HASVK_DEVICES: [std::ops::RangeInclusive<u32>; 8] = [
        0x0152..=0x016a,
        0x0402..=0x042e,
        0x0a02..=0x0a2e,
        0x0c02..=0x0c2e,
        0x0d02..=0x0d2e,
        0x0f30..=0x0f33,
        0x1602..=0x163e,
        0x22b0..=0x22b3,
    ];

    /// Drivers that run on another graphics API or on a host's driver.
    pub const TRANSLATING: [u32; 5] = [MOLTENVK, VENUS, DOZEN, KOSMICKRISP, GFXSTREAM];

    /// The words that are selectors on their own. This list is closed.
    pub const BARE_WORDS: [&str; 8] = [
        "radv", "amdvlk", "amd-pro", "nvk", "anv", "dozen", "venus", "lavapipe",
    ];

    /// By `VkDriverId`; the first word for a number is the one that is printed.
    pub const WORDS: &[(&str, u32)] = &[
        ("amd-pro", AMD_PRO),
        ("amdvlk", AMDVLK),
        ("radv", RADV),
        ("nvidia", NVIDIA),
        ("intel-windows", INTEL_WINDOWS),
        ("anv", ANV),
        ("imagination", 7),
        ("qualcomm", 8),
        ("arm", 9),
        ("swiftshader", SWIFTSHADER),
        ("ggp", 11),
        ("broadcom", 12),
        ("lavapipe", LAVAPIPE),
        ("llvmpipe", LAVAPIPE),
        ("moltenvk", MOLTENVK),
        ("coreavi", 15),
        ("juice", 16),
        ("verisilicon", 17),
        ("turnip", 18),
        ("v3dv", 19),
        ("panvk", 20),
        ("samsung", 21),
        ("venus", VENUS),
        ("dozen", DOZEN),
        ("nvk", NVK),
        ("pvr", 25),
        ("honeykrisp", HONEYKRISP),
        ("vulkan-sc", 27),
        ("kosmickrisp", KOSMICKRISP),
        ("gfxstream", GFXSTREAM),
        ("ape", APE),
        ("hasvk", HASVK),
    ];

    /// The driver's word, or its number if it is newer than this table.
    pub fn word(id: u32) -> String {
        match crate::core::text::word_for(WORDS, &id) {
            Some(word) => word.to_owned(),
            None => id.to_string(),
        }
    }
}

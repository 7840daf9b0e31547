//! The values that are words from a fixed list: those of `order`, `show_preferred`, `debug` and `log`.

use crate::core::policy::syntax::error::ValueError;
use crate::core::policy::syntax::value::{Value, words};
use crate::core::text::look_up;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OrderKey {
    Type,
    LowPower,
    Native,
    /// The GPU that the desktop runs on. Only the presets have it.
    Screen,
    Memory,
    Api,
    Vendor,
    Driver,
    Display,
    Pci,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// As the system gave them.
    #[default]
    Keep,
    By(Vec<OrderKey>),
}

const WORDS: &[(&str, &[OrderKey])] = {
    use OrderKey::{Api, Display, Driver, LowPower, Memory, Native, Pci, Screen, Type, Vendor};
    &[
        ("performance", &[Type, Native, Screen, Memory, Api, Vendor]),
        ("power", &[LowPower, Native, Screen, Memory, Api, Vendor]),
        ("vendor-first", &[Type, Vendor, Api, Memory]),
        ("keep", &[]),
        ("type", &[Type]),
        ("low-power", &[LowPower]),
        ("native", &[Native]),
        ("memory", &[Memory]),
        ("api", &[Api]),
        ("vendor", &[Vendor]),
        ("driver", &[Driver]),
        ("display", &[Display]),
        ("pci", &[Pci]),
    ]
};

impl Order {
    pub(crate) fn parse(value: &Value) -> Result<Self, ValueError> {
        let parts =
            value.each(|item| item.word("order", || words(WORDS), |text| look_up(WORDS, text)))?;
        match parts[..] {
            [[]] => Ok(Self::Keep),
            _ if parts.iter().any(|keys| keys.is_empty()) => {
                Err(value.error("`keep` cannot be combined with other keys"))
            }
            _ => Ok(Self::By(parts.concat())),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ShowPreferred {
    #[default]
    First,
    /// No weaker `insist` or `limit` hides them.
    Always,
    /// The same, and every other device is hidden while one of them is there.
    Only,
}

impl ShowPreferred {
    const WORDS: [(&str, Self); 3] = [
        ("first", Self::First),
        ("always", Self::Always),
        ("only", Self::Only),
    ];

    pub fn parse(value: &Value) -> Result<Self, ValueError> {
        let read = |text: &str| look_up(&Self::WORDS, text);
        value.word("way to show", || words(&Self::WORDS), read)
    }

    pub fn word(self) -> &'static str {
        Self::WORDS[self as usize].0
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Debug {
    #[default]
    Off,
    Utils,
    Report,
}

impl Debug {
    pub(super) fn parse(value: &Value) -> Result<Self, ValueError> {
        const MODES: &[(&str, Debug)] = &[
            ("off", Debug::Off),
            ("utils", Debug::Utils),
            ("report", Debug::Report),
        ];
        value.word("debug mode", || words(MODES), |text| look_up(MODES, text))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    Off,
    Error,
    #[default]
    Warn,
    Info,
    Debug,
}

impl LogLevel {
    pub(super) fn parse(value: &Value) -> Result<Self, ValueError> {
        const LEVELS: &[(&str, LogLevel)] = &[
            ("off", LogLevel::Off),
            ("error", LogLevel::Error),
            ("warn", LogLevel::Warn),
            ("info", LogLevel::Info),
            ("debug", LogLevel::Debug),
        ];
        value.word("log level", || words(LEVELS), |text| look_up(LEVELS, text))
    }
}

//! The values of the keys `debug` and `log`.

use crate::core::policy::syntax::error::ValueError;
use crate::core::policy::syntax::value::{Value, words};
use crate::core::text::look_up;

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

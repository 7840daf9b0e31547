//! Reads the words that several keys share: vendors, drivers, features and extensions.

use super::error::ValueError;
use super::value::{Value, ValueKind, words};
use crate::core::device::ids::parse_hex;
use crate::core::device::names::{driver, vendor};
use crate::core::registry::rules::GROUPS;
use crate::core::registry::{EXTENSIONS, Extension, FEATURES, Feature, Level};
use crate::core::text::{look_up, strip_prefix_in_any_case};

pub fn vendor(value: &Value) -> Result<u32, ValueError> {
    let number = |text: &str| match value.kind {
        ValueKind::Number(_) => text.parse().ok().or_else(|| parse_hex(text)),
        _ => parse_hex(text),
    };
    value.word(
        "vendor",
        || words(vendor::WORDS),
        |text| look_up(vendor::WORDS, text).or_else(|| number(text)),
    )
}

pub fn driver(value: &Value) -> Result<u32, ValueError> {
    value.word(
        "driver",
        || words(driver::WORDS),
        |text| look_up(driver::WORDS, text).or(text.parse().ok()),
    )
}

/// The registry's spelling of a feature, or of each feature in a group.
pub fn features(value: &Value) -> Result<Vec<&'static str>, ValueError> {
    let expected = || {
        GROUPS
            .iter()
            .map(|(group, _)| *group)
            .chain(FEATURES.iter().map(|row| row.name()))
            .collect()
    };
    let single = |text: &str| Feature::named(text).first().map(|row| vec![row.name()]);
    value.word("feature", expected, |text| {
        look_up(GROUPS, text)
            .map(<[_]>::to_vec)
            .or_else(|| single(text))
    })
}

pub fn extension(value: &Value) -> Result<&'static Extension, ValueError> {
    value.word(
        "extension",
        || EXTENSIONS.iter().map(|row| row.name()).collect(),
        Extension::named,
    )
}

/// An extension to enable at this level. It must be in the registry, or its dependencies are unknown.
pub fn extension_at(level: Level, value: &Value) -> Result<&'static str, ValueError> {
    let extension = extension(value)?;
    let right_key = match extension.level {
        _ if !extension.is_for_this_system() => return Ok(extension.name()),
        Level::Instance if level != Level::Instance => "instance_extensions",
        Level::Device if level != Level::Device => "extensions",
        _ => return Ok(extension.name()),
    };
    Err(value.error(format!("{} belongs in `{right_key}`", extension.name())))
}

/// An extension to look for on a device. It may be newer than the registry.
pub fn extension_to_match(value: &Value) -> Result<String, ValueError> {
    let text = value.text()?;
    match (
        Extension::named(text),
        strip_prefix_in_any_case(text, "VK_"),
    ) {
        (None, Some(_)) => Ok(text.to_owned()),
        _ => extension_at(Level::Device, value).map(str::to_owned),
    }
}

pub fn features_or_extension(value: &Value) -> Result<Vec<&'static str>, ValueError> {
    match strip_prefix_in_any_case(value.text()?, "VK_") {
        Some(_) => Ok(vec![extension(value)?.name()]),
        None => features(value),
    }
}

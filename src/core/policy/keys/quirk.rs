//! `[[quirk]]` sections: what to add, not to add, to mask or to cap on some devices.

use super::caps::{self, Cap, Caps};
use super::mask::MaskRule;
use super::reader::Reader;
use crate::core::policy::selector::Selector;
use crate::core::policy::syntax::error::{Cause, ValueError};
use crate::core::policy::syntax::origin::Origin;
use crate::core::policy::syntax::value::Value;
use crate::core::policy::syntax::words;
use crate::core::registry::Level;

const FIELDS: [&str; 9] = [
    "device",
    "skip",
    "features",
    "extensions",
    "mask",
    "max_api",
    "max_memory",
    "max_allocation",
    "report_type",
];

#[derive(Clone, Debug)]
pub struct Quirk {
    pub origin: Origin,
    pub device: Selector,
    /// Features and extensions.
    pub skip: Vec<&'static str>,
    pub features: Vec<&'static str>,
    pub extensions: Vec<&'static str>,
    pub mask: Vec<MaskRule>,
    pub caps: Caps,
}

/// A bad name costs only itself: the rest of `skip` still protects the device.
fn good_items<T>(
    reader: &mut Reader<'_>,
    value: &Value,
    read: impl Fn(&mut Reader<'_>, &Value) -> Result<T, ValueError>,
) -> Vec<T> {
    let mut good = Vec::new();
    for item in value.items() {
        match read(reader, item) {
            Ok(parsed) => good.push(parsed),
            Err(error) => reader.report(error),
        }
    }
    good
}

/// So does a bad cap.
fn good_cap<T>(
    reader: &mut Reader<'_>,
    key: &'static str,
    value: &Value,
    read: fn(&Value) -> Result<T, ValueError>,
) -> Option<Cap<T>> {
    reader.cap(key, value, read).unwrap_or_else(|error| {
        reader.report(error);
        None
    })
}

impl Quirk {
    pub(super) fn parse(reader: &mut Reader<'_>, section: &Value) -> Result<Self, ValueError> {
        let (mut device, mut mask, mut caps) = (None, Vec::new(), Caps::default());
        let (mut skip, mut features, mut extensions) = (Vec::new(), Vec::new(), Vec::new());
        for (key, value) in section.table()? {
            match key.as_str() {
                "device" => device = Some(Selector::Any(value.each(|item| reader.selector(item))?)),
                "skip" => {
                    skip = good_items(reader, value, |_, item| words::features_or_extension(item))
                }
                "features" => features = good_items(reader, value, |_, item| words::features(item)),
                "extensions" => {
                    extensions = good_items(reader, value, |_, item| {
                        words::extension_at(Level::Device, item)
                    });
                }
                "mask" => mask = good_items(reader, value, |reader, item| reader.mask_rule(item)),
                "max_api" => caps.api = good_cap(reader, "max_api", value, caps::version),
                "max_memory" => caps.memory = good_cap(reader, "max_memory", value, caps::amount),
                "max_allocation" => {
                    caps.allocation = good_cap(reader, "max_allocation", value, caps::allocation)
                }
                "report_type" => {
                    caps.device_type = good_cap(reader, "report_type", value, caps::device_type)
                }
                _ => {
                    let expected = || FIELDS.to_vec();
                    reader.report(value.error(Cause::unknown("quirk key", key, expected)));
                }
            }
        }
        let Some(device) = device else {
            return Err(section.error("this [[quirk]] section has no `device`"));
        };
        Ok(Self {
            origin: reader.source().at(section.line),
            device,
            skip: skip.concat(),
            features: features.concat(),
            extensions,
            mask,
            caps,
        })
    }
}

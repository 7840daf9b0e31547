//! `[[quirk]]` sections: what to add, or not to add, on some devices.

use super::fault::{Cause, Mistake, Origin};
use super::reader::Reader;
use super::selector::Selector;
use super::value::Value;
use super::words;
use crate::registry::Level;

#[derive(Clone, Debug)]
pub struct Quirk {
    pub origin: Origin,
    pub device: Selector,
    /// Features and extensions.
    pub skip: Vec<&'static str>,
    pub features: Vec<&'static str>,
    pub extensions: Vec<&'static str>,
}

impl Quirk {
    /// A bad name costs only itself: the rest of `skip` still protects the device.
    pub(super) fn parse(section: &Value, reader: &mut Reader<'_>) -> Result<Self, Mistake> {
        let mut device = None;
        let (mut skip, mut features, mut extensions) = (Vec::new(), Vec::new(), Vec::new());
        for (key, value) in section.table()? {
            match key.as_str() {
                "device" => device = Some(Selector::Any(value.each(|item| reader.selector(item))?)),
                "skip" => skip = reader.good_items(value, words::features_or_extension).concat(),
                "features" => features = reader.good_items(value, words::features).concat(),
                "extensions" => {
                    extensions = reader.good_items(value, |item| words::extension_at(Level::Device, item))
                }
                _ => {
                    let expected = || vec!["device", "skip", "features", "extensions"];
                    reader.report(value.mistake(Cause::unknown("quirk key", key, expected)));
                }
            }
        }
        let device = device.ok_or_else(|| section.mistake("this [[quirk]] section has no `device`"))?;
        Ok(Self { origin: reader.source.at(section.line), device, skip, features, extensions })
    }
}

//! `[[quirk]]` sections: what to add, not to add or to mask on some devices.

use crate::policy::keys::mask::MaskRule;
use crate::policy::keys::reader::Reader;
use crate::policy::selector::Selector;
use crate::policy::syntax::fault::{Cause, Mistake, Origin};
use crate::policy::syntax::value::Value;
use crate::policy::syntax::words;
use crate::registry::Level;

#[derive(Clone, Debug)]
pub struct Quirk {
    pub origin: Origin,
    pub device: Selector,
    /// Features and extensions.
    pub skip: Vec<&'static str>,
    pub features: Vec<&'static str>,
    pub extensions: Vec<&'static str>,
    pub mask: Vec<MaskRule>,
}

impl Quirk {
    /// A bad name costs only itself: the rest of `skip` still protects the device.
    pub(crate) fn parse(section: &Value, reader: &mut Reader<'_>) -> Result<Self, Mistake> {
        let (mut device, mut mask) = (None, Vec::new());
        let (mut skip, mut features, mut extensions) = (Vec::new(), Vec::new(), Vec::new());
        for (key, value) in section.table()? {
            match key.as_str() {
                "device" => device = Some(Selector::Any(value.each(|item| reader.selector(item))?)),
                "skip" => {
                    skip = reader
                        .good_items(value, |_, item| words::features_or_extension(item))
                        .concat()
                }
                "features" => {
                    features = reader
                        .good_items(value, |_, item| words::features(item))
                        .concat()
                }
                "extensions" => {
                    extensions =
                        reader.good_items(value, |_, item| words::extension_at(Level::Device, item))
                }
                "mask" => mask = reader.good_items(value, Reader::mask_rule),
                _ => {
                    let expected = || vec!["device", "skip", "features", "extensions", "mask"];
                    reader.report(value.mistake(Cause::unknown("quirk key", key, expected)));
                }
            }
        }
        let device =
            device.ok_or_else(|| section.mistake("this [[quirk]] section has no `device`"))?;
        Ok(Self {
            origin: reader.source.at(section.line),
            device,
            skip,
            features,
            extensions,
            mask,
        })
    }
}

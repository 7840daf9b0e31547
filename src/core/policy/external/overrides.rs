//! The variables with which desktops and launchers choose a GPU for one launch.

use std::sync::Arc;

use crate::core::device::ids::{Pci, parse_hex, parse_vendor_and_device};
use crate::core::device::names::{DeviceType, TYPES, vendor};
use crate::core::env_vars::{
    DRI_PRIME, FORCE_DEFAULT, LOADER_DEVICE_SELECT, MESA_DEVICE_SELECT, OFFLOAD, OPTIMUS_MODE,
};
use crate::core::policy::keys::Key;
use crate::core::policy::selector::Selector;
use crate::core::policy::syntax::statement::Statement;
use crate::core::policy::variables::Variables;
use crate::core::text::look_up;

#[derive(Clone, Debug)]
pub enum OverrideTarget {
    Selector(Selector),
    /// `DRI_PRIME=N`: 0 is the default GPU, and N the Nth of the others.
    Prime(usize),
    /// The GPUs of any other vendor.
    NotVendor(u32),
    /// The GPU that Mesa's layer takes when nothing is asked for.
    MesaDefault,
}

/// A choice made for one launch.
#[derive(Clone, Debug)]
pub struct DeviceOverride {
    pub target: OverrideTarget,
    /// A trailing `!`: show only the chosen device.
    pub exclusive: bool,
    pub statement: Arc<Statement>,
}

type ReadTarget = fn(&str, &Variables) -> Option<OverrideTarget>;

fn by_id(text: &str, _: &Variables) -> Option<OverrideTarget> {
    parse_vendor_and_device(text)
        .map(|(vendor, device)| OverrideTarget::Selector(Selector::Id(vendor, device)))
}

/// Newer releases of Mesa take a type too.
fn by_id_or_type(text: &str, variables: &Variables) -> Option<OverrideTarget> {
    let device_type = look_up(TYPES, text).or(look_up(&[("vgpu", DeviceType::Virtual)], text));
    match device_type {
        Some(device_type) => Some(OverrideTarget::Selector(Selector::Type(device_type))),
        None => by_id(text, variables),
    }
}

fn by_prime(text: &str, variables: &Variables) -> Option<OverrideTarget> {
    let by_address =
        || Pci::parse(text).map(|address| OverrideTarget::Selector(Selector::Pci(address)));
    by_id(text, variables)
        .or_else(by_address)
        .or_else(|| text.parse().ok().map(OverrideTarget::Prime))
}

fn by_offload(text: &str, variables: &Variables) -> Option<OverrideTarget> {
    if text != "1" {
        return None;
    }
    Some(match variables.get(OPTIMUS_MODE).as_deref() {
        Some("non_NVIDIA_only") => OverrideTarget::NotVendor(vendor::NVIDIA),
        _ => OverrideTarget::Selector(Selector::Vendor(vendor::NVIDIA)),
    })
}

/// Pairs such as `GpuPreference=1;`, where 1 saves power and 2 is for speed. Windows 11 can name one card.
fn by_graphics_setting(text: &str, _: &Variables) -> Option<OverrideTarget> {
    let value = |key: &str| {
        text.split(';')
            .find_map(|pair| pair.trim().strip_prefix(key))
    };
    let card = |key: &str| {
        let mut ids = value(key)?.split('&').map(parse_hex);
        Some(Selector::Id(ids.next()??, ids.next()??))
    };
    let selector = match value("GpuPreference=")? {
        "0" => None,
        "1" => Some(Selector::Type(DeviceType::Integrated)),
        "2" => card("HighPerfAdapter=").or(Some(Selector::Type(DeviceType::Discrete))),
        _ => card("SpecificAdapter="),
    };
    selector.map(OverrideTarget::Selector)
}

/// No real variable: under this name, `Variables` gives the program's entry in Windows' settings.
pub const GRAPHICS_SETTINGS: &str = "Graphics settings";

pub const OVERRIDE_VARIABLES: [(&str, ReadTarget); 5] = [
    (MESA_DEVICE_SELECT, by_id_or_type),
    (DRI_PRIME, by_prime),
    (LOADER_DEVICE_SELECT, by_id),
    (OFFLOAD, by_offload),
    (GRAPHICS_SETTINGS, by_graphics_setting),
];

/// What Mesa takes for true.
const MESA_TRUTHS: [&str; 5] = ["1", "y", "yes", "t", "true"];

/// The choices that the variables make, strongest first.
pub(super) fn read_all(variables: &Variables) -> Vec<DeviceOverride> {
    let mut overrides = Vec::new();
    for (name, read) in OVERRIDE_VARIABLES {
        let Some(text) = variables.get(name) else {
            continue;
        };
        let text = text.trim();
        if let Some(target) = read(text.trim_end_matches('!'), variables) {
            overrides.push(DeviceOverride {
                target,
                exclusive: text.ends_with('!'),
                statement: Statement::external(Key::Prefer.name(), name, text),
            });
        }
    }
    overrides
}

/// Whether Mesa is told to show one device.
pub(super) fn read_force_default(variables: &Variables) -> Option<Arc<Statement>> {
    let text = variables.get(FORCE_DEFAULT)?;
    let is_on = MESA_TRUTHS.contains(&text.trim().to_ascii_lowercase().as_str());
    is_on.then(|| Statement::external(Key::Limit.name(), FORCE_DEFAULT, &text))
}

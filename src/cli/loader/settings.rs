//! The loader's settings file, which vkconfig writes. Its list of layers replaces the loader's search.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use vkpick::system::platform;

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    /// As if the search had found it.
    #[default]
    Auto,
    On,
    Off,
    /// Stands for every layer that is not listed.
    UnorderedLayerLocation,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ListedLayer {
    name: String,
    pub path: PathBuf,
    pub control: Control,
}

/// The settings for some programs.
#[derive(Deserialize)]
struct Profile {
    /// Their paths. Without this, it is for all others.
    app_keys: Option<Vec<String>>,
    layers: Option<Vec<ListedLayer>>,
    device_configurations: Option<IgnoredAny>,
    additional_drivers_use_exclusively: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SettingsFile {
    #[serde(skip)]
    pub path: PathBuf,
    settings: Option<Profile>,
    settings_array: Vec<Profile>,
}

impl SettingsFile {
    /// The loader, too, takes a damaged file for an empty one.
    pub fn read(path: PathBuf) -> Self {
        let bytes = platform::read_small_file(&path, 16).unwrap_or_default();
        Self {
            path,
            ..serde_json::from_slice(&bytes).unwrap_or_default()
        }
    }

    fn profile_for(&self, executables: &[String]) -> Option<&Profile> {
        let mut for_all = None;
        for profile in self.settings_array.iter().chain(&self.settings) {
            match &profile.app_keys {
                Some(paths) if paths.iter().any(|path| executables.contains(path)) => {
                    return Some(profile);
                }
                Some(_) => {}
                None => for_all = for_all.or(Some(profile)),
            }
        }
        for_all
    }

    /// `None` if the file leaves this program's layers to the search.
    pub fn layers_for(&self, executables: &[String]) -> Option<&[ListedLayer]> {
        self.profile_for(executables)?.layers.as_deref()
    }

    pub fn picks_devices(&self, executables: &[String]) -> bool {
        self.profile_for(executables).is_some_and(|profile| {
            profile.device_configurations.is_some()
                || profile.additional_drivers_use_exclusively == Some(true)
        })
    }
}

/// The place of a layer's own entry, or else of the one for unlisted layers. `None` if it is not loaded.
pub fn place_in(list: &[ListedLayer], name: &str) -> Option<usize> {
    let is_for_unlisted = |layer: &ListedLayer| layer.control == Control::UnorderedLayerLocation;
    match list.iter().position(|layer| layer.name == name) {
        Some(place) if list[place].control == Control::Off => None,
        Some(place) => Some(place),
        None => list.iter().position(is_for_unlisted),
    }
}

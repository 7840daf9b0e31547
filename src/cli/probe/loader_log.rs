//! What the loader has said during a probe. No query tells which layers it has really loaded.

use serde::{Deserialize, Serialize};

/// The words that are looked for here have been the same from loader 1.2.131 to 1.4.360.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LoaderLog(pub Vec<String>);

impl LoaderLog {
    /// The layers in the chain. The first is nearest to the program.
    pub fn layers(&self) -> Vec<&str> {
        let names = self.0.iter().rev().filter_map(|message| {
            let (_, rest) = message.split_once("Insert instance layer ")?;
            Some(rest.split_once(" (")?.0.trim_matches('"'))
        });
        names.collect()
    }

    /// The place in `layers` of the first whose name starts like this.
    pub fn place_of(&self, prefix: &str) -> Option<usize> {
        let layers = self.layers();
        layers.iter().position(|name| name.starts_with(prefix))
    }

    /// Whether a driver gave an error when it was asked for its devices.
    pub fn has_failing_driver(&self) -> bool {
        self.0.iter().any(|message| {
            message.contains("'vkEnumeratePhysicalDevices'") && message.contains(" failed ")
        })
    }
}

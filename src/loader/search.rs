//! Finds manifests where the loader does.

use std::env;
use std::path::PathBuf;

use crate::platform;

/// A kind of manifest.
pub struct Kind {
    folder: &'static str,
    /// The first of these that is set replaces the search.
    replace: &'static [&'static str],
    add: &'static str,
}

pub const DRIVERS: Kind = Kind {
    folder: "icd.d",
    replace: &["VK_DRIVER_FILES", "VK_ICD_FILENAMES"],
    add: "VK_ADD_DRIVER_FILES",
};

pub const IMPLICIT_LAYERS: Kind = Kind {
    folder: "implicit_layer.d",
    replace: &["VK_IMPLICIT_LAYER_PATH"],
    add: "VK_ADD_IMPLICIT_LAYER_PATH",
};

pub const EXPLICIT_LAYERS: Kind = Kind {
    folder: "explicit_layer.d",
    replace: &["VK_LAYER_PATH"],
    add: "VK_ADD_LAYER_PATH",
};

impl Kind {
    /// In the loader's order, which inside one folder is the file system's.
    pub fn paths(&self) -> Vec<PathBuf> {
        let listed = |name: &str| {
            Some(
                env::split_paths(&platform::variable(name).filter(|list| !list.is_empty())?)
                    .collect::<Vec<_>>(),
            )
        };
        let places = self
            .replace
            .iter()
            .find_map(|name| listed(name))
            .unwrap_or_else(|| {
                listed(self.add)
                    .into_iter()
                    .flatten()
                    .chain(platform::manifest_places(self.folder))
                    .collect()
            });
        let is_manifest = |path: &PathBuf| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        };
        let mut paths = Vec::new();
        for place in places {
            let inside = place
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path());
            for path in inside.chain([place.clone()]).filter(is_manifest) {
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        paths
    }
}

pub fn loader_settings() -> Option<PathBuf> {
    let files = platform::manifest_places("loader_settings.d")
        .into_iter()
        .map(|place| {
            if place.extension().is_some_and(|it| it == "json") {
                place
            } else {
                place.join("vk_loader_settings.json")
            }
        });
    files.into_iter().find(|path| !platform::is_absent(path))
}

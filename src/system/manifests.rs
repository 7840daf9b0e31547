//! Finds manifests where the loader does.

use std::env;
use std::path::{Path, PathBuf};

use super::platform::{self, Environment};
use crate::core::env_vars::{
    ADD_DRIVER_FILES, ADD_IMPLICIT_LAYER_PATH, ADD_LAYER_PATH, DRIVER_FILES, IMPLICIT_LAYER_PATH,
    LAYER_PATH,
};
use crate::core::policy::external::amd_layer;

/// A kind of manifest.
pub struct ManifestKind {
    directory: &'static str,
    /// The first of these keys that a file has holds its part of this kind. One file may hold both a
    /// driver and a layer, as AMD's and NVIDIA's do.
    pub keys: &'static [&'static str],
    /// The first of these that is set replaces the search.
    replace: &'static [&'static str],
    add: &'static str,
}

pub const DRIVERS: ManifestKind = ManifestKind {
    directory: "icd.d",
    keys: &["ICD"],
    replace: &DRIVER_FILES,
    add: ADD_DRIVER_FILES,
};

pub const IMPLICIT_LAYERS: ManifestKind = ManifestKind {
    directory: "implicit_layer.d",
    keys: &["layers", "layer"],
    replace: &[IMPLICIT_LAYER_PATH],
    add: ADD_IMPLICIT_LAYER_PATH,
};

pub const EXPLICIT_LAYERS: ManifestKind = ManifestKind {
    directory: "explicit_layer.d",
    keys: &["layers", "layer"],
    replace: &[LAYER_PATH],
    add: ADD_LAYER_PATH,
};

impl ManifestKind {
    /// In the loader's order, which inside one directory is the file system's.
    pub fn paths(&self, environment: &Environment) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for place in self.places(environment) {
            for path in manifests_at(place) {
                if !paths.contains(&path) {
                    paths.push(path);
                }
            }
        }
        paths
    }

    /// Whether the loader is given this manifest by itself, and not through its directory.
    pub fn is_named_as_a_file(&self, environment: &Environment, manifest: &Path) -> bool {
        self.places(environment)
            .iter()
            .any(|place| place == manifest)
    }

    /// The directories and files that the loader looks at.
    fn places(&self, environment: &Environment) -> Vec<PathBuf> {
        for variable in self.replace {
            if let Some(places) = listed_in(environment, variable) {
                return places;
            }
        }
        let mut places = listed_in(environment, self.add).unwrap_or_default();
        places.extend(platform::manifest_places(environment, self.directory));
        places
    }
}

/// `None` if the variable is unset or empty.
fn listed_in(environment: &Environment, variable: &str) -> Option<Vec<PathBuf>> {
    let list = environment.get_os(variable)?;
    if list.is_empty() {
        return None;
    }
    Some(env::split_paths(&list).collect())
}

fn is_json(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension == "json")
}

/// A place is a directory of manifests, or a manifest itself.
fn manifests_at(place: PathBuf) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Ok(entries) = place.read_dir() {
        paths.extend(entries.flatten().map(|entry| entry.path()));
    }
    paths.push(place);
    paths.retain(|path| is_json(path));
    paths
}

/// The loader's files of settings. It reads one at most, and which depends on its version.
pub fn loader_settings(environment: &Environment) -> impl Iterator<Item = PathBuf> + use<> {
    let mut paths = platform::manifest_places(environment, "loader_settings.d");
    for path in paths.iter_mut().filter(|path| !is_json(path)) {
        path.push("vk_loader_settings.json");
    }
    paths.into_iter().filter(|path| !platform::is_absent(path))
}

/// Its library is also the driver's, so only a manifest tells.
pub fn has_amd_layer() -> bool {
    let names_it = |path: &PathBuf| {
        let bytes = platform::read_small_file(path, 1).unwrap_or_default();
        String::from_utf8_lossy(&bytes).contains(amd_layer::NAME_PREFIX)
    };
    // A privileged process must not open the files that its user's variables name.
    let environment = if platform::is_privileged() {
        Environment::detached(&[])
    } else {
        Environment::default()
    };
    IMPLICIT_LAYERS.paths(&environment).iter().any(names_it)
}

//! Reads the manifests of drivers and layers.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;
use vkpick::loader::search::Kind;
use vkpick::platform::{self, tooling};

pub struct Manifest {
    pub path: PathBuf,
    /// The `ICD` or `layer` object; null if the file cannot be read.
    body: Value,
}

pub fn find(kind: &Kind) -> Vec<Manifest> {
    kind.paths()
        .iter()
        .flat_map(|path| Manifest::read(path))
        .collect()
}

impl Manifest {
    /// One file may describe several layers.
    pub fn read(path: &Path) -> Vec<Self> {
        let bytes = platform::read_small_file(path, 16).unwrap_or_default();
        let file: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let body = ["ICD", "layer", "layers"]
            .iter()
            .find_map(|key| file.get(key))
            .cloned()
            .unwrap_or_default();
        let bodies = body.as_array().cloned().unwrap_or(vec![body]);
        bodies
            .into_iter()
            .map(|body| Self {
                path: path.to_owned(),
                body,
            })
            .collect()
    }

    pub fn name(&self) -> &str {
        self.body["name"].as_str().unwrap_or_default()
    }

    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.body
            .as_object()
            .into_iter()
            .flat_map(|body| body.keys())
            .map(String::as_str)
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.body[field].as_str()
    }

    /// Only programs that ask for such drivers get them.
    pub fn is_portability_driver(&self) -> bool {
        self.body["is_portability_driver"] == true
    }

    pub fn is_opt_in(&self) -> bool {
        self.body["enable_environment"].is_object()
    }

    /// A path, or a bare name that the dynamic linker looks for.
    pub fn library(&self) -> Option<PathBuf> {
        let library = self.body["library_path"].as_str()?;
        Some(if library.contains(std::path::is_separator) {
            self.path.with_file_name(library)
        } else {
            library.into()
        })
    }

    pub fn word_size(&self) -> Option<u32> {
        let stated = self.body["library_arch"]
            .as_str()
            .and_then(|size| size.parse().ok());
        let by_file =
            || tooling::word_size(&self.library().filter(|library| library.is_absolute())?);
        let by_name = || self.path.to_str()?.ends_with(".i686.json").then_some(32);
        stated.or_else(by_file).or_else(by_name)
    }

    /// Whether it may be for programs of this command's word size.
    pub fn is_native(&self) -> bool {
        self.word_size().is_none_or(|size| size == usize::BITS)
    }

    /// Whether it is an implicit layer that waits for a variable which is not set.
    pub fn awaits_opt_in(&self) -> bool {
        let switch = self.body["enable_environment"]
            .as_object()
            .and_then(|names| names.iter().next());
        switch.is_some_and(|(name, value)| env::var(name).ok().as_deref() != value.as_str())
    }
}

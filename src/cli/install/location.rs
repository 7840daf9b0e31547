//! Where an install lives.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use vkpick::system::platform::{self, tooling};

use super::flatpak::Flatpak;
use super::payload::{all_library_paths, all_manifest_paths};
use super::receipt::Receipt;
use crate::args::ScopeArgs;
use crate::files::cannot;
use crate::manifests::Manifest;

pub struct Location {
    pub is_system: bool,
    /// The directory that holds `vulkan/`.
    pub root: PathBuf,
    /// A second such directory, which is searched before any other.
    pub priority_root: Option<PathBuf>,
    /// Our own directory: it holds the receipt, and by default the library.
    pub libdir: PathBuf,
    pub destdir: Option<PathBuf>,
    pub flatpak: Option<Flatpak>,
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(path).with_context(|| cannot("use", path))
}

pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Location {
    pub fn new(scope: &ScopeArgs) -> Result<Self> {
        if let Some(app) = &scope.flatpak
            && !scope.is_for_all_flatpaks()
        {
            return Ok(Self::inside(Flatpak::new(app)?));
        }
        let destdir = scope.destdir.as_deref().map(absolute).transpose()?;
        Ok(Self {
            destdir,
            ..Self::live(scope.system)?
        })
    }

    pub fn inside(flatpak: Flatpak) -> Self {
        Self {
            is_system: false,
            root: flatpak.data.clone(),
            priority_root: Some(flatpak.config.clone()),
            libdir: flatpak.data.join("vkpick"),
            destdir: None,
            flatpak: Some(flatpak),
        }
    }

    pub fn live(is_system: bool) -> Result<Self> {
        let (root, libdir) = tooling::install_directories(is_system)
            .context("HOME is not set to an absolute path")?;
        let priority_root =
            tooling::priority_root(is_system).filter(|priority_root| *priority_root != root);
        Ok(Self {
            is_system,
            root,
            priority_root,
            libdir,
            destdir: None,
            flatpak: None,
        })
    }

    /// Whether the programs that this command could start would use it.
    pub fn is_live(&self) -> bool {
        self.destdir.is_none() && self.flatpak.is_none()
    }

    pub fn is_live_system(&self) -> bool {
        self.is_system && self.is_live()
    }

    /// The path itself, or its place under `--destdir`.
    pub fn on_disk(&self, path: &Path) -> PathBuf {
        let Some(destdir) = &self.destdir else {
            return path.to_owned();
        };
        let below_root: PathBuf = path
            .components()
            .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir))
            .collect();
        destdir.join(below_root)
    }

    /// Staged files belong to a package, so they get none.
    pub fn receipt_path(&self) -> Option<PathBuf> {
        if self.destdir.is_some() {
            return None;
        }
        Some(self.libdir.join("receipt.json"))
    }

    /// `None` if it is missing or damaged.
    pub fn receipt(&self) -> Option<Receipt> {
        let bytes = platform::read_small_file(&self.receipt_path()?, 1).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// The manifests with our file names under one root, whoever wrote them.
    pub(super) fn manifests_in(&self, root: &Path) -> Vec<PathBuf> {
        all_manifest_paths(root)
            .iter()
            .map(|(path, _)| self.on_disk(path))
            .filter(|path| is_taken(path))
            .collect()
    }

    pub fn manifests(&self) -> Vec<Manifest> {
        let paths = self.manifests_in(&self.root);
        paths.iter().flat_map(|path| Manifest::read(path)).collect()
    }

    /// Tells the system of the manifests among these files, where their place is not enough, and of those that are gone.
    pub fn register(&self, files: &[PathBuf]) -> Result<()> {
        if !self.is_live() {
            return Ok(());
        }
        let mut manifests = Vec::new();
        for (path, bitness) in all_manifest_paths(&self.root) {
            if files.contains(&path) {
                manifests.push((path, bitness.unwrap_or(usize::BITS)));
            }
        }
        tooling::register(self.is_system, &manifests).context("cannot write to the registry")
    }

    /// Whether to remove the directory once it is empty.
    fn owns_directory(&self, directory: &Path) -> bool {
        let libraries = all_library_paths(Path::new("vkpick"));
        if libraries
            .iter()
            .any(|library| directory.ends_with(library.with_file_name("")))
        {
            return true;
        }
        // For the system, the loader's package owns the manifest directories, unless they lie in our own.
        if self.is_system && self.root != self.libdir {
            return false;
        }
        let is_under = |root: &Path| directory.starts_with(self.on_disk(&root.join("vulkan")));
        is_under(&self.root) || self.priority_root.as_deref().is_some_and(is_under)
    }

    /// Also removes the directories of ours that this empties.
    pub fn remove(&self, file: &Path) -> Result<()> {
        tooling::remove_file(file).with_context(|| cannot("remove", file))?;
        self.remove_empty_directories(file);
        Ok(())
    }

    /// Those of ours above a file.
    pub fn remove_empty_directories(&self, file: &Path) {
        for directory in file.ancestors().skip(1) {
            if !self.owns_directory(directory) {
                break;
            }
            let _ = fs::remove_dir(directory);
        }
    }
}

pub const NOT_OURS: &str = "a package owns it, or it is not as vkpick wrote it";

pub fn with_advice(location: &Location, error: anyhow::Error) -> anyhow::Error {
    let is_denied = error
        .downcast_ref::<io::Error>()
        .is_some_and(|cause| cause.kind() == ErrorKind::PermissionDenied);
    if is_denied && location.is_live_system() {
        return anyhow!("{error:#}; {}", tooling::NEEDS_RIGHTS);
    }
    error
}

pub fn left(library: &Path) -> String {
    format!(
        "left {}, since nothing shows that vkpick wrote it",
        library.display()
    )
}

//! Where an install lives, and which of the files there are ours.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use vkpick::LAYER_NAME;
use vkpick::platform::tooling;

use crate::args::ScopeArgs;
use crate::files::cannot;
use crate::install::flatpak::Flatpak;
use crate::install::payload::{WORD_SIZES, library_path, manifest_path};
use crate::install::receipt::Receipt;
use crate::survey::manifests::Manifest;

/// Every field that release 0.1.0 put in a manifest.
const FORMAT_1_FIELDS: [&str; 9] = [
    "name",
    "type",
    "library_path",
    "api_version",
    "implementation_version",
    "description",
    "disable_environment",
    "library_arch",
    "enable_environment",
];

pub struct Location {
    pub is_system: bool,
    /// The folder that holds `vulkan/`.
    pub root: PathBuf,
    /// A second such folder, which is searched before any other.
    pub foremost: Option<PathBuf>,
    /// Our own folder: it holds the receipt, and by default the library.
    pub libdir: PathBuf,
    pub destdir: Option<PathBuf>,
    pub flatpak: Option<Flatpak>,
}

/// The files that are at a location now, with their paths on disk.
#[derive(Default)]
pub struct Holdings {
    pub receipt: Receipt,
    /// Manifests first, so that none is ever left naming a missing library.
    pub ours: Vec<PathBuf>,
    /// Manifests with our file names that a package or the user wrote or changed.
    pub foreign: Vec<PathBuf>,
    /// Libraries that manifests of ours name, but that nothing shows we wrote.
    pub unproven: Vec<PathBuf>,
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(path).with_context(|| cannot("use", path))
}

pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Location {
    pub fn new(scope: &ScopeArgs) -> Result<Self> {
        if let Some(flatpak) = scope.flatpak.as_deref().map(Flatpak::new).transpose()? {
            let (root, foremost) = (flatpak.data.clone(), Some(flatpak.config.clone()));
            return Ok(Self {
                is_system: false,
                libdir: root.join("vkpick"),
                root,
                foremost,
                destdir: None,
                flatpak: Some(flatpak),
            });
        }
        let destdir = scope.destdir.as_deref().map(absolute).transpose()?;
        Ok(Self {
            destdir,
            ..Self::live(scope.system)?
        })
    }

    pub fn live(is_system: bool) -> Result<Self> {
        let (root, libdir) =
            tooling::install_folders(is_system).context("HOME is not set to an absolute path")?;
        let foremost = tooling::foremost_root().filter(|foremost| !is_system && *foremost != root);
        Ok(Self {
            is_system,
            root,
            foremost,
            libdir,
            destdir: None,
            flatpak: None,
        })
    }

    /// Whether the programs that this command could start would use it.
    pub fn is_live(&self) -> bool {
        self.destdir.is_none() && self.flatpak.is_none()
    }

    pub fn on_disk(&self, path: &Path) -> PathBuf {
        let below_root = path.components().filter(|part| {
            matches!(
                part,
                path::Component::Normal(_) | path::Component::ParentDir
            )
        });
        self.destdir.as_ref().map_or(path.to_owned(), |destdir| {
            destdir.join(below_root.collect::<PathBuf>())
        })
    }

    /// Staged files belong to a package, so they get none.
    pub fn receipt_path(&self) -> Option<PathBuf> {
        self.destdir
            .is_none()
            .then(|| self.libdir.join("receipt.json"))
    }

    /// The manifests with our file names under one root, whoever wrote them.
    fn manifests_in(&self, root: &Path) -> impl Iterator<Item = PathBuf> {
        let names = ["implicit", "explicit"]
            .map(|kind| WORD_SIZES.map(|size| manifest_path(root, kind, size)));
        names
            .into_iter()
            .flatten()
            .map(|path| self.on_disk(&path))
            .filter(|path| is_taken(path))
    }

    pub fn manifests(&self) -> Vec<Manifest> {
        self.manifests_in(&self.root)
            .flat_map(|path| Manifest::read(&path))
            .collect()
    }

    /// Whether a manifest that no receipt lists is ours all the same: one that we staged, or one of
    /// release 0.1.0, which wrote no receipts.
    fn is_unreceipted_install(&self, manifest: &Manifest) -> bool {
        let is_packaged = || {
            manifest
                .library()
                .is_none_or(|it| !it.is_absolute() || tooling::belongs_to_packages(&it))
        };
        let is_format_1 = manifest
            .field_names
            .iter()
            .all(|field| FORMAT_1_FIELDS.contains(&field.as_str()));
        let may_be_a_package = self.is_system && self.destdir.is_none();
        manifest.name() == LAYER_NAME
            && !manifest.path.is_symlink()
            && (!may_be_a_package || (is_format_1 && !is_packaged()))
    }

    pub fn holdings(&self) -> Holdings {
        let receipt = self
            .receipt_path()
            .and_then(|path| Receipt::read(&path))
            .unwrap_or_default();
        let is_ours = |path: &PathBuf| match receipt.lists(path) {
            true => receipt.vouches_for(path),
            false => {
                matches!(&Manifest::read(path)[..], [manifest] if self.is_unreceipted_install(manifest))
            }
        };
        let foremost = self
            .foremost
            .iter()
            .flat_map(|root| self.manifests_in(root))
            .filter(|path| receipt.lists(path));
        let (mut ours, foreign): (Vec<PathBuf>, Vec<PathBuf>) = self
            .manifests_in(&self.root)
            .chain(foremost)
            .partition(is_ours);
        let named_by = |manifests: &[PathBuf]| -> Vec<PathBuf> {
            let manifests = manifests.iter().flat_map(|path| Manifest::read(path));
            manifests
                .filter_map(|manifest| Some(self.on_disk(&manifest.library()?)))
                .collect()
        };
        let (named, still_needed) = (named_by(&ours), named_by(&foreign));
        // In our own folder a library may have been stripped or damaged since, and is still ours.
        let usual = WORD_SIZES.map(|size| self.on_disk(&library_path(&self.libdir, size)));
        let is_our_library = |path: &Path| {
            receipt.vouches_for(path)
                || (usual.iter().any(|it| it == path)
                    && (receipt.lists(path) || named.iter().any(|it| it == path)))
        };
        let mut unproven = Vec::new();
        let listed = receipt
            .paths()
            .filter(|path| path.ends_with(tooling::LIBRARY_NAME));
        for library in named
            .iter()
            .map(PathBuf::as_path)
            .chain(listed)
            .map(Path::to_owned)
        {
            let list = if is_our_library(&library) {
                &mut ours
            } else {
                &mut unproven
            };
            if is_taken(&library) && !list.contains(&library) && !still_needed.contains(&library) {
                list.push(library);
            }
        }
        Holdings {
            receipt,
            ours,
            foreign,
            unproven,
        }
    }

    /// Tells the system of the manifests among these files, where their place is not enough, and of those that are gone.
    pub fn register(&self, files: &[PathBuf]) -> Result<()> {
        let all = ["implicit", "explicit"]
            .map(|kind| WORD_SIZES.map(|size| (manifest_path(&self.root, kind, size), size)));
        let manifests: Vec<(PathBuf, u32)> = all
            .into_iter()
            .flatten()
            .filter(|(path, _)| files.contains(path))
            .collect();
        if self.is_live() {
            tooling::register(self.is_system, &manifests).context("cannot write to the registry")
        } else {
            Ok(())
        }
    }

    /// Also removes the folders of ours that this empties.
    pub fn remove(&self, file: &Path) -> Result<()> {
        tooling::remove_file(file).with_context(|| cannot("remove", file))?;
        // For the system, the loader's package owns the manifest folders, unless they lie in our own.
        let may_prune = !self.is_system || self.root == self.libdir;
        let mut roots = [&self.root]
            .into_iter()
            .chain(&self.foremost)
            .filter(|_| may_prune);
        let vulkan = roots.find_map(|root| {
            Some(self.on_disk(&root.join("vulkan"))).filter(|it| file.starts_with(it))
        });
        let is_ours = |folder: &&Path| {
            ["vkpick", "vkpick/lib32"]
                .iter()
                .any(|name| folder.ends_with(name))
                || vulkan
                    .as_ref()
                    .is_some_and(|vulkan| folder.starts_with(vulkan))
        };
        file.ancestors()
            .skip(1)
            .take_while(is_ours)
            .for_each(|folder| drop(fs::remove_dir(folder)));
        Ok(())
    }
}

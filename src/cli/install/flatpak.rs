//! The layer in Flatpak's sandboxes.
//!
//! One application gets an install of its own. To cover all, the user's install is shown to every sandbox, by
//! grants for its manifest and its library.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use vkpick::LAYER_NAME;
use vkpick::system::platform::{self, OWN, tooling};

use super::overrides::{LIBRARY_GRANT, Overrides, POLICY_GRANT, grant_for};
use super::payload::all_manifest_paths;
use crate::diagnostic::Kind;
use crate::files::cannot;
use crate::manifests::Manifest;
use crate::output::{self, Page};
use crate::sandbox::application_id;

const NO_HOME: &str = "there is no home directory for Flatpak here";

pub struct Flatpak {
    /// XDG_CONFIG_HOME in the sandbox, which the loader searches before the runtime's directories.
    pub config: PathBuf,
    pub data: PathBuf,
    pub overrides: Overrides,
    id: String,
}

fn names_in(directory: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    entries.flat_map(|entry| entry.file_name().into_string())
}

/// The IDs of the applications of the user's installation and the system's.
fn installed() -> BTreeSet<String> {
    let installations = tooling::flatpak_directories("")
        .into_iter()
        .flatten()
        .skip(1);
    installations
        .flat_map(|it| names_in(&it.join("app")))
        .collect()
}

/// The installed applications that lack the layer.
pub fn uncovered() -> Vec<String> {
    let lacks_it = |app: &String| Flatpak::new(app).is_ok_and(|it| it.manifests().is_empty());
    installed().into_iter().filter(lacks_it).collect()
}

/// Those of every application, also of one that is installed later.
pub fn global_overrides() -> Result<Overrides> {
    let [_, user, _] = tooling::flatpak_directories("").context(NO_HOME)?;
    Ok(Overrides(user.join("overrides/global")))
}

pub fn are_all_covered() -> bool {
    global_overrides().is_ok_and(|overrides| overrides.has(LIBRARY_GRANT))
}

/// Flatpak passes over a grant for a directory that does not exist.
fn make_policy_directory() -> Result<PathBuf> {
    let directory =
        platform::user_directory(&OWN).context("HOME is not set to an absolute path")?;
    fs::create_dir_all(&directory).with_context(|| cannot("write", &directory))?;
    Ok(directory)
}

/// The user's implicit manifests that a sandbox can be shown.
fn shareable_manifests() -> Vec<PathBuf> {
    let root = tooling::priority_root(false).unwrap_or_default();
    let paths = all_manifest_paths(&root).into_iter().map(|(path, _)| path);
    paths.filter(|path| path.is_file()).collect()
}

/// Shows every application the user's install, which has its manifests in the priority root, and their policy.
pub fn cover_all(page: &mut Page) -> Result<()> {
    let directory = make_policy_directory()?;
    for flatpak in Flatpak::all() {
        flatpak.warn_of_private_policy(&directory);
    }
    let mut grants = vec![POLICY_GRANT.to_owned(), LIBRARY_GRANT.to_owned()];
    grants.extend(shareable_manifests().iter().map(|path| grant_for(path)));
    global_overrides()?.set(&grants, page)
}

/// Flatpak leaves an empty file where it has shown a manifest.
pub fn is_mount_point(manifest: &Path) -> bool {
    manifest.metadata().is_ok_and(|file| file.len() == 0)
}

impl Flatpak {
    pub fn new(app: &str) -> Result<Self> {
        let [own, user, _] =
            tooling::flatpak_directories(&application_id(app)?).context(NO_HOME)?;
        Ok(Self {
            config: own.join("config"),
            data: own.join("data"),
            overrides: Overrides(user.join("overrides").join(app)),
            id: app.to_owned(),
        })
    }

    /// Every application that has a directory in the home.
    pub fn all() -> Vec<Self> {
        let directories = tooling::flatpak_directories("").into_iter();
        let apps = directories.flat_map(|[of_all, ..]| names_in(&of_all));
        apps.flat_map(|app| Self::new(&app)).collect()
    }

    /// Those of our layer that the application's loader finds first.
    pub fn manifests(&self) -> Vec<Manifest> {
        let mut paths = Vec::from_iter(
            all_manifest_paths(&self.config)
                .into_iter()
                .map(|(path, _)| path),
        );
        if are_all_covered() {
            paths = shareable_manifests();
        }
        let mut layers: Vec<Manifest> =
            paths.iter().flat_map(|path| Manifest::read(path)).collect();
        layers.retain(|layer| layer.name() == LAYER_NAME);
        layers
    }

    /// The loader would complain of them. One that is still granted stays, since a running application would
    /// lose the manifest with it.
    pub fn remove_mount_points(&self) {
        let global = global_overrides();
        for (path, _) in all_manifest_paths(&self.config) {
            let is_granted = global.as_ref().is_ok_and(|it| it.has(&grant_for(&path)));
            if !is_granted && is_mount_point(&path) {
                let _ = fs::remove_file(&path);
            }
        }
    }

    fn warn_of_private_policy(&self, directory: &Path) {
        let private = self.config.join("vkpick/policy.toml");
        if private.exists() {
            output::warn(&Kind::Sandbox.problem(format!(
                "{} is now covered by {}; move what you need there",
                private.display(),
                directory.display()
            )));
        }
    }

    pub fn is_known(&self) -> bool {
        self.config.with_file_name("").exists() || installed().contains(&self.id)
    }

    pub fn share_policy(&self, page: &mut Page) -> Result<()> {
        self.warn_of_private_policy(&make_policy_directory()?);
        self.overrides.set(&[POLICY_GRANT.to_owned()], page)
    }
}

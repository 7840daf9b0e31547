//! The layer in Flatpak's sandboxes.
//!
//! One application gets an install of its own. To cover all, the user's install is shown to every sandbox, by
//! grants for the directories of its manifest and its library.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use vkpick::LAYER_NAME;
use vkpick::system::platform::{self, OWN, tooling};

use super::overrides::Overrides;
use super::payload::all_manifest_paths;
use crate::diagnostic::Kind;
use crate::files::cannot;
use crate::manifests::Manifest;
use crate::output::{self, Page};
use crate::sandbox::application_id;

const NO_HOME: &str = "there is no home directory for Flatpak here";

// Each shows a directory in the sandbox, at its own path and under the application's XDG directories.
const POLICY: &str = "xdg-config/vkpick:ro";
const LIBRARY: &str = "xdg-data/vkpick:ro";
/// Flatpak shows nothing deeper to an application that lacks the directories above it, as a new one does.
const MANIFESTS: &str = "xdg-config/vulkan:ro";
const FOR_ALL: [&str; 3] = [POLICY, LIBRARY, MANIFESTS];
/// For an application whose own manifests that would cover.
const OWN_MANIFESTS: &str = "!xdg-config/vulkan";

pub struct Flatpak {
    /// XDG_CONFIG_HOME in the sandbox, which the loader searches before the runtime's directories.
    pub config: PathBuf,
    pub data: PathBuf,
    overrides: Overrides,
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
fn global_overrides() -> Result<Overrides> {
    let [_, user, _] = tooling::flatpak_directories("").context(NO_HOME)?;
    Ok(Overrides(user.join("overrides/global")))
}

pub fn are_all_covered() -> bool {
    global_overrides().is_ok_and(|overrides| overrides.has(LIBRARY))
}

/// Flatpak passes over a grant for a directory that does not exist.
fn make_policy_directory() -> Result<PathBuf> {
    let directory =
        platform::user_directory(&OWN).context("HOME is not set to an absolute path")?;
    fs::create_dir_all(&directory).with_context(|| cannot("write", &directory))?;
    Ok(directory)
}

/// A file under this root's `vulkan/` that is not ours.
fn foreign_manifest(root: &Path) -> Option<PathBuf> {
    for kind in names_in(&root.join("vulkan")) {
        let directory = root.join("vulkan").join(kind);
        if let Some(name) = names_in(&directory).find(|name| !name.starts_with("VkLayer_vkpick")) {
            return Some(directory.join(name));
        }
    }
    None
}

/// Fails if the user's install cannot be shown to every application, without any other driver or layer.
pub fn check_sharing() -> Result<()> {
    if !global_overrides()?.has(LIBRARY)
        && let Some(file) = tooling::priority_root(false).and_then(|root| foreign_manifest(&root))
    {
        bail!(
            "every Flatpak would get {} too; move it to the same place under ~/.local/share, or name each application",
            file.display()
        );
    }
    Ok(())
}

/// Shows every application the user's policy and install, which has its manifests in the priority root.
pub fn cover_all(page: &mut Page) -> Result<()> {
    let directory = make_policy_directory()?;
    for flatpak in Flatpak::all() {
        flatpak.warn_of_private_policy(&directory);
    }
    global_overrides()?.grant(&FOR_ALL, page)
}

pub fn uncover_all(page: &mut Page) -> Result<()> {
    global_overrides()?.withdraw(&FOR_ALL, page)
}

fn manifests_under(root: &Path) -> Vec<Manifest> {
    let paths = all_manifest_paths(root).into_iter();
    let mut layers: Vec<Manifest> = paths.flat_map(|(path, _)| Manifest::read(&path)).collect();
    layers.retain(|layer| layer.name() == LAYER_NAME);
    layers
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
        match tooling::priority_root(false) {
            Some(shared) if are_all_covered() && !self.overrides.has(OWN_MANIFESTS) => {
                manifests_under(&shared)
            }
            _ => manifests_under(&self.config),
        }
    }

    /// Then it needs an install of its own, even where all are covered.
    pub fn has_own_manifests(&self) -> bool {
        foreign_manifest(&self.config).is_some()
    }

    pub fn keep_own_manifests(&self, page: &mut Page) -> Result<()> {
        self.overrides.grant(&[OWN_MANIFESTS], page)
    }

    /// Takes back what its own install needed.
    pub fn withdraw_grants(&self, page: &mut Page) -> Result<()> {
        self.overrides.withdraw(&[POLICY, OWN_MANIFESTS], page)
    }

    /// The inventories that the layer has made in it.
    pub fn clear_cache(&self) {
        let cache = self.config.with_file_name("cache").join("vkpick");
        for name in names_in(&cache).filter(|name| name.starts_with("drivers-")) {
            let _ = fs::remove_file(cache.join(name));
        }
        let _ = fs::remove_dir(cache);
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
        self.overrides.grant(&[POLICY], page)
    }
}

//! An install inside one Flatpak application's sandbox.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use vkpick::LAYER_NAME;
use vkpick::system::platform::{self, OWN, tooling};

use super::payload::all_manifest_paths;
use crate::diagnostic::Kind;
use crate::files::{self, cannot};
use crate::manifests::Manifest;
use crate::output::{self, Page};
use crate::sandbox::is_application_id;

/// Shows the user's policy directory in the sandbox, at the place where the layer looks for it.
const GRANT: &str = "xdg-config/vkpick:ro";
const GROUP: &str = "[Context]";
const KEY: &str = "filesystems=";

pub struct Flatpak {
    /// XDG_CONFIG_HOME in the sandbox, which the loader searches before the runtime's directories.
    pub config: PathBuf,
    pub data: PathBuf,
    overrides: PathBuf,
    is_known: bool,
}

/// The places of the lines under the heading `GROUP`, which is added if it is missing.
fn find_or_add_group(lines: &mut Vec<String>) -> Range<usize> {
    let Some(heading) = lines.iter().position(|line| line.trim() == GROUP) else {
        lines.push(GROUP.to_owned());
        return lines.len()..lines.len();
    };
    let start = heading + 1;
    let body = lines[start..]
        .iter()
        .take_while(|line| !line.starts_with('['));
    start..start + body.count()
}

/// The entries of a line like `filesystems=home;/mnt;`, apart from our grant.
fn other_entries(line: &str) -> Vec<String> {
    let (_, list) = line.split_once('=').unwrap_or_default();
    list.trim()
        .split_terminator(';')
        .filter(|entry| *entry != GRANT)
        .map(str::to_owned)
        .collect()
}

/// The text of an override file with our grant in it, or without. `flatpak override` cannot take one
/// entry out again, so the file is edited here, as other tools do.
fn with_grant(text: &str, is_granted: bool) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let mut group = find_or_add_group(&mut lines);
    let old_place = group
        .clone()
        .find(|place| lines[*place].replace(' ', "").starts_with(KEY));

    let mut entries = Vec::new();
    if let Some(place) = old_place {
        entries = other_entries(&lines.remove(place));
        group.end -= 1;
    }
    if is_granted {
        entries.push(GRANT.to_owned());
    }

    if !entries.is_empty() {
        let line = format!("{KEY}{};", entries.join(";"));
        lines.insert(old_place.unwrap_or(group.start), line);
    } else if group.is_empty() {
        let heading = group.start - 1;
        lines.remove(heading);
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

impl Flatpak {
    pub fn new(app: &str) -> Result<Self> {
        ensure!(
            is_application_id(app),
            "{app} is no application ID like org.example.App; `flatpak list --app` shows them"
        );
        let [own, user, system] = tooling::flatpak_directories(app)
            .context("there is no home directory for Flatpak here")?;
        let is_installed_in = |installation: &PathBuf| installation.join("app").join(app).exists();
        let is_known = own.exists() || is_installed_in(&user) || is_installed_in(&system);
        Ok(Self {
            config: own.join("config"),
            data: own.join("data"),
            overrides: user.join("overrides").join(app),
            is_known,
        })
    }

    /// Every application that has a directory in the home.
    pub fn all() -> Vec<Self> {
        let directories = tooling::flatpak_directories("");
        let entries = directories.and_then(|[of_all, ..]| of_all.read_dir().ok());
        let apps = entries.into_iter().flatten().flatten();
        apps.filter_map(|app| Self::new(app.file_name().to_str()?).ok())
            .collect()
    }

    /// Those of our layer that the application's loader finds first.
    pub fn manifests(&self) -> Vec<Manifest> {
        let paths = all_manifest_paths(&self.config).into_iter();
        let mut layers: Vec<Manifest> = paths.flat_map(|(path, _)| Manifest::read(&path)).collect();
        layers.retain(|layer| layer.name() == LAYER_NAME);
        layers
    }

    pub fn set_grant(&self, is_granted: bool, page: &mut Page) -> Result<()> {
        let path = &self.overrides;
        let before = if path.exists() {
            fs::read_to_string(path).with_context(|| cannot("read", path))?
        } else {
            String::new()
        };
        if before.contains(GRANT) == is_granted {
            return Ok(());
        }
        let after = with_grant(&before, is_granted);
        if after.is_empty() && !path.is_symlink() {
            fs::remove_file(path).with_context(|| cannot("remove", path))?;
        } else {
            files::rewrite(&[(path, after)])?;
        }
        let verb = if is_granted { "granted" } else { "withdrew" };
        page.line(&format!("{verb} {GRANT} in {}", path.display()));
        Ok(())
    }

    pub fn share_policy(&self, page: &mut Page) -> Result<()> {
        // Flatpak passes over a directory that does not exist.
        let directory =
            platform::user_directory(&OWN).context("HOME is not set to an absolute path")?;
        fs::create_dir_all(&directory).with_context(|| cannot("write", &directory))?;
        let private = self.config.join("vkpick/policy.toml");
        if private.exists() {
            output::warn(&Kind::Sandbox.problem(format!(
                "{} is now covered by {}; move what you need there",
                private.display(),
                directory.display()
            )));
        }
        if !self.is_known {
            output::warn(&Kind::Sandbox.problem("no application of that ID is installed yet; `flatpak list --app` shows those that are"));
        }
        self.set_grant(true, page)
    }
}

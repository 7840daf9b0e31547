//! An install inside one Flatpak application's sandbox.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use vkpick::platform::{self, tooling};

use crate::files::{self, cannot};
use crate::output::{self, Page};

/// Shows the user's policy folder in the sandbox, at the place where the layer looks for it.
const GRANT: &str = "xdg-config/vkpick:ro";
const GROUP: &str = "[Context]";
const KEY: &str = "filesystems=";

pub struct Flatpak {
    /// XDG_CONFIG_HOME in the sandbox, which the loader searches before the runtime's folders.
    pub config: PathBuf,
    pub data: PathBuf,
    overrides: PathBuf,
    is_known: bool,
}

/// The text of an override file with our grant in it, or without. `flatpak override` cannot take one
/// entry out again, so the file is edited here, as other tools do.
fn with_grant(text: &str, is_granted: bool) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let group = lines
        .iter()
        .position(|line| line.trim() == GROUP)
        .unwrap_or_else(|| {
            lines.push(GROUP.to_owned());
            lines.len() - 1
        });
    let length = lines[group + 1..]
        .iter()
        .take_while(|line| !line.starts_with('['))
        .count();
    let place =
        (group + 1..=group + length).find(|at| lines[*at].replace(' ', "").starts_with(KEY));
    let before = place.map(|at| lines.remove(at)).unwrap_or_default();
    let theirs = before
        .split_once('=')
        .unwrap_or_default()
        .1
        .trim()
        .split_terminator(';')
        .filter(|entry| *entry != GRANT);
    let entries: String = theirs
        .chain(is_granted.then_some(GRANT))
        .flat_map(|entry| [entry, ";"])
        .collect();
    if !entries.is_empty() {
        lines.insert(place.unwrap_or(group + 1), format!("{KEY}{entries}"));
    } else if length == usize::from(place.is_some()) {
        lines.remove(group);
    }
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

impl Flatpak {
    pub fn new(app: &str) -> Result<Self> {
        let is_part = |part: &str| {
            !part.is_empty()
                && part
                    .bytes()
                    .all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
        };
        ensure!(
            app.split('.').count() > 2 && app.split('.').all(is_part),
            "{app} is no application ID like org.example.App; `flatpak list --app` shows them"
        );
        let [own, user, system] =
            tooling::flatpak_folders(app).context("there is no home folder for Flatpak here")?;
        let is_known = own.exists()
            || [&user, &system]
                .iter()
                .any(|installation| installation.join("app").join(app).exists());
        Ok(Self {
            config: own.join("config"),
            data: own.join("data"),
            overrides: user.join("overrides").join(app),
            is_known,
        })
    }

    pub fn set_grant(&self, is_granted: bool, page: &mut Page) -> Result<()> {
        let path = &self.overrides;
        let before = if path.exists() {
            fs::read_to_string(path).with_context(|| cannot("read", path))?
        } else {
            String::new()
        };
        let after = with_grant(&before, is_granted);
        if before.contains(GRANT) == is_granted {
            return Ok(());
        }
        let written = match after.is_empty() {
            true => fs::remove_file(path),
            false => fs::create_dir_all(path.with_file_name(""))
                .and_then(|()| files::rewrite(path, before.as_bytes(), after.as_bytes())),
        };
        written.with_context(|| cannot("write", path))?;
        page.line(&format!(
            "{} {GRANT} in {}",
            if is_granted { "granted" } else { "withdrew" },
            path.display()
        ));
        Ok(())
    }

    pub fn share_policy(&self, page: &mut Page) -> Result<()> {
        // Flatpak passes over a folder that does not exist.
        let folder = platform::user_folder().context("HOME is not set to an absolute path")?;
        fs::create_dir_all(&folder).with_context(|| cannot("write", &folder))?;
        let private = self.config.join("vkpick/policy.toml");
        if private.exists() {
            output::warn(&format_args!(
                "{} is now covered by {}; move what you need there",
                private.display(),
                folder.display()
            ));
        }
        if !self.is_known {
            output::warn(
                &"no application of that ID is installed yet; `flatpak list --app` shows those that are",
            );
        }
        self.set_grant(true, page)
    }
}

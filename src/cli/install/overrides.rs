//! Our grants in a file of Flatpak's overrides.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files::{self, cannot};
use crate::output::Page;

/// Each shows a directory in the sandbox, at its own path and under the application's XDG directories.
pub const POLICY_GRANT: &str = "xdg-config/vkpick:ro";
pub const LIBRARY_GRANT: &str = "xdg-data/vkpick:ro";
/// The start of a grant that shows one manifest, where the sandbox's loader finds it before Mesa's.
const MANIFEST_GRANT: &str = "xdg-config/vulkan/implicit_layer.d/";
const GROUP: &str = "[Context]";
const KEY: &str = "filesystems=";

pub struct Overrides(pub PathBuf);

pub fn grant_for(manifest: &Path) -> String {
    let name = manifest.file_name().unwrap_or_default();
    format!("{MANIFEST_GRANT}{}:ro", name.display())
}

fn is_ours(entry: &str) -> bool {
    let name = entry.strip_prefix(MANIFEST_GRANT).unwrap_or_default();
    [POLICY_GRANT, LIBRARY_GRANT].contains(&entry) || name.starts_with("VkLayer_vkpick")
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

/// Makes these our only grants among the lines, and gives those that were there. `flatpak override` cannot take
/// one entry out again, so the file is edited here, as other tools do.
fn replace_grants(lines: &mut Vec<String>, grants: &[String]) -> Vec<String> {
    let mut group = find_or_add_group(lines);
    let old_place = group
        .clone()
        .find(|place| lines[*place].replace(' ', "").starts_with(KEY));

    let mut entries = Vec::new();
    if let Some(place) = old_place {
        let line = lines.remove(place);
        let (_, list) = line.split_once('=').unwrap_or_default();
        entries.extend(list.trim().split_terminator(';').map(str::to_owned));
        group.end -= 1;
    }
    let old = entries.extract_if(.., |entry| is_ours(entry)).collect();
    entries.extend_from_slice(grants);

    if !entries.is_empty() {
        let line = format!("{KEY}{};", entries.join(";"));
        lines.insert(old_place.unwrap_or(group.start), line);
    } else if group.is_empty() {
        let heading = group.start - 1;
        lines.remove(heading);
    }
    old
}

impl Overrides {
    fn lines(&self) -> Result<Vec<String>> {
        if !self.0.exists() {
            return Ok(Vec::new());
        }
        let text = fs::read_to_string(&self.0).with_context(|| cannot("read", &self.0))?;
        Ok(text.lines().map(str::to_owned).collect())
    }

    pub fn has(&self, grant: &str) -> bool {
        let ours = replace_grants(&mut self.lines().unwrap_or_default(), &[]);
        ours.iter().any(|entry| entry == grant)
    }

    /// Leaves every other line and entry as it is.
    pub fn set(&self, grants: &[String], page: &mut Page) -> Result<()> {
        let (path, mut lines) = (&self.0, self.lines()?);
        let mut old = replace_grants(&mut lines, grants);
        if old.len() == grants.len() && grants.iter().all(|grant| old.contains(grant)) {
            return Ok(());
        }
        if lines.is_empty() && !path.is_symlink() {
            fs::remove_file(path).with_context(|| cannot("remove", path))?;
        } else {
            files::rewrite(&[(path, lines.into_iter().map(|line| line + "\n").collect())])?;
        }
        old.retain(|grant| !grants.contains(grant));
        for (verb, entries) in [("withdrew", &old[..]), ("granted", grants)] {
            if !entries.is_empty() {
                page.line(&format!(
                    "{verb} {} in {}",
                    entries.join(", "),
                    path.display()
                ));
            }
        }
        Ok(())
    }
}

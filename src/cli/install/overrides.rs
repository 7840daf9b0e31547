//! Our grants in a file of Flatpak's overrides.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::files::{self, cannot};
use crate::output::Page;

const GROUP: &str = "[Context]";
const KEY: &str = "filesystems=";

pub struct Overrides(pub PathBuf);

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

/// Lets `change` edit the entries of the line like `filesystems=home;/mnt;`, and gives its result.
/// `flatpak override` cannot take one entry out again, so the file is edited here, as other tools do.
fn with_entries<T>(lines: &mut Vec<String>, change: impl FnOnce(&mut Vec<String>) -> T) -> T {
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
    let outcome = change(&mut entries);

    if !entries.is_empty() {
        let line = format!("{KEY}{};", entries.join(";"));
        lines.insert(old_place.unwrap_or(group.start), line);
    } else if group.is_empty() {
        let heading = group.start - 1;
        lines.remove(heading);
    }
    outcome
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
        let mut lines = self.lines().unwrap_or_default();
        with_entries(&mut lines, |entries| entries.iter().any(|it| it == grant))
    }

    /// Adds them all, unless they are all there. One that the user had is then there twice, and outlasts `withdraw`.
    pub fn grant(&self, grants: &[&str], page: &mut Page) -> Result<()> {
        if grants.iter().all(|grant| self.has(grant)) {
            return Ok(());
        }
        self.edit(|entries| entries.extend(grants.iter().map(|it| it.to_string())))?;
        page.line(&format!(
            "granted {} in {}",
            grants.join(", "),
            self.0.display()
        ));
        Ok(())
    }

    pub fn withdraw(&self, grants: &[&str], page: &mut Page) -> Result<()> {
        let grants: Vec<&str> = grants.iter().copied().filter(|it| self.has(it)).collect();
        if grants.is_empty() {
            return Ok(());
        }
        self.edit(|entries| {
            for grant in &grants {
                if let Some(place) = entries.iter().rposition(|entry| entry == grant) {
                    entries.remove(place);
                }
            }
        })?;
        page.line(&format!(
            "withdrew {} in {}",
            grants.join(", "),
            self.0.display()
        ));
        Ok(())
    }

    fn edit(&self, change: impl FnOnce(&mut Vec<String>)) -> Result<()> {
        let (path, mut lines) = (&self.0, self.lines()?);
        with_entries(&mut lines, change);
        if lines.is_empty() && !path.is_symlink() {
            return fs::remove_file(path).with_context(|| cannot("remove", path));
        }
        files::rewrite(&[(path, lines.into_iter().map(|line| line + "\n").collect())])
    }
}

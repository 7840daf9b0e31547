//! Changes the user's policy file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use vkpick::core::policy::{Authority, Source, syntax};
use vkpick::system::platform::tooling;
use vkpick::system::settings;

use super::edit::Editor;
use crate::files::{self, cannot};

/// Through any links, which a dotfile manager may have put there. The last may lead to no file yet.
fn real_path(path: &Path) -> Result<PathBuf> {
    // As many as Linux follows.
    const MAX_LINKS: usize = 40;
    let mut end = std::path::absolute(path).with_context(|| cannot("use", path))?;
    for _ in 0..=MAX_LINKS {
        match fs::read_link(&end) {
            Ok(target) => end.set_file_name(target),
            Err(_) => return Ok(end.canonicalize().unwrap_or(end)),
        }
    }
    bail!("{}: its links form a loop", cannot("use", path))
}

fn check(text: &str, source: &Source) -> Result<()> {
    syntax::parse_file(text).map_err(|error| anyhow!("{}", error.within(source)))?;
    Ok(())
}

/// The text of a policy, which is valid TOML. A missing file is an empty one.
pub fn read(path: &Path, source: &Source) -> Result<String> {
    if !path.exists() {
        return Ok(String::new());
    }
    let text = settings::read_policy(source, path).map_err(|error| anyhow!("{error}"))?;
    check(&text, source)?;
    Ok(text)
}

fn change_locked<T>(path: &Path, edit: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
    let source = settings::source_of(Authority::User, path);
    let before = read(path, &source)?;
    let mut editor = Editor::new(&before);
    let outcome = edit(&mut editor).with_context(|| cannot("edit", path))?;
    let after = editor.finish();
    let limit = settings::MAX_POLICY_MIB;
    ensure!(
        after.len() as u64 <= limit << 20,
        "{} would be larger than {limit} MiB, and programs would then ignore all of it",
        path.display()
    );
    check(&after, &source).with_context(|| cannot("edit", path))?;
    if after != before {
        files::rewrite(path, before.as_bytes(), after.as_bytes())
            .with_context(|| cannot("write", path))?;
    }
    Ok(outcome)
}

/// Edits the file under a lock, so that two commands at once lose nothing.
pub fn change<T>(path: &Path, edit: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
    let path = real_path(path)?;
    let directory = path.parent().unwrap_or(&path);
    fs::create_dir_all(directory).with_context(|| cannot("write", &path))?;
    let _lock = tooling::lock_directory(directory).with_context(|| cannot("write", &path))?;
    for leftover in vkpick::system::platform::leftovers(directory) {
        // It does no harm where it must stay.
        let _ = fs::remove_file(leftover);
    }
    change_locked(&path, edit).map_err(|error| anyhow!("{error:#}; nothing was changed"))
}

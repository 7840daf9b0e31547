//! Writes files so that no reader sees half of one, and a failure leaves nothing behind.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Result;

pub const READABLE_BY_ALL: u32 = 0o644;

pub fn cannot(verb: &str, path: &Path, error: &io::Error) -> String {
    format!("cannot {verb} {}: {error}", path.display())
}

/// Files that are all written in full before any takes its name. They arrive by rename, because
/// writing over a library crashes the programs that have it loaded.
#[derive(Default)]
pub struct Batch {
    staged: Vec<(NamedTempFile, PathBuf)>,
    new_folders: Vec<PathBuf>,
}

impl Batch {
    pub fn add(&mut self, path: &Path, content: &[u8], mode: u32) -> Result<()> {
        self.stage(path, content, mode).map_err(|error| cannot("write", path, &error))
    }

    fn stage(&mut self, path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let folder = path.parent().ok_or(io::ErrorKind::InvalidFilename)?;
        let missing: Vec<&Path> = folder.ancestors().take_while(|ancestor| !ancestor.exists()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir_all(folder)?;
            self.new_folders.push(folder.to_owned());
            // Whatever the umask: other users' programs must reach a system install.
            fs::set_permissions(folder, Permissions::from_mode(0o755))?;
        }
        // The kind alone, since the error names a temporary file that the user never asked for.
        let mut file = NamedTempFile::with_prefix_in(".vkpick", folder).map_err(|error| error.kind())?;
        file.write_all(content)?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        file.as_file().sync_all()?;
        self.staged.push((file, path.to_owned()));
        Ok(())
    }

    /// In the order added.
    pub fn commit(mut self) -> Result<()> {
        for (file, path) in self.staged.drain(..) {
            file.persist(&path).map_err(|error| cannot("write", &path, &error.error))?;
        }
        self.new_folders.clear();
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.staged.clear();
        self.new_folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// Replaces one file, keeping its permissions.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let mut batch = Batch::default();
    batch.add(path, content, path.metadata().map_or(READABLE_BY_ALL, |old| old.permissions().mode()))?;
    batch.commit()
}

pub fn cache_folder() -> Option<PathBuf> {
    xdg::BaseDirectories::new().get_cache_file("vkpick").filter(|folder| folder.is_absolute())
}

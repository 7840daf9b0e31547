//! Writes files so that no reader sees half of one, and a failure leaves nothing behind.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use vkpick::platform::tooling;

pub fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}

pub fn holds(path: &Path, content: &[u8]) -> bool {
    path.is_file() && fs::read(path).is_ok_and(|found| found == content)
}

fn written_beside(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    // The kind alone, since the error names a temporary file that the user never asked for.
    let mut file =
        NamedTempFile::with_prefix_in(".vkpick", folder).map_err(|error| error.kind())?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Files that are all written in full before any takes its name. They arrive by rename, because
/// writing over a library crashes the programs that have it loaded.
#[derive(Default)]
pub struct Batch {
    /// Whether other users' programs must reach the new folders, whatever the umask.
    is_public: bool,
    staged: Vec<(NamedTempFile, PathBuf)>,
    new_folders: Vec<PathBuf>,
}

impl Batch {
    pub fn new(is_public: bool) -> Self {
        Self {
            is_public,
            staged: Vec::new(),
            new_folders: Vec::new(),
        }
    }

    pub fn add(&mut self, path: &Path, content: &[u8]) -> Result<()> {
        self.stage(path, content)
            .with_context(|| cannot("write", path))
    }

    pub fn make_folder(&mut self, folder: &Path) -> io::Result<()> {
        let missing: Vec<&Path> = folder
            .ancestors()
            .take_while(|ancestor| !ancestor.exists())
            .collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir_all(folder)?;
            self.new_folders.push(folder.to_owned());
            if self.is_public {
                tooling::let_everyone_read(folder)?;
            }
        }
        Ok(())
    }

    fn stage(&mut self, path: &Path, content: &[u8]) -> io::Result<()> {
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        self.make_folder(path.parent().ok_or(io::ErrorKind::InvalidFilename)?)?;
        let file = written_beside(path, content)?;
        tooling::let_everyone_read(file.path())?;
        self.staged.push((file, path.to_owned()));
        Ok(())
    }

    /// In the order added.
    pub fn commit(mut self) -> Result<()> {
        for (file, path) in self.staged.drain(..) {
            // Windows renames nothing over a library that is loaded.
            let placed =
                file.persist(&path)
                    .map(drop)
                    .or_else(|refusal| match refusal.error.kind() {
                        io::ErrorKind::PermissionDenied if tooling::remove_file(&path).is_ok() => {
                            refusal.file.persist(&path).map(drop).map_err(|it| it.error)
                        }
                        _ => Err(refusal.error),
                    });
            placed.with_context(|| cannot("write", &path))?;
        }
        self.new_folders.clear();
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.staged.clear();
        self.new_folders
            .iter()
            .rev()
            .for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// Writes one file of our own.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let mut batch = Batch::default();
    batch.add(path, content)?;
    batch.commit()
}

/// Changes what a user's file holds, and nothing else about it. That is done by rename if a new file
/// can be made like the old one, and otherwise in place.
pub fn rewrite(path: &Path, before: &[u8], after: &[u8]) -> io::Result<()> {
    if tooling::is_read_only(path) {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "it is read-only",
        ));
    }
    let open = || {
        File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
    };
    // This also makes a missing file, with the rights that the umask gives.
    drop(open()?);
    match written_beside(path, after) {
        Ok(new) if tooling::inherit(new.as_file(), path).is_ok() => {
            new.persist(path).map(drop).map_err(|error| error.error)
        }
        Err(error) if error.kind() != io::ErrorKind::PermissionDenied => Err(error),
        _ => {
            let write = |content: &[u8]| {
                let mut file = open()?;
                file.write_all(content)?;
                file.set_len(content.len() as u64)?;
                file.sync_all()
            };
            write(after).inspect_err(|_| drop(write(before)))
        }
    }
}

//! Writes files so that no reader sees half of one, and a failure leaves nothing behind.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};
use vkpick::system::platform::{leftovers, temporary_prefix, tooling};

pub struct NewFile<'a> {
    pub path: PathBuf,
    /// What a reader gets from it.
    pub content: Cow<'a, [u8]>,
    /// Makes it a symbolic link to a file with that content.
    pub link_target: Option<PathBuf>,
}

impl<'a> NewFile<'a> {
    pub fn new(path: PathBuf, content: impl Into<Cow<'a, [u8]>>) -> Self {
        Self {
            path,
            content: content.into(),
            link_target: None,
        }
    }

    /// Whether it is there already. A link is, whatever its target holds.
    pub fn exists(&self) -> bool {
        match &self.link_target {
            Some(target) => self.path.read_link().is_ok_and(|found| found == *target),
            None => {
                self.path.is_file()
                    && fs::read(&self.path).is_ok_and(|found| found == *self.content)
            }
        }
    }
}

/// The start of an error message, such as "cannot write /etc/x".
pub fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}

/// Writes a temporary file in the directory of `path`, from where a rename can put it in place.
fn written_beside(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let directory = path.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    // Keep only the error's kind: its text names a temporary file that the user never asked for.
    let mut file = NamedTempFile::with_prefix_in(temporary_prefix(content), directory)
        .map_err(|error| error.kind())?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// The same for a symbolic link.
fn linked_beside(path: &Path, target: &Path) -> io::Result<TempPath> {
    let directory = path.parent().ok_or(io::ErrorKind::InvalidFilename)?;
    let link = tempfile::Builder::new()
        .prefix(&temporary_prefix(target.as_os_str().as_encoded_bytes()))
        .make_in(directory, |link| tooling::symlink(target, link));
    Ok(link.map_err(|error| error.kind())?.into_temp_path())
}

/// The temporary files in the directories of these.
pub fn leftovers_beside(files: &[PathBuf]) -> Vec<PathBuf> {
    let directories: BTreeSet<&Path> = files.iter().filter_map(|file| file.parent()).collect();
    directories.into_iter().flat_map(leftovers).collect()
}

fn put_in_place(file: TempPath, path: &Path) -> io::Result<()> {
    let Err(refusal) = file.persist(path) else {
        return Ok(());
    };
    if refusal.error.kind() != io::ErrorKind::PermissionDenied {
        return Err(refusal.error);
    }
    // Windows renames nothing over a library that is loaded, so get the old file out of the way.
    if tooling::remove_file(path).is_err() {
        return Err(refusal.error);
    }
    refusal.path.persist(path)?;
    Ok(())
}

/// Files that are all written in full before any takes its name. They arrive by rename, because
/// writing over a library crashes the programs that have it loaded.
#[derive(Default)]
pub struct Batch {
    /// Whether other users' programs must reach the new directories, whatever the umask.
    is_public: bool,
    staged: Vec<(TempPath, PathBuf)>,
    new_directories: Vec<PathBuf>,
}

impl Batch {
    pub fn new(is_public: bool) -> Self {
        Self {
            is_public,
            staged: Vec::new(),
            new_directories: Vec::new(),
        }
    }

    pub fn add(&mut self, file: &NewFile<'_>) -> Result<()> {
        self.stage(file)
            .with_context(|| cannot("write", &file.path))
    }

    /// Makes a directory and its missing parents. They are removed again unless the batch is committed.
    pub fn make_directory(&mut self, directory: &Path) -> io::Result<()> {
        let missing: Vec<&Path> = directory
            .ancestors()
            .take_while(|ancestor| !ancestor.exists())
            .collect();
        for directory in missing.into_iter().rev() {
            fs::create_dir_all(directory)?;
            self.new_directories.push(directory.to_owned());
            if self.is_public {
                tooling::let_everyone_read(directory)?;
            }
        }
        Ok(())
    }

    fn stage(&mut self, file: &NewFile<'_>) -> io::Result<()> {
        let path = &file.path;
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        self.make_directory(path.parent().ok_or(io::ErrorKind::InvalidFilename)?)?;
        let temporary = if let Some(target) = &file.link_target {
            linked_beside(path, target)?
        } else {
            let written = written_beside(path, &file.content)?.into_temp_path();
            tooling::let_everyone_read(&written)?;
            written
        };
        self.staged.push((temporary, path.to_owned()));
        Ok(())
    }

    /// Gives the files their names, in the order added.
    pub fn commit(mut self) -> Result<()> {
        for (file, path) in self.staged.drain(..) {
            put_in_place(file, &path).with_context(|| cannot("write", &path))?;
        }
        self.new_directories.clear();
        Ok(())
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.staged.clear();
        for directory in self.new_directories.iter().rev() {
            let _ = fs::remove_dir(directory);
        }
    }
}

/// Writes one file of our own.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let mut batch = Batch::default();
    batch.add(&NewFile::new(path.to_owned(), content))?;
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
    // This also makes a missing file, with the rights that the umask gives.
    open_for_writing(path)?;
    match written_beside(path, after) {
        Ok(new) => {
            if tooling::inherit(new.as_file(), path).is_ok() {
                new.persist(path)?;
                return Ok(());
            }
        }
        // The file may be writable though its directory is not.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        Err(error) => return Err(error),
    }
    if let Err(error) = write_in_place(path, after) {
        // Try not to leave half of the new text.
        let _ = write_in_place(path, before);
        return Err(error);
    }
    Ok(())
}

fn open_for_writing(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}

fn write_in_place(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = open_for_writing(path)?;
    // Blank lines cover the old tail, so the text is whole even if the file is never cut.
    let old_length = usize::try_from(file.metadata()?.len()).map_err(io::Error::other)?;
    let mut padded = content.to_vec();
    padded.resize(old_length.max(content.len()), b'\n');
    file.write_all(&padded)?;
    file.set_len(content.len() as u64)?;
    file.sync_all()
}

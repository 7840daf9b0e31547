//! Writes files so that no reader sees half of one, and a failure leaves nothing behind.

use std::borrow::Cow;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use tempfile::{Builder, TempPath};
use vkpick::system::platform::{TEMPORARY_PREFIX, tooling};

pub const UNCHANGED: &str = "nothing was changed";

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

/// Makes a temporary file in the directory of `path`, from where a rename can put it in place.
fn beside<T>(path: &Path, make: impl Fn(&Path) -> io::Result<T>) -> io::Result<(T, TempPath)> {
    let made = Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .make_in(path.with_file_name(""), make);
    // Keep only the error's kind: its text may name a file that the user never asked for.
    Ok(made.map_err(|error| error.kind())?.into_parts())
}

fn written_beside(path: &Path, bytes: &[u8], rights: Option<Permissions>) -> io::Result<TempPath> {
    let (mut file, temporary) = beside(path, |new| File::create_new(new))?;
    if let Some(rights) = rights {
        file.set_permissions(rights)?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    Ok(temporary)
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
            beside(path, |link| tooling::symlink(target, link))?.1
        } else {
            let written = written_beside(path, &file.content, None)?;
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

/// Gives some of the user's files a new text, through any link, and with the rights that they have. All are
/// written before the first takes its name.
pub fn rewrite(new_texts: &[(&Path, String)]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, text) in new_texts {
        let path = path.canonicalize().unwrap_or(path.to_path_buf());
        let stage = || {
            if tooling::is_read_only(&path) {
                return Err(io::Error::other(tooling::READ_ONLY));
            }
            fs::create_dir_all(path.with_file_name(""))?;
            let rights = path.metadata().map(|old| old.permissions());
            written_beside(&path, text.as_bytes(), rights.ok())
        };
        let file =
            stage().map_err(|error| anyhow!("{}: {error}; {UNCHANGED}", cannot("write", &path)))?;
        staged.push((file, path));
    }
    for (file, path) in staged {
        file.persist(&path)
            .with_context(|| cannot("write", &path))?;
    }
    Ok(())
}

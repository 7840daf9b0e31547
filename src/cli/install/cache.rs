//! The copy of the layer that `vkpick run` uses, and the clearing of all that we cache.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use vkpick::system::platform::{self, tooling};

use super::payload::{self, Activation, Library};
use crate::diagnostic::Kind;
use crate::files::{Batch, NewFile, cannot};
use crate::output;

/// Two directories that each hold a manifest for the unpacked layer.
pub const ROOTS: [&str; 2] = ["first", "last"];
/// One for the manifest that `--validate` adds.
pub const VALIDATION_ROOT: &str = "validation";

/// A directory's name that differs for each build of the layer.
fn directory_name(libraries: &[Library]) -> String {
    let mut hasher = DefaultHasher::new();
    for library in libraries {
        library.bytes.hash(&mut hasher);
    }
    format!("{:016x}", hasher.finish())
}

/// Writes the layer and its manifests under `cache`, unless they are there and whole.
fn unpack_into(cache: &Path, libraries: &[Library]) -> Result<PathBuf> {
    let obstacle = tooling::obstacle_to_searching(cache).or(tooling::obstacle_to_loading(cache));
    if let Some(obstacle) = obstacle {
        bail!("{} {obstacle}", cache.display());
    }
    payload::refuse_linkers_tokens(cache)?;
    let directory = cache.join(directory_name(libraries));
    let mut files = payload::library_files(libraries, &directory);
    for root in ROOTS.map(|root| directory.join(root)) {
        files.extend(payload::manifest_files(
            libraries,
            &directory,
            &root,
            Activation::Always,
        )?);
    }
    write_missing(&files)?;
    Ok(directory)
}

pub fn write_missing(files: &[NewFile<'_>]) -> Result<()> {
    let mut batch = Batch::default();
    for file in files.iter().filter(|file| !file.exists()) {
        batch.add(file)?;
    }
    batch.commit()
}

fn unpack_in_home(libraries: &[Library]) -> Result<PathBuf> {
    let cache = platform::cache_directory().context("HOME is not set")?;
    unpack_into(&cache, libraries)
}

fn unpack_in_temporary_directory(libraries: &[Library]) -> Result<PathBuf> {
    let directory = tooling::temporary_directory();
    tooling::make_private_directory(&directory).with_context(|| cannot("use", &directory))?;
    ensure!(
        tooling::is_private(&directory),
        "{}: it is not private",
        cannot("use", &directory)
    );
    unpack_into(&directory, libraries)
}

/// Cluster nodes and containers often have a home that is read-only or noexec.
pub fn unpack() -> Result<PathBuf> {
    let libraries = payload::libraries()?;
    let first = match unpack_in_home(&libraries) {
        Ok(directory) => return Ok(directory),
        Err(error) => error,
    };
    unpack_in_temporary_directory(&libraries)
        .map_err(|second| anyhow!("{first:#}; {second:#}; set XDG_CACHE_HOME to another directory"))
}

fn is_hash(text: &[u8]) -> bool {
    text.len() == 16 && text.iter().all(u8::is_ascii_hexdigit)
}

/// A record of drivers starts with a checksum.
fn is_record_of_drivers(file: &Path) -> bool {
    let Ok(bytes) = platform::read_small_file(file, 16) else {
        return false;
    };
    let first_line = bytes.split(|byte| *byte == b'\n').next();
    first_line.is_some_and(is_hash)
}

/// Every file that `unpack_into` may have written in a directory.
fn unpacked_files(directory: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for root in ROOTS.into_iter().chain([VALIDATION_ROOT]) {
        let manifests = payload::all_manifest_paths(&directory.join(root));
        files.extend(manifests.into_iter().map(|(path, _)| path));
    }
    files.extend(payload::all_library_paths(directory));
    files
}

fn is_behind_link(file: &Path, cache: &Path) -> bool {
    file.ancestors()
        .skip(1)
        .take_while(|path| *path != cache)
        .any(Path::is_symlink)
}

/// `run` names its copy in the environment, and whatever inherits that may yet load it.
fn is_in_use(copy: &Path) -> bool {
    tooling::is_in_an_environment(&copy.to_string_lossy())
}

/// The directory may hold anything else too.
fn removable_files(cache: &Path) -> Vec<PathBuf> {
    let Ok(entries) = cache.read_dir() else {
        return Vec::new();
    };
    let mut files = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        let name = entry.file_name().into_encoded_bytes();
        if is_hash(&name) && is_in_use(&path) {
            output::warn(&Kind::FileKept.problem(format!(
                "left {}, which a program of `vkpick run` still uses; uninstall again once it has ended",
                path.display()
            )));
        } else if is_hash(&name) {
            files.extend(unpacked_files(&path));
        } else if name.starts_with(b"drivers-") && is_record_of_drivers(&path) {
            files.push(path);
        }
    }
    files.retain(|file| (file.is_file() || file.is_symlink()) && !is_behind_link(file, cache));
    files
}

/// Also removes the directories that this empties, up to the cache itself.
fn remove(file: &Path, cache: &Path) {
    if let Err(error) = tooling::remove_file(file) {
        output::warn(&Kind::FileKept.problem(format!("{}: {error}", cannot("remove", file))));
        return;
    }
    for directory in file.ancestors().skip(1) {
        if !directory.starts_with(cache) {
            break;
        }
        let _ = fs::remove_dir(directory);
    }
}

/// Gives the directories that held something of ours.
pub fn clear() -> Vec<PathBuf> {
    let mut caches = Vec::from_iter(platform::cache_directory());
    let temporary = tooling::temporary_directory();
    if tooling::is_private(&temporary) {
        caches.push(temporary);
    }
    let mut cleared = Vec::new();
    for cache in caches {
        let files = removable_files(&cache);
        for file in &files {
            remove(file, &cache);
        }
        if !files.is_empty() {
            cleared.push(cache);
        }
    }
    cleared
}

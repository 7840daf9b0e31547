//! The copy of the layer that `vkpick run` uses, and the clearing of all that we cache.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use vkpick::platform::{self, tooling};

use crate::files::{self, Batch, cannot};
use crate::install::payload::{self, Activation, Library, WORD_SIZES, library_path, manifest_path};
use crate::output;

/// Two folders that each hold a manifest for the unpacked layer; see `tooling::add_layer`.
pub const ROOTS: [&str; 2] = ["first", "last"];

/// Writes the layer and its manifests under `cache`, unless they are there and whole.
fn unpack_into(cache: &Path, libraries: &[Library]) -> Result<PathBuf> {
    if let Some(obstacle) =
        tooling::obstacle_to_searching(cache).or(tooling::obstacle_to_loading(cache))
    {
        bail!("{} {obstacle}", cache.display());
    }
    let mut hasher = DefaultHasher::new();
    libraries
        .iter()
        .for_each(|library| library.bytes.hash(&mut hasher));
    let folder = cache.join(format!("{:016x}", hasher.finish()));
    let mut batch = Batch::default();
    let mut ensure = |path: &Path, content: &[u8]| {
        if files::holds(path, content) {
            Ok(())
        } else {
            batch.add(path, content)
        }
    };
    for library in libraries {
        let path = library_path(&folder, library.word_size);
        ensure(&path, &library.bytes)?;
        let manifest = payload::manifest(&path, library.word_size, Activation::Always)?;
        for root in ROOTS {
            ensure(
                &manifest_path(&folder.join(root), "implicit", library.word_size),
                manifest.as_bytes(),
            )?;
        }
    }
    batch.commit().map(|()| folder)
}

/// Cluster nodes and containers often have a home that is read-only or noexec.
pub fn unpack() -> Result<PathBuf> {
    let libraries = payload::libraries()?;
    let in_temporary_folder = || {
        let folder = tooling::temporary_folder();
        tooling::make_private_folder(&folder).with_context(|| cannot("use", &folder))?;
        ensure!(
            tooling::is_private(&folder),
            "{}: it is not private",
            cannot("use", &folder)
        );
        unpack_into(&folder, &libraries)
    };
    let in_home = platform::cache_folder()
        .context("HOME is not set")
        .and_then(|cache| unpack_into(&cache, &libraries));
    in_home.or_else(|first| {
        in_temporary_folder().map_err(|second| {
            anyhow!("{first:#}; {second:#}; set XDG_CACHE_HOME to another folder")
        })
    })
}

fn is_hash(text: &[u8]) -> bool {
    text.len() == 16 && text.iter().all(u8::is_ascii_hexdigit)
}

/// The files of ours that an entry of a cache folder stands for. The folder may hold anything else too.
fn files_of(entry: &Path) -> Vec<PathBuf> {
    let name = entry.file_name().unwrap_or_default().as_encoded_bytes();
    if is_hash(name) {
        let manifests = ROOTS
            .map(|root| WORD_SIZES.map(|size| manifest_path(&entry.join(root), "implicit", size)));
        return manifests
            .into_iter()
            .flatten()
            .chain(WORD_SIZES.map(|size| library_path(entry, size)))
            .collect();
    }
    // A record of drivers is empty, or starts with a checksum.
    let is_record = |bytes: Vec<u8>| {
        bytes.is_empty()
            || bytes
                .split(|byte| *byte == b'\n')
                .next()
                .is_some_and(is_hash)
    };
    let is_ours =
        name.starts_with(b"drivers-") && platform::read_small_file(entry, 16).is_ok_and(is_record);
    is_ours.then(|| entry.to_owned()).into_iter().collect()
}

fn clear_folder(cache: &Path) -> bool {
    let entries = cache
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let inside = |file: &Path| -> Vec<PathBuf> {
        file.ancestors()
            .take_while(|it| *it != cache)
            .map(Path::to_owned)
            .collect()
    };
    let is_plain =
        |file: &PathBuf| file.is_file() && !inside(file).iter().any(|part| part.is_symlink());
    let files: Vec<PathBuf> = entries
        .flat_map(|entry| files_of(&entry))
        .filter(is_plain)
        .collect();
    for file in &files {
        match tooling::remove_file(file) {
            Ok(()) => file
                .ancestors()
                .skip(1)
                .take_while(|it| it.starts_with(cache))
                .for_each(|it| drop(fs::remove_dir(it))),
            Err(error) => output::warn(&format_args!("{}: {error}", cannot("remove", file))),
        }
    }
    !files.is_empty()
}

/// Gives the folders that held something of ours.
pub fn clear() -> Vec<PathBuf> {
    let temporary = Some(tooling::temporary_folder()).filter(|folder| tooling::is_private(folder));
    platform::cache_folder()
        .into_iter()
        .chain(temporary)
        .filter(|cache| clear_folder(cache))
        .collect()
}

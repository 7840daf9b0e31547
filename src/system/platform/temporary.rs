//! The names of our temporary files. Each holds a checksum of the content, which shows that we wrote it.

use std::path::{Path, PathBuf};

use super::read_small_file;
use crate::core::text::fingerprint;

const START: &str = ".vkpick-";
/// More than a debug build of the layer takes.
const MAX_MIB: u64 = 256;

/// A link's content is its target.
pub fn temporary_prefix(content: &[u8]) -> String {
    format!("{START}{}-", fingerprint(content))
}

/// The temporary files in a directory. While no other command writes there, they are a killed one's.
pub fn leftovers(directory: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), entry.file_name().display().to_string());
        if !name.starts_with(START) {
            continue;
        }
        let content = match path.read_link() {
            Ok(target) => Ok(target.into_os_string().into_encoded_bytes()),
            Err(_) => read_small_file(&path, MAX_MIB),
        };
        if content.is_ok_and(|content| name.starts_with(&temporary_prefix(&content))) {
            found.push(path);
        }
    }
    found
}

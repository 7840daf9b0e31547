//! The record of what an install wrote.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use vkpick::core::text::fingerprint;

use crate::files::NewFile;

#[derive(Clone, Serialize, Deserialize)]
struct ReceiptEntry {
    path: PathBuf,
    fingerprint: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Receipt {
    files: Vec<ReceiptEntry>,
}

impl Receipt {
    pub fn with(mut self, written: &[NewFile<'_>]) -> Self {
        let entries = written.iter().map(|file| ReceiptEntry {
            path: file.path.clone(),
            fingerprint: fingerprint(&file.content),
        });
        self.files.extend(entries);
        self
    }

    /// With each file at the path that `follow` gives, or else left out.
    pub fn moved(self, follow: impl Fn(&Path) -> Option<PathBuf>) -> Self {
        let moved = self.files.into_iter().filter_map(|entry| {
            let path = follow(&entry.path)?;
            Some(ReceiptEntry { path, ..entry })
        });
        Self {
            files: moved.collect(),
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|entry| entry.path.as_path())
    }

    pub fn lists(&self, path: &Path) -> bool {
        self.paths().any(|listed| listed == path)
    }

    /// Whether the file is still what was written there.
    pub fn vouches_for(&self, path: &Path) -> bool {
        if !path.is_file() {
            // A link of ours leads nowhere once the library above it is removed.
            let leads_up = path
                .read_link()
                .is_ok_and(|target| target.starts_with(".."));
            return leads_up && !path.exists() && self.lists(path);
        }
        let Ok(content) = fs::read(path) else {
            return false;
        };
        let found = fingerprint(&content);
        self.files
            .iter()
            .any(|entry| entry.path == path && entry.fingerprint == found)
    }

    pub fn to_json(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec_pretty(self)?)
    }
}

//! The layer that this binary carries, and its manifests.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::Result;

pub const LIBRARY_NAME: &str = "libvkpick.so";
pub const ENABLE: &str = "VKPICK_ENABLE";
/// Tells this build's libraries from any other's.
pub const HASH: &str = env!("LAYER_HASH");

const MANIFEST: &str = include_str!("../../layer.json");

#[derive(Clone, Copy)]
pub struct Library {
    pub word_size: u32,
    pub bytes: &'static [u8],
}

pub static NATIVE: Library =
    Library { word_size: usize::BITS, bytes: include_bytes!(concat!(env!("OUT_DIR"), "/layer")) };
/// Empty unless this is a release package for x86-64.
static COMPANION: Library =
    Library { word_size: 32, bytes: include_bytes!(concat!(env!("OUT_DIR"), "/layer32")) };

pub fn libraries() -> impl Iterator<Item = Library> {
    [NATIVE, COMPANION].into_iter().filter(|library| !library.bytes.is_empty())
}

/// `root` is a folder that holds `vulkan/`, and `kind` is `implicit` or `explicit`.
pub fn manifest_path(root: &Path, kind: &str, word_size: u32) -> PathBuf {
    root.join(format!("vulkan/{kind}_layer.d/VkLayer_vkpick_{word_size}.json"))
}

impl Library {
    pub fn path_in(self, folder: &Path) -> PathBuf {
        match self.word_size {
            usize::BITS => folder.join(LIBRARY_NAME),
            other => folder.join(format!("lib{other}")).join(LIBRARY_NAME),
        }
    }

    pub fn manifest(self, library: &Path, opt_in: bool) -> Result<String> {
        let path = library
            .to_str()
            .ok_or_else(|| format!("{} is not UTF-8, which a manifest needs", library.display()))?;
        let mut manifest: Value = serde_json::from_str(MANIFEST).map_err(|error| error.to_string())?;
        manifest["layer"]["library_path"] = json!(path);
        manifest["layer"]["library_arch"] = json!(self.word_size.to_string());
        if opt_in {
            manifest["layer"]["enable_environment"] = json!({ ENABLE: "1" });
        }
        Ok(format!("{manifest:#}\n"))
    }
}

//! The layer that this command delivers, and its manifests.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use vkpick::platform::tooling::LIBRARY_NAME;

pub const ENABLE: &str = "VKPICK_ENABLE";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const WORD_SIZES: [u32; 2] = [64, 32];

/// Not vkEnumerateInstanceVersion: an old loader stops its search for layers at a manifest that hooks it.
const QUERIES: [&str; 2] = [
    "vkEnumerateInstanceLayerProperties",
    "vkEnumerateInstanceExtensionProperties",
];
const MANIFEST: &str = include_str!("../../../layer.json");

pub struct Library {
    pub word_size: u32,
    pub bytes: Cow<'static, [u8]>,
}

/// The 32-bit layer of a 64-bit command is there only in a release package.
#[cfg(feature = "embed")]
pub fn libraries() -> Result<Vec<Library>> {
    static CARRIED: [(u32, &[u8]); 2] = [
        (
            usize::BITS,
            include_bytes!(concat!(env!("OUT_DIR"), "/layer")),
        ),
        (32, include_bytes!(concat!(env!("OUT_DIR"), "/layer32"))),
    ];
    let mut libraries = Vec::new();
    for (word_size, bytes) in CARRIED {
        if !bytes.is_empty() {
            let bytes = Cow::Borrowed(bytes);
            libraries.push(Library { word_size, bytes });
        }
    }
    Ok(libraries)
}

#[cfg(not(feature = "embed"))]
pub fn libraries() -> Result<Vec<Library>> {
    let folder = nearby_folder()?;
    let mut libraries = Vec::new();
    for word_size in WORD_SIZES {
        let path = library_path(&folder, word_size);
        if path.exists() {
            let bytes =
                std::fs::read(&path).with_context(|| crate::files::cannot("read", &path))?;
            let bytes = Cow::Owned(bytes);
            libraries.push(Library { word_size, bytes });
        }
    }
    Ok(libraries)
}

/// The first folder near the command that has the layer.
#[cfg(not(feature = "embed"))]
fn nearby_folder() -> Result<PathBuf> {
    let command = std::env::current_exe().context("cannot tell where this command is")?;
    let multiarch = format!("../lib/{}-linux-gnu/vkpick", std::env::consts::ARCH);
    let folders = [".", "../lib/vkpick", "../lib64/vkpick", &multiarch]
        .map(|near| command.with_file_name(near));
    for folder in &folders {
        if folder.join(LIBRARY_NAME).is_file() {
            return Ok(folder.clone());
        }
    }
    let searched = vkpick::text::joined(folders.iter().map(|folder| folder.display()), ", ");
    anyhow::bail!(
        "this build does not carry the layer, and there is no {LIBRARY_NAME} in {searched}"
    )
}

/// `root` is a folder that holds `vulkan/`, and `kind` is `implicit` or `explicit`.
pub fn manifest_path(root: &Path, kind: &str, word_size: u32) -> PathBuf {
    root.join("vulkan")
        .join(format!("{kind}_layer.d"))
        .join(format!("VkLayer_vkpick_{word_size}.json"))
}

/// Every manifest that an install may have under `root`, with its word size.
pub fn all_manifest_paths(root: &Path) -> Vec<(PathBuf, u32)> {
    let mut paths = Vec::new();
    for kind in ["implicit", "explicit"] {
        for word_size in WORD_SIZES {
            paths.push((manifest_path(root, kind, word_size), word_size));
        }
    }
    paths
}

pub fn library_path(folder: &Path, word_size: u32) -> PathBuf {
    match word_size {
        usize::BITS => folder.join(LIBRARY_NAME),
        other => folder.join(format!("lib{other}")).join(LIBRARY_NAME),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activation {
    Always,
    OptIn,
    /// An explicit layer.
    ByName,
}

impl Activation {
    /// The kind of layer, as `manifest_path` takes it.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Always | Self::OptIn => "implicit",
            Self::ByName => "explicit",
        }
    }
}

pub fn manifest(library: &Path, word_size: u32, activation: Activation) -> Result<String> {
    let path = library
        .to_str()
        .with_context(|| format!("{} is not UTF-8, which a manifest needs", library.display()))?;
    let mut manifest: Value = serde_json::from_str(MANIFEST)?;
    let layer = &mut manifest["layer"];
    layer["library_path"] = json!(path);
    layer["library_arch"] = json!(word_size.to_string());
    layer["vkpick_version"] = json!(VERSION);
    // Only an implicit layer may hook these.
    if activation != Activation::ByName {
        for query in QUERIES {
            layer["pre_instance_functions"][query] = json!(format!("vkpick_{query}"));
        }
    }
    if activation == Activation::OptIn {
        layer["enable_environment"] = json!({ ENABLE: "1" });
    }
    Ok(format!("{manifest:#}\n"))
}

//! The layer that this command delivers, and its manifests.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use vkpick::platform::tooling::LIBRARY_NAME;

pub const ENABLE: &str = "VKPICK_ENABLE";
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const WORD_SIZES: [u32; 2] = [64, 32];

const QUERIES: [&str; 3] = [
    "vkEnumerateInstanceVersion",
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
    let carried = CARRIED.iter().filter(|(_, bytes)| !bytes.is_empty());
    Ok(carried
        .map(|(word_size, bytes)| Library {
            word_size: *word_size,
            bytes: (*bytes).into(),
        })
        .collect())
}

/// From the first folder near the command that has the layer.
#[cfg(not(feature = "embed"))]
pub fn libraries() -> Result<Vec<Library>> {
    let command = std::env::current_exe().context("cannot tell where this command is")?;
    let multiarch = format!("../lib/{}-linux-gnu/vkpick", std::env::consts::ARCH);
    let folders = [".", "../lib/vkpick", "../lib64/vkpick", &multiarch]
        .map(|near| command.with_file_name(near));
    let folder = folders
        .iter()
        .find(|folder| folder.join(LIBRARY_NAME).is_file())
        .with_context(|| {
            let searched =
                vkpick::text::joined(folders.iter().map(|folder| folder.display()), ", ");
            format!(
                "this build does not carry the layer, and there is no {LIBRARY_NAME} in {searched}"
            )
        })?;
    let present = WORD_SIZES
        .map(|size| (size, library_path(folder, size)))
        .into_iter()
        .filter(|(_, path)| path.exists());
    let read = |(word_size, path): (u32, PathBuf)| {
        let bytes = std::fs::read(&path).with_context(|| crate::files::cannot("read", &path))?;
        Ok(Library {
            word_size,
            bytes: bytes.into(),
        })
    };
    present.map(read).collect()
}

/// `root` is a folder that holds `vulkan/`, and `kind` is `implicit` or `explicit`.
pub fn manifest_path(root: &Path, kind: &str, word_size: u32) -> PathBuf {
    root.join("vulkan")
        .join(format!("{kind}_layer.d"))
        .join(format!("VkLayer_vkpick_{word_size}.json"))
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

pub fn manifest(library: &Path, word_size: u32, activation: Activation) -> Result<String> {
    let path = library
        .to_str()
        .with_context(|| format!("{} is not UTF-8, which a manifest needs", library.display()))?;
    let mut manifest: Value = serde_json::from_str(MANIFEST)?;
    manifest["layer"]["library_path"] = json!(path);
    manifest["layer"]["library_arch"] = json!(word_size.to_string());
    manifest["layer"]["vkpick_version"] = json!(VERSION);
    // Only an implicit layer may hook these.
    for query in QUERIES.iter().filter(|_| activation != Activation::ByName) {
        manifest["layer"]["pre_instance_functions"][query] = json!(format!("vkpick_{query}"));
    }
    if activation == Activation::OptIn {
        manifest["layer"]["enable_environment"] = json!({ ENABLE: "1" });
    }
    Ok(format!("{manifest:#}\n"))
}

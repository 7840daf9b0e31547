//! The layer that this command delivers, and its manifests.
//!
//! A package has a library for each bitness, but on Linux only one manifest. Of two with one name, an old
//! loader would keep just the first, or crash on the hooks of the library that it cannot load. That manifest
//! names `DIRECTORY/$LIB/libvkpick.so`, and a link leads from each expansion of `$LIB` to the right library.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use vkpick::core::env_vars::VKPICK_ENABLE;
use vkpick::core::loader::LIB_TOKEN;
use vkpick::system::platform::tooling::{self, LIBRARY_NAME, lib_expansions};

use crate::files::NewFile;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const META_LAYER: &str = "VK_LAYER_VKPICK_validation";
const BITNESSES: [u32; 2] = [64, 32];

/// Not vkEnumerateInstanceVersion: an old loader stops its search for layers at a manifest that hooks it.
const QUERIES: [&str; 2] = [
    "vkEnumerateInstanceLayerProperties",
    "vkEnumerateInstanceExtensionProperties",
];
const MANIFEST: &str = include_str!("../../../layer.json");

pub struct Library {
    pub bitness: u32,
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
    for (bitness, bytes) in CARRIED {
        if !bytes.is_empty() {
            let bytes = Cow::Borrowed(bytes);
            libraries.push(Library { bitness, bytes });
        }
    }
    Ok(libraries)
}

#[cfg(not(feature = "embed"))]
pub fn libraries() -> Result<Vec<Library>> {
    let directory = nearby_directory()?;
    let mut libraries = Vec::new();
    for bitness in BITNESSES {
        let path = library_path(&directory, bitness);
        if path.exists() {
            let bytes =
                std::fs::read(&path).with_context(|| crate::files::cannot("read", &path))?;
            let bytes = Cow::Owned(bytes);
            libraries.push(Library { bitness, bytes });
        }
    }
    Ok(libraries)
}

/// The first directory near the command that has the layer.
#[cfg(not(feature = "embed"))]
fn nearby_directory() -> Result<PathBuf> {
    let command = std::env::current_exe().context("cannot tell where this command is")?;
    let multiarch = format!("../lib/{}-linux-gnu/vkpick", std::env::consts::ARCH);
    let directories = [".", "../lib/vkpick", "../lib64/vkpick", &multiarch]
        .map(|near| command.with_file_name(near));
    for directory in &directories {
        if directory.join(LIBRARY_NAME).is_file() {
            return Ok(directory.clone());
        }
    }
    let searched = vkpick::core::text::joined(
        directories.iter().map(|directory| directory.display()),
        ", ",
    );
    bail!("this build does not carry the layer, and there is no {LIBRARY_NAME} in {searched}")
}

/// `root` is a directory that holds `vulkan/`, and `kind` is `implicit` or `explicit`. A manifest with no word
/// size serves both.
fn manifest_path(root: &Path, kind: &str, bitness: Option<u32>) -> PathBuf {
    let suffix = bitness.map(|size| format!("_{size}")).unwrap_or_default();
    root.join("vulkan")
        .join(format!("{kind}_layer.d"))
        .join(format!("VkLayer_vkpick{suffix}.json"))
}

/// Every manifest that an install may have under `root`, with its bitness.
pub fn all_manifest_paths(root: &Path) -> Vec<(PathBuf, Option<u32>)> {
    let mut paths = Vec::new();
    for kind in ["implicit", "explicit"] {
        for bitness in BITNESSES.map(Some).into_iter().chain([None]) {
            paths.push((manifest_path(root, kind, bitness), bitness));
        }
    }
    paths
}

fn library_path(directory: &Path, bitness: u32) -> PathBuf {
    match bitness {
        usize::BITS => directory.join(LIBRARY_NAME),
        other => directory.join(format!("lib{other}")).join(LIBRARY_NAME),
    }
}

/// Every library and link that an install may have in `directory`. The command's own bitness comes first.
pub fn all_library_paths(directory: &Path) -> Vec<PathBuf> {
    let mut paths = vec![library_path(directory, usize::BITS)];
    let links = lib_expansions().into_iter();
    let links = links.map(|(expansion, _)| directory.join(expansion).join(LIBRARY_NAME));
    for path in links.chain([library_path(directory, 32)]) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// Whether an install with these files has the second library, which `libraries` lacks.
pub fn drops_32_bit_layer(libraries: &[Library], installed: &[PathBuf]) -> bool {
    let narrow = library_path(Path::new(""), 32);
    libraries.iter().all(|library| library.bitness != 32)
        && installed.iter().any(|file| file.ends_with(&narrow))
}

/// The files that a manifest's library may stand for.
pub fn files_behind(library: PathBuf) -> Vec<PathBuf> {
    match library.ancestors().nth(2) {
        Some(directory) if library == path_for_both(directory) => all_library_paths(directory),
        _ => vec![library],
    }
}

/// The file that a manifest's library is for a program of our own bitness.
pub fn as_the_linker_reads(library: &Path) -> PathBuf {
    let own = tooling::own_lib_expansion().unwrap_or("lib".to_owned());
    library.to_string_lossy().replace(LIB_TOKEN, &own).into()
}

/// Refuses a directory whose libraries the dynamic linker would look for elsewhere.
pub fn refuse_linkers_tokens(directory: &Path) -> Result<()> {
    for rest in directory.to_string_lossy().split('$').skip(1) {
        let mut words = rest
            .trim_start_matches('{')
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        if cfg!(unix)
            && let Some(token @ ("LIB" | "ORIGIN" | "PLATFORM")) = words.next()
        {
            bail!(
                "{} holds ${token}, which the dynamic linker would expand",
                directory.display()
            );
        }
    }
    Ok(())
}

/// Whether a manifest's library is this build, with all that belongs beside it.
pub fn is_current(libraries: &[Library], library: &Path) -> bool {
    let mut directories = library.ancestors().skip(1).take(2);
    directories.any(|directory| {
        library_files(libraries, directory)
            .iter()
            .all(NewFile::exists)
    })
}

fn path_for_both(directory: &Path) -> PathBuf {
    directory.join(LIB_TOKEN).join(LIBRARY_NAME)
}

fn share_a_manifest(libraries: &[Library]) -> bool {
    libraries.len() > 1 && tooling::can_share_a_manifest()
}

/// The libraries, and then the links to them.
pub fn library_files<'a>(libraries: &'a [Library], directory: &Path) -> Vec<NewFile<'a>> {
    let mut files = Vec::new();
    for Library { bitness, bytes } in libraries {
        files.push(NewFile::new(library_path(directory, *bitness), &bytes[..]));
    }
    if !share_a_manifest(libraries) {
        return files;
    }
    for Library { bitness, bytes } in libraries {
        for (expansion, size) in lib_expansions() {
            let path = directory.join(expansion).join(LIBRARY_NAME);
            if size != *bitness || path == library_path(directory, size) {
                continue;
            }
            let way_up: PathBuf = Path::new(expansion).iter().map(|_| "..").collect();
            files.push(NewFile {
                link_target: Some(library_path(&way_up, size)),
                ..NewFile::new(path, &bytes[..])
            });
        }
    }
    files
}

/// The manifests under `root` for the libraries in `directory`.
pub fn manifest_files(
    libraries: &[Library],
    directory: &Path,
    root: &Path,
    activation: Activation,
) -> Result<Vec<NewFile<'static>>> {
    let file = |library: PathBuf, bitness: Option<u32>| {
        let text = manifest(&library, bitness, activation)?;
        let path = manifest_path(root, activation.kind(), bitness);
        Ok(NewFile::new(path, text.into_bytes()))
    };
    if share_a_manifest(libraries) {
        return Ok(vec![file(path_for_both(directory), None)?]);
    }
    let sizes = libraries.iter().map(|library| library.bitness);
    sizes
        .map(|size| file(library_path(directory, size), Some(size)))
        .collect()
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
    fn kind(self) -> &'static str {
        match self {
            Self::Always | Self::OptIn => "implicit",
            Self::ByName => "explicit",
        }
    }
}

fn manifest(library: &Path, bitness: Option<u32>, activation: Activation) -> Result<String> {
    let path = library
        .to_str()
        .with_context(|| format!("{} is not UTF-8, which a manifest needs", library.display()))?;
    let mut manifest: Value = serde_json::from_str(MANIFEST)?;
    let layer = &mut manifest["layer"];
    layer["library_path"] = json!(path);
    if let Some(bitness) = bitness {
        layer["library_arch"] = json!(bitness.to_string());
    }
    layer["vkpick_version"] = json!(VERSION);
    // Only an implicit layer may hook these.
    if activation != Activation::ByName {
        for query in QUERIES {
            layer["pre_instance_functions"][query] = json!(format!("vkpick_{query}"));
        }
    }
    if activation == Activation::OptIn {
        layer["enable_environment"] = json!({ VKPICK_ENABLE: "1" });
    }
    Ok(format!("{manifest:#}\n"))
}

/// An implicit layer under `root` that stands for another, which thereby takes its place in the chain.
/// Older loaders demand that both have one Vulkan version.
pub fn meta_manifest(root: &Path, component: &str, api_version: &str) -> Result<NewFile<'static>> {
    let mut manifest: Value = serde_json::from_str(MANIFEST)?;
    let layer = manifest["layer"].as_object_mut().context("no layer")?;
    layer.remove("library_path");
    layer.insert("component_layers".to_owned(), json!([component]));
    layer["name"] = json!(META_LAYER);
    layer["description"] = json!(format!("vkpick: puts {component} above its own layer"));
    layer["api_version"] = json!(api_version);
    // The loader demands a switch, and ours would turn validation off with the policy.
    layer["disable_environment"] = json!({ "DISABLE_VKPICK_VALIDATION": "1" });
    let path = manifest_path(root, "implicit", None);
    Ok(NewFile::new(path, format!("{manifest:#}\n").into_bytes()))
}

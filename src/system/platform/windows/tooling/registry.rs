//! How the Vulkan loader comes to find our manifests.

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
use winreg::enums::{KEY_READ, KEY_WOW64_32KEY, KEY_WOW64_64KEY, KEY_WRITE};

use super::super::files::{directory_in, wide};
use super::super::registry::{hive, key_for};
use crate::core::env_vars::{ADD_IMPLICIT_LAYER_PATH, IMPLICIT_LAYER_PATH};
use crate::core::loader::LoaderVersion;
use crate::core::text::file_name;
use crate::system::platform::Environment;

pub const LOADER: &str = "vulkan-1.dll";
pub const LIBRARY_NAME: &str = "vkpick.dll";
/// Between the items of the loader's lists, such as `VK_INSTANCE_LAYERS`.
pub const LIST_SEPARATOR: &str = ";";
/// The first loader that takes an implicit layer from a variable.
pub const OLDEST_LOADER_FOR_RUN: Option<LoaderVersion> =
    Some(LoaderVersion::HAS_IMPLICIT_LAYER_PATH);
/// The variable that moves a user's install.
pub const ROOT_VARIABLE: &str = "LOCALAPPDATA";

const OUR_NAMES: &str = "VkLayer_vkpick_";

/// A path cannot depend on the program's bitness here.
pub fn can_share_a_manifest() -> bool {
    false
}

pub fn own_lib_expansion() -> Option<String> {
    None
}

pub fn lib_expansions() -> Vec<(&'static str, u32)> {
    Vec::new()
}

/// The directory that gets an install's `vulkan/`, and the one for its library.
pub fn install_directories(is_system: bool) -> Option<(PathBuf, PathBuf)> {
    let directory = if is_system {
        directory_in("ProgramW6432", "vkpick").or_else(|| directory_in("ProgramFiles", "vkpick"))?
    } else {
        directory_in(ROOT_VARIABLE, "vkpick")?
    };
    Some((directory.clone(), directory))
}

/// The system's layers always come before a user's.
pub fn priority_root(_: bool) -> Option<PathBuf> {
    None
}

pub fn needs_priority_root() -> bool {
    false
}

pub fn flatpak_directories(_: &str) -> Option<[PathBuf; 3]> {
    None
}

/// Why the loader could not find manifests under this directory through a variable.
pub fn obstacle_to_searching(root: &Path) -> Option<&'static str> {
    root.to_string_lossy()
        .contains(LIST_SEPARATOR)
        .then_some("has a semicolon, at which the Vulkan loader splits its search path")
}

/// The path in ASCII, if need be by its directories' short names. The loader misreads any other in the registry.
fn in_ascii(path: &Path) -> Option<PathBuf> {
    if path.as_os_str().is_ascii() {
        return Some(path.to_owned());
    }
    let non_ascii = path
        .ancestors()
        .find(|directory| directory.file_name().is_some_and(|name| !name.is_ascii()))?;
    let short = short_path(non_ascii)?;
    if !short.as_os_str().is_ascii() {
        return None;
    }
    Some(short.join(path.strip_prefix(non_ascii).ok()?))
}

fn short_path(path: &Path) -> Option<PathBuf> {
    let path = wide(path);
    let mut short = vec![0; 1 << 15];
    // SAFETY: the path is a terminated string, and the buffer has that length.
    let length =
        unsafe { GetShortPathNameW(path.as_ptr(), short.as_mut_ptr(), short.len() as u32) };
    if length == 0 {
        return None;
    }
    Some(OsString::from_wide(short.get(..length as usize)?).into())
}

/// Why the loader could not find an install under this directory.
pub fn obstacle_to_installing(root: &Path) -> Option<&'static str> {
    in_ascii(root).is_none().then_some(
        "has letters beyond ASCII and no short name, so the Vulkan loader cannot open it",
    )
}

/// Registers these manifests, each with its bitness, and forgets those of ours whose file is gone.
pub fn register(is_system: bool, manifests: &[(PathBuf, u32)]) -> io::Result<()> {
    for kind in ["implicit_layer.d", "explicit_layer.d"] {
        let path = key_for(kind).unwrap_or_default();
        // The user's key is the same in both views.
        for (bitness, view) in [(64, KEY_WOW64_64KEY), (32, KEY_WOW64_32KEY)] {
            let list = ManifestList {
                is_system,
                path: &path,
                view,
            };
            list.forget_what_is_gone()?;
            for (file, size) in manifests {
                if *size == bitness && file.with_file_name("").ends_with(kind) {
                    list.add(file)?;
                }
            }
        }
    }
    Ok(())
}

/// A key whose values name manifests, as programs of one bitness see it. It is opened for writing
/// only when there is something to write, since that may take more rights.
struct ManifestList<'a> {
    is_system: bool,
    path: &'a str,
    view: u32,
}

impl ManifestList<'_> {
    fn forget_what_is_gone(&self) -> io::Result<()> {
        let root = hive(self.is_system);
        let Ok(key) = root.open_subkey_with_flags(self.path, KEY_READ | self.view) else {
            return Ok(());
        };
        // All are read first, since deleting one renumbers the rest.
        let values: Vec<_> = key.enum_values().map_while(Result::ok).collect();
        for (name, _) in values {
            if file_name(&name).starts_with(OUR_NAMES) && !Path::new(&name).exists() {
                let key =
                    root.open_subkey_with_flags(self.path, KEY_READ | KEY_WRITE | self.view)?;
                key.delete_value(name)?;
            }
        }
        Ok(())
    }

    fn add(&self, manifest: &Path) -> io::Result<()> {
        let name = in_ascii(manifest).ok_or(io::ErrorKind::InvalidFilename)?;
        let access = KEY_READ | KEY_WRITE | self.view;
        let (key, _) = hive(self.is_system).create_subkey_with_flags(self.path, access)?;
        key.set_value(name, &0_u32)
    }
}

/// Has the loader find the implicit layer under `root` before any other. It names the files, since the
/// loader cannot list a directory whose path is not ASCII.
pub fn add_layer(environment: &mut Environment, root: &Path) {
    let mut paths: Vec<OsString> = Vec::new();
    if let Ok(entries) = root.join("vulkan").join("implicit_layer.d").read_dir() {
        paths.extend(entries.flatten().map(|entry| entry.path().into_os_string()));
    }
    let variable = if environment.has(IMPLICIT_LAYER_PATH) {
        IMPLICIT_LAYER_PATH
    } else {
        ADD_IMPLICIT_LAYER_PATH
    };
    paths.extend(environment.get_os(variable));
    environment.set(variable, paths.join(LIST_SEPARATOR.as_ref()));
}

pub use add_layer as add_top_layer;

/// The loader takes the first manifest of a name, and finds an install whatever the variables say.
pub fn add_late_layer(_: &mut Environment, _: &Path) {}

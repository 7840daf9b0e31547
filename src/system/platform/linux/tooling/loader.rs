//! Where the Vulkan loader looks for layers and drivers.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::super::directories::{
    DEFAULT_CONFIG_DIRS, DEFAULT_DATA_DIRS, NIXOS_ROOT, config_home, data_home, home, if_absolute,
};
use crate::core::env_vars::{
    ADD_IMPLICIT_LAYER_PATH, IMPLICIT_LAYER_PATH, XDG_CONFIG_DIRS, XDG_DATA_DIRS, XDG_DATA_HOME,
};
use crate::core::loader::{LIB_TOKEN, LoaderVersion};
use crate::system::platform::{Environment, OWN};

pub const LOADER: &str = "libvulkan.so.1";
const LAYERS: &str = "vulkan/implicit_layer.d";
pub const LIBRARY_NAME: &str = "libvkpick.so";
/// Between the items of the loader's lists, such as `VK_INSTANCE_LAYERS`.
pub const LIST_SEPARATOR: &str = ":";
/// Every loader searches the XDG directories.
pub const OLDEST_LOADER_FOR_RUN: Option<LoaderVersion> = None;
/// The variable that moves a user's install.
pub const ROOT_VARIABLE: &str = XDG_DATA_HOME;

/// What this process's dynamic linker puts for `$LIB`. It has no call for that, but names the expanded path
/// when it refuses to load a directory. `None` if there is no such directory in the root, as on NixOS.
pub fn own_lib_expansion() -> Option<String> {
    // SAFETY: a directory has no code to run.
    let refusal = unsafe { super::open_library(&Path::new("/").join(LIB_TOKEN)) }.err()?;
    let message = std::error::Error::source(&refusal)?.to_string();
    let (expansion, _) = message.strip_prefix('/')?.split_once(": ")?;
    (expansion != LIB_TOKEN).then(|| expansion.to_owned())
}

/// Whether one path can lead to a library for each bitness. Nix's linkers both put `lib` for `$LIB`.
pub fn can_share_a_manifest() -> bool {
    let is_nix = needs_priority_root() && own_lib_expansion().is_none_or(|own| own == "lib");
    cfg!(target_arch = "x86_64") && !is_nix
}

/// What the dynamic linker puts for `$LIB` on one distribution or another, each with its bitness.
pub fn lib_expansions() -> Vec<(&'static str, u32)> {
    if !cfg!(target_arch = "x86_64") {
        return Vec::new();
    }
    // Plain `lib` is for 32-bit programs where the others have `lib64`, as on Fedora, but not on Arch.
    let has_lib64 = own_lib_expansion().as_deref() == Some("lib64");
    vec![
        ("lib", if has_lib64 { 32 } else { 64 }),
        ("lib64", 64),
        ("lib32", 32),
        ("lib/x86_64-linux-gnu", 64),
        ("lib/i386-linux-gnu", 32),
        ("x86_64-linux-gnu", 64),
        ("i386-linux-gnu", 32),
        // Newer loaders also look the path up as it is written, and warn the program unless it leads to the same file.
        (LIB_TOKEN, 64),
    ]
}

/// The directory that gets an install's `vulkan/`, and the one for its library. Both roots are searched
/// before the directory of Mesa's layer.
pub fn install_directories(is_system: bool) -> Option<(PathBuf, PathBuf)> {
    if is_system {
        return Some(("/etc".into(), "/usr/local/lib/vkpick".into()));
    }
    let root = if_absolute(data_home(&OWN)?)?;
    Some((root.clone(), root.join("vkpick")))
}

/// A second root for an install, which is searched early: a user's comes before any of the system's.
pub fn priority_root(is_system: bool) -> Option<PathBuf> {
    if is_system {
        return needs_priority_root().then(|| DEFAULT_CONFIG_DIRS.into());
    }
    if_absolute(config_home(&OWN)?)
}

/// Whether the usual roots are searched after Mesa's layer, or not at all.
pub fn needs_priority_root() -> bool {
    Path::new(NIXOS_ROOT).is_dir()
}

/// Why the loader could not find manifests under this directory.
pub fn obstacle_to_searching(root: &Path) -> Option<&'static str> {
    root.to_string_lossy()
        .contains(':')
        .then_some("has a colon, at which the Vulkan loader splits its search path")
}

pub use obstacle_to_searching as obstacle_to_installing;

/// A manifest's place is all that it needs.
pub fn register(_: bool, _: &[(PathBuf, u32)]) -> std::io::Result<()> {
    Ok(())
}

/// Root's programs read root's directories and variables like anyone's.
pub fn loader_ignores_user() -> bool {
    false
}

fn prepend(environment: &mut Environment, variable: &str, directory: &Path, default: &str) {
    let rest = environment
        .get_os(variable)
        .filter(|paths| !paths.is_empty())
        .unwrap_or(default.into());
    environment.set(
        variable,
        [directory.as_os_str(), &rest].join(OsStr::new(LIST_SEPARATOR)),
    );
}

/// Has the loader find the implicit layer under `root` before Mesa's.
pub fn add_layer(environment: &mut Environment, root: &Path) {
    prepend(environment, XDG_CONFIG_DIRS, root, DEFAULT_CONFIG_DIRS);
    if environment.has(IMPLICIT_LAYER_PATH) {
        prepend(environment, IMPLICIT_LAYER_PATH, &root.join(LAYERS), "");
    }
}

/// The same, and with a newer loader also before an install under `priority_root`.
pub fn add_top_layer(environment: &mut Environment, root: &Path) {
    add_layer(environment, root);
    prepend(environment, ADD_IMPLICIT_LAYER_PATH, &root.join(LAYERS), "");
}

/// Has the loader find it after the usual installs, but still before Mesa's.
pub fn add_late_layer(environment: &mut Environment, root: &Path) {
    prepend(environment, XDG_DATA_DIRS, root, DEFAULT_DATA_DIRS);
}

/// The directory of an application's own XDG directories, the user's Flatpak installation, and the system's.
pub fn flatpak_directories(app: &str) -> Option<[PathBuf; 3]> {
    let home = if_absolute(home(&OWN)?)?;
    let user = match env::var_os("FLATPAK_USER_DIR") {
        Some(directory) => directory.into(),
        None => data_home(&OWN)?.join("flatpak"),
    };
    let system = env::var_os("FLATPAK_SYSTEM_DIR").unwrap_or("/var/lib/flatpak".into());
    Some([home.join(".var/app").join(app), user, system.into()])
}

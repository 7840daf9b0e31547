//! Where policies, caches and manifests are kept.
//!
//! A user's directories come from HOME and the XDG variables alone. To ask the name service for a home
//! would open sockets in every program, and could wait on a directory server.

use std::env::split_paths;
use std::path::{Path, PathBuf};

use super::files::is_absent;
use crate::core::env_vars::{XDG_CONFIG_DIRS, XDG_CONFIG_HOME, XDG_DATA_DIRS, XDG_DATA_HOME};
use crate::system::platform::{Environment, OWN};

pub const HOME: &str = "HOME";
pub(super) const DEFAULT_CONFIG_DIRS: &str = "/etc/xdg";
pub(super) const DEFAULT_DATA_DIRS: &str = "/usr/local/share:/usr/share";

/// NixOS builds its loader to search this directory in place of /etc. It holds the drivers and Mesa's layer.
pub(super) const NIXOS_ROOT: &str = "/run/opengl-driver/share";

/// `None` if there is none. Steam's container has an /etc of its own, and the host's under /run/host.
pub fn site_directory() -> Option<PathBuf> {
    ["/etc/vkpick", "/run/host/etc/vkpick"]
        .map(PathBuf::from)
        .into_iter()
        .find(|directory| !is_absent(directory))
}

/// Only root can put a file in /etc.
pub fn is_fit_for_site(_: &Path) -> bool {
    true
}

pub fn user_directory(environment: &Environment) -> Option<PathBuf> {
    Some(if_absolute(config_home(environment)?)?.join("vkpick"))
}

pub fn cache_directory() -> Option<PathBuf> {
    let cache_home = xdg_home(&OWN, "XDG_CACHE_HOME", ".cache")?;
    Some(if_absolute(cache_home)?.join("vkpick"))
}

/// The directories or files that hold the manifests of one kind, such as `icd.d`, in the loader's order.
pub fn manifest_places(environment: &Environment, kind: &str) -> Vec<PathBuf> {
    let mut roots = Vec::new();
    roots.extend(config_home(environment));
    roots.extend(xdg_list(environment, XDG_CONFIG_DIRS, DEFAULT_CONFIG_DIRS));
    roots.extend(["/etc", NIXOS_ROOT].map(PathBuf::from));
    roots.extend(data_home(environment));
    roots.extend(xdg_list(environment, XDG_DATA_DIRS, DEFAULT_DATA_DIRS));
    roots
        .iter()
        .map(|root| root.join("vulkan").join(kind))
        .collect()
}

/// The loader follows a relative HOME into the working directory. Our own files never go there.
pub(super) fn if_absolute(directory: PathBuf) -> Option<PathBuf> {
    directory.is_absolute().then_some(directory)
}

pub(super) fn home(environment: &Environment) -> Option<PathBuf> {
    let home = environment.get_os(HOME).filter(|home| !home.is_empty())?;
    Some(home.into())
}

pub(super) fn config_home(environment: &Environment) -> Option<PathBuf> {
    xdg_home(environment, XDG_CONFIG_HOME, ".config")
}

pub(super) fn data_home(environment: &Environment) -> Option<PathBuf> {
    xdg_home(environment, XDG_DATA_HOME, ".local/share")
}

/// The directory that a variable names if that is absolute, and otherwise its default in the home.
fn xdg_home(environment: &Environment, name: &str, in_home: &str) -> Option<PathBuf> {
    let named = PathBuf::from(environment.get_os(name).unwrap_or_default());
    if named.is_absolute() {
        return Some(named);
    }
    Some(home(environment)?.join(in_home))
}

/// The absolute directories that a variable lists, or the default if it lists none.
fn xdg_list(environment: &Environment, name: &str, default: &str) -> Vec<PathBuf> {
    let list = environment.get_os(name).unwrap_or_default();
    let directories: Vec<PathBuf> = split_paths(&list).filter_map(if_absolute).collect();
    if directories.is_empty() {
        return split_paths(default).collect();
    }
    directories
}

//! Windows.

mod adapters;
mod files;
mod libraries;
mod packages;
mod present;
mod process;
mod registry;
mod rights;
#[cfg(feature = "cli")]
pub mod tooling;

pub use adapters::*;
pub use files::*;
pub use process::*;
pub use registry::*;
pub use rights::*;

/// The loader reads its variables straight from the process's environment, which children inherit.
pub const CAN_SKIP_DRIVERS: bool = false;

/// # Safety
/// It has no conditions here.
pub unsafe fn give_loader_filter(
    _: usize,
    _: fn() -> Option<&'static std::ffi::CStr>,
) -> Result<(), &'static str> {
    Err("the layer cannot do it on Windows")
}

/// No driver asks libdrm here.
pub enum LoadedDriver {}

impl LoadedDriver {
    pub fn named(_: &str) -> Option<Self> {
        None
    }

    pub fn path(&self) -> &std::path::Path {
        match *self {}
    }

    pub fn asks_libdrm(&self) -> bool {
        match *self {}
    }

    pub fn redirect(&self) -> bool {
        match *self {}
    }
}

pub fn with_cards_closed<T>(_: &[crate::core::device::ids::Pci], work: impl FnOnce() -> T) -> T {
    work()
}

pub fn is_in_app_sandbox() -> bool {
    false
}

pub use is_in_app_sandbox as is_in_flatpak;

/// There are no DRM nodes here.
pub fn nodes_at(_: crate::core::device::ids::Pci) -> Vec<crate::core::device::ids::Node> {
    Vec::new()
}

/// No record is kept here, since `vkpick ps` is for Linux.
pub enum SharedMemory {}

impl SharedMemory {
    pub fn new(_: &str, _: usize, _: bool) -> std::io::Result<Self> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn is_inherited(&self) -> bool {
        match *self {}
    }

    pub fn write(&mut self, _: &[u8]) {
        match *self {}
    }
}

/// A DLL's name has no version.
pub fn library_version(_: usize) -> Option<[u32; 3]> {
    None
}

//! The part of skipping drivers that needs the machine: the saved inventory, and the loader's filter.

pub mod filter;
pub mod flatpak;
pub mod format;
pub mod store;

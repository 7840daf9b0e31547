//! The part of skipping drivers that needs the machine: the saved inventory, and the loader's filter.

pub mod filter;
pub mod flatpak;
pub mod format;
mod format_2;
pub mod store;

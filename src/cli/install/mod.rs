//! The layer's files: what they hold, where they go, and which of them are ours.

pub mod cache;
pub mod damage;
pub mod flatpak;
pub mod installed_files;
pub mod location;
mod overrides;
pub mod payload;
pub mod receipt;
pub mod relocation;
pub mod removal;

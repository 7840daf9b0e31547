//! What we know of the Vulkan loader: where it looks for manifests, and which variables steer it.

pub mod id_filters;
pub mod search;
pub mod variables;
mod version;

pub use version::LoaderVersion;

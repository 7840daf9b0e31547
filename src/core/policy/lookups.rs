//! How a policy asks the machine, where a rule calls for it.

use crate::core::device::ids::{Node, RocmGpu};

/// Finds the DRM node that a path stands for.
pub type FindNode = fn(&str) -> Option<Node>;

#[derive(Clone, Copy)]
pub struct Lookups {
    pub find_node: FindNode,
    /// Replaces a leading `~/`, and does not touch the disk.
    pub expand_home: fn(&str) -> String,
    /// The path as the system would report it of a running program.
    pub follow_links: fn(&str) -> Option<String>,
    /// In ROCm's order; `None` if the kernel does not say.
    pub rocm_gpus: fn() -> Option<Vec<RocmGpu>>,
}

/// With no file system.
impl Default for Lookups {
    fn default() -> Self {
        Self {
            find_node: |_| None,
            expand_home: str::to_owned,
            follow_links: |_| None,
            rocm_gpus: || None,
        }
    }
}

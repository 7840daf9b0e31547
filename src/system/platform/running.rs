//! Another process, as the command can see it.

use std::path::PathBuf;
use std::time::SystemTime;

use super::Environment;

/// What has become of the record that the layer keeps.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum RecordFile {
    #[default]
    Absent,
    /// It can be opened under this path.
    At(PathBuf),
    /// The program has closed its descriptor.
    Closed,
    /// It has only that of the process from which it was forked.
    Inherited,
}

#[derive(Clone, Default)]
pub struct Running {
    pub pid: u32,
    /// Whether another user owns it.
    pub is_anothers: bool,
    pub exe: String,
    /// With `argv[0]`.
    pub command_line: Vec<String>,
    /// As it was at the start.
    pub environment: Environment,
    pub started: Option<SystemTime>,
    pub bitness: Option<u32>,
    /// Where its own root directory can be reached from here.
    pub root: PathBuf,
    /// The same for its working directory.
    pub directory: PathBuf,
    pub has_loader: bool,
    pub has_layer: bool,
    pub record: RecordFile,
    pub has_seccomp_filter: bool,
    pub file_size_limit: Option<u64>,
    /// The GPUs' device files that it has open.
    pub nodes: Vec<String>,
}

impl Running {
    pub fn uses_vulkan(&self) -> bool {
        self.has_loader || self.has_layer || self.record != RecordFile::Absent
    }
}

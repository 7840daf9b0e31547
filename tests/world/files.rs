//! The files in a world's directory.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Stack, World, succeed};

impl World {
    pub fn path(&self, relative: &str) -> PathBuf {
        self.directory.path().join(relative)
    }

    /// As this world's programs write it.
    pub fn text_path(&self, relative: &str) -> String {
        if self.stack == Stack::Wine {
            return format!("C:\\{}", relative.replace('/', "\\"));
        }
        self.path(relative).to_str().unwrap().to_owned()
    }

    /// The path, with its directory made and no file there.
    pub fn vacate(&self, relative: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        path
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.vacate(relative), content).unwrap();
        self
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn link(&self, target: impl AsRef<Path>, relative: &str) {
        symlink(target, self.vacate(relative)).unwrap();
    }

    /// Every file under a directory, sorted.
    pub fn files(&self, relative: &str) -> Vec<String> {
        let listing = succeed(
            Command::new("find")
                .arg(self.path(relative))
                .args(["-not", "-type", "d", "-printf", "%P\n"]),
        );
        let mut files: Vec<String> = listing.lines().map(str::to_owned).collect();
        files.sort();
        files
    }
}

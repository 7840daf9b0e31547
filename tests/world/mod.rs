//! A scratch machine: its own home, XDG directories, drivers and layers.

pub mod choices;
pub mod damage;
pub mod doctor;
mod drivers;
mod files;
pub mod flatpak;
pub mod lavapipe;
mod layers;
pub mod machines;
pub mod masks;
pub mod new_mesa;
mod outcome;
mod programs;
pub mod release;
pub mod rendering;
pub mod requests;
pub mod running;
pub mod skipping;
pub mod steam;
mod system;
mod terminal;
mod tools;
#[allow(dead_code, reason = "some of it serves only the `wine` tests")]
pub mod wine;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

pub use drivers::*;
pub use layers::*;
pub use outcome::*;
pub use serde_json::{Value, json};
pub use tools::*;

/// For a case that needs no variable, in a table whose other cases have one.
pub const NO_VARIABLE: &str = "UNRELATED=";

pub const POLICY: &str = if ON_WINE {
    "users/tester/AppData/Roaming/vkpick/policy.toml"
} else {
    "home/.config/vkpick/policy.toml"
};
pub const CHOICES: &str = "home/.config/vkpick/policy.d/zz-vkpick-use.toml";
pub const WINDOW_SURFACE: &str = if ON_WINE {
    "VK_KHR_win32_surface"
} else {
    "VK_KHR_xcb_surface"
};
pub const INSTALLED_LAYER: &str = "home/.local/share/vkpick/libvkpick.so";

pub struct World {
    directory: tempfile::TempDir,
    pub stack: Stack,
    /// The `vkpick` that it runs.
    pub command: PathBuf,
    variables: BTreeMap<String, String>,
    /// Directories of the real machine that `root/` stands in for.
    mounts: Vec<&'static str>,
}

/// A world with these GPUs and the layer installed, on each stack.
pub fn worlds(gpus: &[&str]) -> impl Iterator<Item = World> {
    stacks().map(|stack| World::with(stack, gpus))
}

fn real_etc_interferes() -> bool {
    let has_files =
        |directory: &str| fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_some());
    [
        "/etc/vkpick",
        "/etc/vulkan/icd.d",
        "/etc/vulkan/implicit_layer.d",
    ]
    .into_iter()
    .any(has_files)
}

impl World {
    fn empty(stack: Stack) -> Self {
        Self {
            directory: tempfile::tempdir().unwrap(),
            stack,
            command: VKPICK.into(),
            variables: BTreeMap::new(),
            mounts: Vec::new(),
        }
    }

    /// No driver and no vkpick. Mesa's layer is where distributions put it.
    pub fn bare(stack: Stack) -> Self {
        if stack == Stack::Wine {
            return Self::windows_for("tester");
        }
        let mut world = Self::empty(stack);
        world.make_directories();
        world.set("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        if stack == Stack::New {
            world.link_new_loader();
        }
        world.validation_layer();
        world.mesa(Mesa::Below);
        // The loader and the layer always read /etc.
        if real_etc_interferes() && has_namespaces() {
            world.replace("/etc");
        }
        world
    }

    /// Points every variable that names a directory into the world.
    fn make_directories(&mut self) {
        for (name, directory) in [
            ("HOME", "home"),
            ("XDG_CONFIG_DIRS", "xdg"),
            ("XDG_RUNTIME_DIR", "run"),
            ("TMPDIR", "tmp"),
            ("FLATPAK_SYSTEM_DIR", "system-flatpaks"),
            ("LD_LIBRARY_PATH", "lib"),
        ] {
            fs::create_dir(self.path(directory)).unwrap();
            self.set(name, &self.text_path(directory));
        }
        let data_directories = format!("{}:{}", self.text_path("early"), self.text_path("share"));
        self.set("XDG_DATA_DIRS", &data_directories);
    }

    /// Also links the newer libraries that its lavapipe needs in a program that links older ones.
    fn link_new_loader(&self) {
        for library in [
            "lib/libvulkan.so.1",
            "lib/libstdc++.so.6",
            "lib/libxcb-dri3.so.0",
        ] {
            self.link(self.stack.prefix().join(library), library);
        }
    }

    pub fn with(stack: Stack, gpus: &[&str]) -> Self {
        let world = Self::bare(stack);
        if !gpus.is_empty() {
            world.gpus(gpus);
        }
        world.vkpick(&["install"]).ok();
        // The install's trial has been there.
        world.write("drivers/libsim.so.log", "");
        world
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn policy(&self, text: impl AsRef<[u8]>) -> &Self {
        self.write(POLICY, text)
    }

    /// The text of the file of saved choices, which is empty if there is none.
    pub fn choices(&self) -> String {
        fs::read_to_string(self.path(CHOICES)).unwrap_or_default()
    }

    pub fn site_policy(&mut self, text: &str) -> &Self {
        self.replace("/etc")
            .write("root/etc/vkpick/policy.toml", text)
    }
}

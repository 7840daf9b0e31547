//! A scratch machine: its own home, XDG folders, drivers and layers.

mod outcome;
pub mod rendering;
mod tools;
#[allow(dead_code, reason = "some of it serves only the `wine` tests")]
pub mod wine;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use outcome::*;
pub use serde_json::{Value, json};
pub use tools::*;

pub const POLICY: &str = if ON_WINE {
    "users/tester/AppData/Roaming/vkpick/policy.toml"
} else {
    "home/.config/vkpick/policy.toml"
};
/// Searched first and last of all layer folders. An install lies between them.
pub const UPPER_LAYERS: &str = "home/.config/vulkan/implicit_layer.d";
pub const LOWER_LAYERS: &str = "share/vulkan/implicit_layer.d";
pub const DRIVERS: &str = "share/vulkan/icd.d";
pub const WINDOW_SURFACE: &str = if ON_WINE {
    "VK_KHR_win32_surface"
} else {
    "VK_KHR_xcb_surface"
};
pub const INSTALLED_LAYER: &str = "home/.local/share/vkpick/libvkpick.so";
pub const MESA_MANIFEST: &str =
    "/usr/share/vulkan/implicit_layer.d/VkLayer_MESA_device_select.json";

/// The loader's own order puts the 3060 first, and vkpick's puts the 4090 first.
pub const DESKTOP: &[&str] = &["llvmpipe", "iris@0", "rtx3060@1", "rtx4090@2"];
/// The loader for Windows keeps a driver's order.
pub const DESKTOP_UNFILTERED: [&str; 4] = if ON_WINE {
    *DESKTOP.first_chunk().unwrap()
} else {
    ["rtx3060@1", "rtx4090@2", "iris@0", "llvmpipe"]
};
pub const LAPTOP: &[&str] = &["iris@0", "rtx3060@1"];
pub const DESKTOP_FILTERED: [&str; 3] = ["rtx4090@2", "rtx3060@1", "iris@0"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mesa {
    Above,
    Below,
    Absent,
}

pub struct World {
    folder: tempfile::TempDir,
    pub stack: Stack,
    variables: BTreeMap<String, String>,
    /// Folders of the real machine that `root/` stands in for.
    mounts: Vec<&'static str>,
}

/// `MODEL[@BUS][, more TOML]` as an inline table.
pub fn fixture_list(gpus: &[&str]) -> String {
    let table = |gpu: &&str| {
        let (label, rest) = gpu.split_at(gpu.find(',').unwrap_or(gpu.len()));
        match label.split_once('@') {
            Some((model, bus)) => format!("{{ model = \"{model}\", bus = {bus}{rest} }}"),
            None => format!("{{ model = \"{label}\"{rest} }}"),
        }
    };
    format!(
        "[{}]",
        gpus.iter().map(table).collect::<Vec<_>>().join(", ")
    )
}

/// A world with these GPUs and the layer installed, on each stack.
pub fn worlds(gpus: &[&str]) -> impl Iterator<Item = World> {
    stacks().map(|stack| World::with(stack, gpus))
}

impl World {
    fn empty(stack: Stack) -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            stack,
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
        for (name, folder) in [
            ("HOME", "home"),
            ("XDG_CONFIG_DIRS", "xdg"),
            ("XDG_RUNTIME_DIR", "run"),
            ("TMPDIR", "tmp"),
            ("LD_LIBRARY_PATH", "lib"),
        ] {
            fs::create_dir(world.path(folder)).unwrap();
            world.set(name, &world.text_path(folder));
        }
        world.set(
            "XDG_DATA_DIRS",
            &format!("{}:{}", world.text_path("early"), world.text_path("share")),
        );
        world.set("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        let validation = "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";
        let mut manifest = fs::read_to_string(stack.prefix().join(validation)).unwrap();
        if stack == Stack::New {
            // The loader, and the newer libraries that this lavapipe needs in a program that links older ones.
            for library in [
                "lib/libvulkan.so.1",
                "lib/libstdc++.so.6",
                "lib/libxcb-dri3.so.0",
            ] {
                world.link(stack.prefix().join(library), library);
            }
            manifest = manifest.replace(
                "\"libVkLayer",
                &format!("\"{}/lib/libVkLayer", stack.prefix().display()),
            );
        }
        world.write(validation, manifest);
        world.mesa(Mesa::Below);
        // The loader and the layer always read /etc, so hide it if this machine has something there.
        let has_files =
            |folder: &str| fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
        if [
            "/etc/vkpick",
            "/etc/vulkan/icd.d",
            "/etc/vulkan/implicit_layer.d",
        ]
        .into_iter()
        .any(has_files)
            && has_namespaces()
        {
            world.replace("/etc");
        }
        world
    }

    pub fn with(stack: Stack, gpus: &[&str]) -> Self {
        let world = Self::bare(stack);
        if !gpus.is_empty() {
            world.gpus(gpus);
        }
        world.vkpick(&["install"]).ok();
        world
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// As this world's programs write it.
    pub fn text_path(&self, relative: &str) -> String {
        if self.stack == Stack::Wine {
            return format!("C:\\{}", relative.replace('/', "\\"));
        }
        self.path(relative).to_str().unwrap().to_owned()
    }

    /// The path, with its folder made and no file there.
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

    /// Every file under a folder, sorted.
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

    pub fn set(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn policy(&self, text: impl AsRef<[u8]>) -> &Self {
        self.write(POLICY, text)
    }

    pub fn site_policy(&mut self, text: &str) -> &Self {
        self.replace("/etc")
            .write("root/etc/vkpick/policy.toml", text)
    }

    pub fn mesa(&self, place: Mesa) -> &Self {
        for (folder, here) in [(UPPER_LAYERS, Mesa::Above), (LOWER_LAYERS, Mesa::Below)] {
            let path = self.vacate(&format!("{folder}/mesa.json"));
            if place == here {
                fs::copy(MESA_MANIFEST, path).unwrap();
            }
        }
        self
    }

    /// Builds tests/rig/layer.c, and puts it right below ours.
    pub fn test_layer(&self) -> &Self {
        self.test_layer_in("early/vulkan/implicit_layer.d")
    }

    pub fn test_layer_above(&self) -> &Self {
        self.test_layer_in(UPPER_LAYERS)
    }

    fn test_layer_in(&self, folder: &str) -> &Self {
        let library = self.path("libtest_layer.so");
        let mut compile = Command::new("cc");
        compile
            .args(["-shared", "-fPIC", "-Wall", "-Werror", "-I"])
            .arg(rig("new-stack/include"));
        succeed(
            compile
                .arg(format!("{CHECKOUT}/tests/rig/layer.c"))
                .arg("-o")
                .arg(&library),
        );
        let mut manifest: Value = serde_json::from_str(include_str!("../../layer.json")).unwrap();
        manifest["layer"]["name"] = json!("VK_LAYER_VKPICK_test");
        manifest["layer"]["library_path"] = json!(library);
        manifest["layer"]["disable_environment"] = json!({ "NEVER_SET": "1" });
        self.write(&format!("{folder}/test.json"), manifest.to_string())
    }

    /// From now on, programs see `root/FOLDER` in place of the real folder.
    pub fn replace(&mut self, folder: &'static str) -> &mut Self {
        fs::create_dir_all(self.path(&format!("root{folder}"))).unwrap();
        if folder == "/etc" {
            self.write(
                "root/etc/ld.so.cache",
                fs::read("/etc/ld.so.cache").unwrap(),
            );
            self.write("root/etc/os-release", "ID=debian\n");
            self.link("/proc/self/mounts", "root/etc/mtab");
        }
        if !self.mounts.contains(&folder) {
            self.mounts.push(folder);
        }
        self
    }

    /// From now on /sys is the world's own, and the GPU on this bus drives a screen.
    pub fn screen_on(&mut self, bus: u8) -> &Self {
        self.replace("/sys").connector(bus, "enabled")
    }

    pub fn pci_device(&self, bus: u8, [class, vendor, device]: [&str; 3]) -> &Self {
        for (file, value) in [("class", class), ("vendor", vendor), ("device", device)] {
            self.write(
                &format!("root/sys/bus/pci/devices/0000:{bus:02x}:00.0/{file}"),
                format!("0x{value}\n"),
            );
        }
        self
    }

    /// Each of `files` is `NAME=VALUE`.
    pub fn power_supply(&self, name: &str, files: &str) -> &Self {
        for (file, value) in files.split(' ').map(|pair| pair.split_once('=').unwrap()) {
            self.write(
                &format!("root/sys/class/power_supply/{name}/{file}"),
                format!("{value}\n"),
            );
        }
        self
    }

    pub fn connector(&self, bus: u8, state: &str) -> &Self {
        let device = format!("/sys/bus/pci/devices/0000:{bus:02x}:00.0");
        self.link(&device, &format!("root/sys/class/drm/card{bus}/device"));
        self.write(&format!("root{device}/class"), "0x030000");
        self.write(
            &format!("root/sys/class/drm/card{bus}-DP-1/enabled"),
            format!("{state}\n"),
        )
    }

    pub fn driver_manifest(&self, name: &str, library: impl AsRef<Path>) -> &Self {
        let manifest = json!({ "file_format_version": "1.0.0", "ICD": { "library_path": library.as_ref(), "api_version": "1.4.341" } });
        self.write(&format!("{DRIVERS}/{name}.json"), manifest.to_string())
    }

    /// A simulated driver. Each but `sim` is a copy, because one file is loaded only once.
    pub fn driver(&self, name: &str, fixture: &str) -> &Self {
        let library = format!("drivers/lib{name}.so");
        match name {
            "sim" => self.link(simulated_driver(), &library),
            _ => drop(fs::copy(simulated_driver(), self.vacate(&library)).unwrap()),
        }
        self.write(&format!("{library}.toml"), fixture)
            .write(&format!("{library}.log"), "");
        if self.stack == Stack::Wine {
            self.add_narrow_driver(name, fixture);
        }
        self.driver_manifest(name, self.text_path(&library))
    }

    pub fn gpus(&self, gpus: &[&str]) -> &Self {
        self.faulty_gpus(gpus, "")
    }

    pub fn faulty_gpus(&self, gpus: &[&str], faults: &str) -> &Self {
        self.driver("sim", &format!("device = {}\n{faults}", fixture_list(gpus)))
    }

    pub fn lavapipe(&self) -> &Self {
        let manifests = fs::read_dir(self.stack.prefix().join("share/vulkan/icd.d"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let is_native = |name: &str| name.contains("/lvp_icd") && !name.contains("i686");
        self.link(
            manifests
                .into_iter()
                .find(|path| is_native(path.to_str().unwrap()))
                .unwrap(),
            &format!("{DRIVERS}/lvp.json"),
        );
        self
    }

    pub fn swiftshader(&self, library: &Path) {
        self.link(library, &format!("{DRIVERS}/libvk_swiftshader.so"));
        self.link(
            library.with_file_name("vk_swiftshader_icd.json"),
            &format!("{DRIVERS}/swiftshader.json"),
        );
    }

    /// A command with this world's environment and folders, and nothing of the real ones.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        if self.stack == Stack::Wine {
            return self.windows_command(program.as_ref());
        }
        let mut command = Command::new(if self.mounts.is_empty() {
            program.as_ref()
        } else {
            OsStr::new("/usr/bin/unshare")
        });
        if !self.mounts.is_empty() {
            let root = self.text_path("root");
            let mount = |folder: &&str| match *folder {
                "/dev" => format!(
                    "touch {root}/dev/null; mount -n --bind /dev/null {root}/dev/null; mount -n --rbind {root}/dev /dev"
                ),
                _ => format!("mount -n --bind {root}{folder} {folder}"),
            };
            let script: Vec<String> = self.mounts.iter().map(mount).collect();
            command
                .args([
                    unshare_flag(),
                    "sh",
                    "-ec",
                    &format!("{}; exec \"$@\"", script.join("; ")),
                    "sh",
                ])
                .arg(program);
        }
        command
            .env_clear()
            .envs(&self.variables)
            .current_dir(self.path("home"));
        command
    }

    /// Each of `variables` is `NAME=VALUE`.
    pub fn run(
        &self,
        variables: &[&str],
        program: impl AsRef<OsStr>,
        arguments: &[&str],
    ) -> Outcome {
        let variables = variables.iter().map(|pair| pair.split_once('=').unwrap());
        // Wine drops Vulkan's variables, unless their names start with its own.
        let prefix = |name: &str| {
            if self.stack == Stack::Wine && name.starts_with("VK_") {
                "WINE"
            } else {
                ""
            }
        };
        let variables = variables.map(|(name, value)| (format!("{}{name}", prefix(name)), value));
        self.command(program)
            .args(arguments)
            .envs(variables)
            .output()
            .unwrap()
            .into()
    }

    pub fn vkpick(&self, arguments: &[&str]) -> Outcome {
        self.run(&[], VKPICK, arguments)
    }

    /// Runs the headless program, which must survive.
    #[track_caller]
    pub fn job(&self, variables: &[&str], job: Value) -> Outcome {
        self.run(variables, headless(), &[&job.to_string()]).ok()
    }

    pub fn headless_named(&self, name: &str) -> String {
        let file = format!("{name}{}", if ON_WINE { ".exe" } else { "" });
        self.link(headless(), &file);
        self.text_path(&file)
    }

    /// The headless program under `vkpick run`.
    #[track_caller]
    pub fn launch(&self, variables: &[&str], flags: &[&str], job: Value) -> Outcome {
        let (program, job) = (headless(), job.to_string());
        let program = if ON_WINE {
            wine::windows_path(&program)
        } else {
            program.display().to_string()
        };
        self.run(
            variables,
            VKPICK,
            &[&["run"], flags, &["--", &program, &job]].concat(),
        )
        .ok()
    }

    /// What a Vulkan 1.3 program sees.
    #[track_caller]
    pub fn sees(&self, variables: &[&str]) -> Vec<String> {
        self.job(variables, json!({ "api": 3 })).devices()
    }

    /// Takes the simulated driver's events of one kind from its log.
    #[track_caller]
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let events: Vec<Value> = self
            .read("drivers/libsim.so.log")
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        self.write("drivers/libsim.so.log", "");
        events
            .into_iter()
            .filter(|event| event["event"] == kind)
            .collect()
    }

    /// Runs a job, and gives each vkCreateDevice that reached the driver. None may be invalid.
    #[track_caller]
    pub fn create(&self, variables: &[&str], job: Value) -> (Outcome, Vec<Value>) {
        self.write("drivers/libsim.so.log", "");
        // Mesa's layer asks every device for a PCI address if one has it, which the driver would report.
        let outcome = self.job(&[variables, &["NODEVICE_SELECT=1"]].concat(), job);
        let log = self.read("drivers/libsim.so.log");
        assert!(!log.contains("violation"), "{log}");
        (outcome, self.events("device"))
    }

    pub fn shader(&self) -> String {
        let (source, output) = (
            format!("{CHECKOUT}/tests/fixtures/small-types.comp"),
            "small-types.spv",
        );
        succeed(
            Command::new("glslangValidator")
                .args(["-V", &source, "-o"])
                .arg(self.path(output)),
        );
        self.text_path(output)
    }
}

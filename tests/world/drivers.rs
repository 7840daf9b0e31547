//! Simulated and real drivers, and the GPUs that they serve.

use std::fs;
use std::path::Path;

use super::{ON_WINE, Stack, Value, World, json, simulated_driver};

pub const DRIVERS: &str = "share/vulkan/icd.d";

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

impl World {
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

    /// It has only the start of such a library.
    pub fn driver_for_32_bits(&self) {
        self.write("drivers/lib32.so", b"\x7fELF\x01");
        self.driver_manifest("narrow", self.path("drivers/lib32.so"));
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
}

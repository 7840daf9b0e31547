//! The layers that stand beside ours.

use std::fs;
use std::process::Command;

use super::*;

/// Searched first and last of all layer directories. An install lies between them.
pub const UPPER_LAYERS: &str = "home/.config/vulkan/implicit_layer.d";
pub const LOWER_LAYERS: &str = "share/vulkan/implicit_layer.d";
/// That of a user's install from the release build.
pub const PACKAGES_MANIFEST: &str = "home/.local/share/vulkan/implicit_layer.d/VkLayer_vkpick.json";
pub const MESA_MANIFEST: &str =
    "/usr/share/vulkan/implicit_layer.d/VkLayer_MESA_device_select.json";
const VALIDATION_MANIFEST: &str = "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mesa {
    Above,
    Below,
    Absent,
}

impl World {
    pub(super) fn validation_layer(&self) {
        let prefix = self.stack.prefix();
        let mut manifest = fs::read_to_string(prefix.join(VALIDATION_MANIFEST)).unwrap();
        if self.stack == Stack::New {
            let full_path = format!("\"{}/lib/libVkLayer", prefix.display());
            manifest = manifest.replace("\"libVkLayer", &full_path);
        }
        self.write(VALIDATION_MANIFEST, manifest);
    }

    /// Makes the validation layer an implicit one, nearer the program than ours.
    pub fn move_validation_above(&self) {
        let mut manifest: Value = serde_json::from_str(&self.read(VALIDATION_MANIFEST)).unwrap();
        manifest["layer"]["disable_environment"] = json!({ "NEVER_SET": "1" });
        self.vacate(VALIDATION_MANIFEST);
        self.write(
            &format!("{UPPER_LAYERS}/validation.json"),
            manifest.to_string(),
        );
    }

    pub fn mesa(&self, place: Mesa) -> &Self {
        for (directory, here) in [(UPPER_LAYERS, Mesa::Above), (LOWER_LAYERS, Mesa::Below)] {
            let path = self.vacate(&format!("{directory}/mesa.json"));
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

    fn test_layer_in(&self, directory: &str) -> &Self {
        let manifest = self.other_layer("VK_LAYER_VKPICK_test", "NEVER_SET");
        self.write(&format!("{directory}/test.json"), manifest.to_string())
    }

    /// A manifest for tests/rig/layer.c, with the variable that turns it off.
    pub fn other_layer(&self, name: &str, switch: &str) -> Value {
        let library = "libtest_layer.so";
        self.write(library, c_library("layer.c", &[]));
        let mut manifest: Value = serde_json::from_str(include_str!("../../layer.json")).unwrap();
        manifest["layer"]["name"] = json!(name);
        manifest["layer"]["library_path"] = json!(self.path(library));
        manifest["layer"]["disable_environment"] = json!({ switch: "1" });
        manifest
    }
}

impl World {
    /// Writes the loader's settings file, where vkconfig does.
    pub fn loader_settings(&self, layers: &[&str]) -> &Self {
        self.loader_settings_in("home/.local/share", layers, None)
    }

    /// Each layer is `mesa` or `unlisted`, or ours as `off`, as `stale` with a path that is gone, or as `explicit`.
    /// With a `program`, the list is only for that one.
    pub fn loader_settings_in(
        &self,
        root: &str,
        layers: &[&str],
        program: Option<PathBuf>,
    ) -> &Self {
        let entry = |layer: &&str| match *layer {
            "mesa" => json!({
                "name": "VK_LAYER_MESA_device_select", "path": MESA_MANIFEST,
                "control": "auto", "treat_as_implicit_manifest": true,
            }),
            "off" => json!({ "name": LAYER, "path": "/none.json", "control": "off" }),
            "stale" => json!({ "name": LAYER, "path": "/none.json", "control": "on" }),
            "explicit" => {
                json!({ "name": LAYER, "path": self.path(PACKAGES_MANIFEST), "control": "auto" })
            }
            _ => json!({ "control": "unordered_layer_location" }),
        };
        let mut settings = json!({ "layers": layers.iter().map(entry).collect::<Value>() });
        if let Some(program) = program {
            settings["app_keys"] = json!([program]);
        }
        let file = json!({ "file_format_version": "1.0.0", "settings_array": [settings] });
        self.write(
            &format!("{root}/vulkan/loader_settings.d/vk_loader_settings.json"),
            file.to_string(),
        )
    }

    /// Writes the layer with which older releases of vkconfig turn others on and off.
    pub fn override_layer(
        &self,
        root: &str,
        blacklist: &[&str],
        program: Option<PathBuf>,
    ) -> &Self {
        let mut layer = json!({
            "name": "VK_LAYER_LUNARG_override", "type": "GLOBAL", "api_version": "1.2.0",
            "implementation_version": "1", "description": "", "component_layers": ["VK_LAYER_VKPICK_test"],
            "blacklisted_layers": blacklist, "disable_environment": { "DISABLE_VK_LAYER_LUNARG_override": "1" },
        });
        if let Some(program) = program {
            layer["app_keys"] = json!([program]);
        }
        let mut component = self.other_layer("VK_LAYER_VKPICK_test", "NEVER_SET");
        component["layer"]["api_version"] = json!("1.2.0");
        self.write(
            "share/vulkan/explicit_layer.d/test.json",
            component.to_string(),
        );
        let file = json!({ "file_format_version": "1.1.2", "layer": layer });
        self.write(
            &format!("{root}/vulkan/implicit_layer.d/VkLayer_override.json"),
            file.to_string(),
        )
    }
}

/// A tool whose layer records a program's calls, as unpacked in the rig.
pub struct CaptureTool {
    package: &'static str,
    /// Under `usr/lib`, where `TRIPLET` stands for Debian's directory for this processor.
    library: &'static str,
}

pub const GFXRECONSTRUCT: CaptureTool = CaptureTool {
    package: "gfxreconstruct",
    library: "TRIPLET/libVkLayer_gfxreconstruct.so",
};

pub const RENDERDOC: CaptureTool = CaptureTool {
    package: "librenderdoc",
    library: "librenderdoc.so",
};

impl CaptureTool {
    fn under_lib(&self, path: &str) -> PathBuf {
        let triplet = format!("{}-linux-gnu", std::env::consts::ARCH);
        rig(self.package)
            .join("usr/lib")
            .join(path.replace("TRIPLET", &triplet))
    }

    pub fn library(&self) -> PathBuf {
        self.under_lib(self.library)
    }
}

impl World {
    /// Lets programs load the tool's layer, and gives a manifest for it.
    pub fn capture_layer(&mut self, tool: &CaptureTool) -> Value {
        let search = format!(
            "{}:{}",
            self.text_path("lib"),
            tool.under_lib("TRIPLET").display()
        );
        self.set("LD_LIBRARY_PATH", &search);
        let manifests = rig(tool.package).join("usr/share/vulkan");
        let path = succeed(
            Command::new("find")
                .arg(manifests)
                .args(["-name", "*.json"]),
        );
        let mut manifest: Value = serde_json::from_slice(&fs::read(path.trim()).unwrap()).unwrap();
        manifest["layer"]["library_path"] = json!(tool.library());
        manifest
    }
}

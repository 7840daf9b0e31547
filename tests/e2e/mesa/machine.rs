//! A machine with one of the four drivers, and the same Mesa's llvmpipe.

use std::path::PathBuf;
use std::process::Command;

use crate::world::new_mesa::{among_new_mesa, has_new_mesa};
use crate::world::*;

pub struct Driver {
    /// What vkpick should call it.
    pub word: &'static str,
    /// A part of its device's name.
    pub gpu: &'static str,
    /// The simulated GPU that stands for it in other tests.
    pub model: &'static str,
    /// Mesa's name for it, which its manifest has.
    pub name: &'static str,
    /// The variables that load its shim, and choose the GPU.
    shim: &'static [&'static str],
}

pub static MESA_DRIVERS: [Driver; 4] = [
    Driver {
        word: "radv",
        gpu: "RADV NAVI21",
        model: "radv6900@4",
        name: "radeon",
        shim: &[
            "LD_PRELOAD=libamdgpu_noop_drm_shim.so",
            "AMDGPU_GPU_ID=navi21",
        ],
    },
    Driver {
        word: "nvk",
        gpu: "NVK",
        model: "nvk3060@1",
        name: "nouveau",
        shim: &[
            "LD_PRELOAD=libnouveau_noop_drm_shim.so",
            "NOUVEAU_CHIPSET=172",
        ],
    },
    Driver {
        word: "turnip",
        gpu: "Adreno (TM) 740",
        model: "turnip",
        name: "freedreno",
        shim: &["LD_PRELOAD=libfreedreno_noop_drm_shim.so", "FD_GPU_ID=740"],
    },
    Driver {
        word: "honeykrisp",
        gpu: "Apple M1",
        model: "honeykrisp",
        name: "asahi",
        shim: &["LD_PRELOAD=libasahi_noop_drm_shim.so"],
    },
];

/// The minor versions of the programs.
pub const APIS: [u32; 3] = [0, 1, 3];

pub const NO_LAYER: &str = "VKPICK_DISABLE=1";

pub fn manifest_of(name: &str) -> PathBuf {
    rig(&format!("new-mesa/usr/share/vulkan/icd.d/{name}_icd.json"))
}

pub struct Machine {
    pub world: World,
    pub driver: &'static Driver,
}

/// Each driver under the new stack's loader, with the layer installed.
pub fn machines() -> impl Iterator<Item = Machine> {
    let can_run = has_new_mesa() && has(Stack::New.program("vulkaninfo"));
    MESA_DRIVERS
        .iter()
        .filter(move |_| can_run)
        .map(Machine::new)
}

/// The same, and then under the loader that Debian ships with this Mesa.
pub fn on_both_loaders() -> impl Iterator<Item = Machine> {
    machines().chain(machines().inspect(|machine| {
        println!("with Debian 13's loader");
        machine.world.vacate("lib/libvulkan.so.1");
    }))
}

impl Machine {
    fn new(driver: &'static Driver) -> Self {
        println!("on {}", driver.word);
        let mut world = World::with(Stack::New, &[]);
        // No real GPU may show beside the shim's.
        world.replace("/sys").replace("/dev");
        for name in [driver.name, "lvp"] {
            world.link(manifest_of(name), &format!("{DRIVERS}/{name}_icd.json"));
        }
        Self { world, driver }
    }

    pub fn command(&self, variables: &[&str], command: &[&str]) -> Command {
        let variables = [self.driver.shim, variables].concat();
        let mut unshare = self.world.command("unshare");
        unshare.args(among_new_mesa(&variables, command));
        unshare
    }

    pub fn run(&self, variables: &[&str], command: &[&str]) -> Outcome {
        self.command(variables, command).output().unwrap().into()
    }

    /// Runs the headless program, which must survive.
    #[track_caller]
    pub fn job(&self, variables: &[&str], job: &Value) -> Outcome {
        let program = headless();
        self.run(variables, &[program.to_str().unwrap(), &job.to_string()])
            .ok()
    }

    /// Each device that a program is given, as `gpu` or `llvmpipe`.
    #[track_caller]
    pub fn sees(&self, variables: &[&str], api: u32) -> Vec<&'static str> {
        let outcome = self.job(variables, &json!({ "api": api, "thorough": true }));
        assert_eq!(outcome.messages(), [""; 0]);
        let mut seen = Vec::new();
        for name in outcome.devices() {
            if name.contains(self.driver.gpu) {
                seen.push("gpu");
            } else {
                assert!(name.starts_with("llvmpipe"), "{name}");
                seen.push("llvmpipe");
            }
        }
        seen
    }

    /// What vulkaninfo says of the GPU without the layer.
    pub fn facts(&self) -> Facts {
        let only = format!(
            "VK_DRIVER_FILES={}",
            manifest_of(self.driver.name).display()
        );
        // The new stack's brings a libdrm of its own, in which the shim shows no GPU.
        Facts(
            self.run(&[NO_LAYER, &only], &["/usr/bin/vulkaninfo"])
                .ok()
                .stdout,
        )
    }
}

pub struct Facts(String);

impl Facts {
    #[track_caller]
    pub fn get(&self, name: &str) -> &str {
        let mut pairs = self.0.lines().filter_map(|line| line.split_once('='));
        let (_, value) = pairs.find(|(key, _)| key.trim() == name).expect(name);
        value.trim()
    }

    pub fn lists(&self, extension: &str) -> bool {
        self.0.split_whitespace().any(|word| word == extension)
    }

    /// 26.1.6 of `Mesa 26.1.6-1~bpo13+1`. It is text, so no packing can have spoilt it.
    pub fn release(&self) -> &str {
        self.get("driverInfo").split([' ', '-']).nth(1).unwrap()
    }
}

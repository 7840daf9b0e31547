//! Laptops with a driver for each vendor, and which of those drivers a program loads.

use super::*;

pub const CACHE: &str = "home/.cache/vkpick";

/// One simulated driver for each vendor, one that finds no device, and the real lavapipe.
pub fn laptops() -> impl Iterator<Item = World> {
    stacks().map(World::bare).inspect(|world| {
        driver(world, "intel", &["iris@0"]);
        driver(world, "nvidia", &["rtx3060@1"]);
        driver(world, "amd", &[]);
        world.lavapipe();
    })
}

pub fn driver(world: &World, name: &str, gpus: &[&str]) {
    world.driver(name, &format!("device = {}", fixture_list(gpus)));
}

pub fn cache_file(world: &World) -> String {
    format!(
        "{CACHE}/{}",
        world
            .files(CACHE)
            .into_iter()
            .find(|name| name.starts_with("drivers-"))
            .unwrap()
    )
}

pub const EVERYWHERE: &str = "prefer = 'intel'\ninsist = true\nskip_drivers = true\n";

pub const ALL: &str = "amd intel lvp nvidia";

pub fn installed_laptops() -> impl Iterator<Item = World> {
    laptops().inspect(|world| {
        world.vkpick(&["install"]).ok();
        world.vkpick(&["list"]).ok();
    })
}

/// The drivers that a job maps, after checking that it sees what it sees without the key.
#[track_caller]
pub fn mapped_by(world: &World, variables: &[&str], mut job: Value) -> String {
    job["query"] = job.get("query").cloned().unwrap_or(json!("extensions"));
    let outcome = world.job(&[variables, &["LD_DEBUG=files"]].concat(), job.clone());
    assert_eq!(
        outcome.report(),
        world
            .job(&[variables, &["VKPICK_SKIP_DRIVERS=0"]].concat(), job)
            .report()
    );
    assert_eq!(outcome.messages(), [""; 0]);
    outcome.drivers()
}

#[track_caller]
pub fn mapped(world: &World, variables: &[&str]) -> String {
    mapped_by(world, variables, json!({ "api": 3, "requests": [{}] }))
}

/// An integrated GPU with the panel on bus 0, and a card on bus 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Laptop {
    IntelAndNvidia,
    IntelAndAmd,
    AmdAndAmd,
}

impl Laptop {
    pub const ALL: [Self; 3] = [Self::IntelAndNvidia, Self::IntelAndAmd, Self::AmdAndAmd];

    pub fn integrated(self) -> &'static str {
        if self == Self::AmdAndAmd {
            "780m@0"
        } else {
            "iris@0"
        }
    }

    pub fn card(self) -> &'static str {
        if self == Self::IntelAndNvidia {
            "rtx3060@1"
        } else {
            "rx7900@1"
        }
    }

    /// With drivers that have the real ones' file names, and the real libdrm. The layer is not installed.
    pub fn on(self, stack: Stack) -> World {
        let mut world = World::bare(stack);
        let (integrated, card) = (self.integrated(), self.card());
        match self {
            Self::IntelAndNvidia => world
                .drm_gpu(0, ["8086", "46a6"])
                .drm_gpu(1, ["10de", "2520"]),
            Self::IntelAndAmd => world
                .drm_gpu(0, ["8086", "46a6"])
                .drm_gpu(1, ["1002", "744c"]),
            Self::AmdAndAmd => world
                .drm_gpu(0, ["1002", "15bf"])
                .drm_gpu(1, ["1002", "744c"]),
        };
        match self {
            Self::IntelAndNvidia => {
                world.mesa_like("intel", &[integrated]);
                world.simulated_at(NVIDIAS_LIBRARY, &[card]);
                world.driver_manifest("nvidia", world.path(NVIDIAS_LIBRARY))
            }
            Self::IntelAndAmd => world
                .mesa_like("intel", &[integrated])
                .mesa_like("radeon", &[card]),
            Self::AmdAndAmd => world.mesa_like("radeon", &[integrated, card]),
        };
        world.connector(0, "enabled").power_state(1, "suspended");
        world.power_supply("BAT0", "type=Battery status=Charging");
        world
    }
}

const NVIDIAS_LIBRARY: &str = "drivers/libGLX_nvidia.so.0";
const OPENED: &str = "drivers/opened";

impl World {
    fn simulated_at(&self, library: &str, gpus: &[&str]) {
        std::fs::copy(simulated_driver(), self.vacate(library)).unwrap();
        let fixture = format!("device = {}", fixture_list(gpus));
        self.write(&format!("{library}.toml"), fixture);
        self.write(&format!("{library}.log"), "");
    }

    /// A simulated driver that opens every render node.
    pub fn mesa_like(&self, name: &str, gpus: &[&str]) -> &Self {
        self.mesa_like_linked(name, gpus, "-Wl,-z,now")
    }

    pub fn mesa_like_linked(&self, name: &str, gpus: &[&str], binding: &str) -> &Self {
        let library = format!("drivers/libvulkan_{name}.so");
        let flags = ["-I/usr/include/libdrm", "-ldrm", "-ldl", binding];
        std::fs::write(self.vacate(&library), c_library("mesa_like.c", &flags)).unwrap();
        self.simulated_at(&format!("{library}.sim"), gpus);
        self.driver_manifest(name, self.path(&library))
    }

    /// What `work` gives, and whether a driver opened a `Laptop`'s card meanwhile.
    pub fn wakes_card<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        let nvidias_log = format!("{NVIDIAS_LIBRARY}.log");
        self.write(OPENED, "").write(&nvidias_log, "");
        let outcome = work();
        let is_opened = self.read(OPENED).contains("renderD129");
        (outcome, is_opened || !self.read(&nvidias_log).is_empty())
    }
}

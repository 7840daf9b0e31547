//! The command as it is shipped, and the loaders that it is tried on.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::*;

/// Debian 11's, and conda-forge's oldest after the system's and its newest.
const OTHER_LOADERS: [&str; 3] = [DEBIAN_11, "1.3.250", "1.4.357"];
pub const DEBIAN_11: &str = "1.2.162";

/// Builds tests/rig/i386.c, as a program with `-static` or as a library with `-shared`.
pub fn build_for_i386(flag: &str, output: &Path) {
    let source = format!("{CHECKOUT}/tests/rig/i386.c");
    let flags = [
        "-m32",
        "-nostdlib",
        "-fPIC",
        "-fno-stack-protector",
        flag,
        &source,
        "-o",
    ];
    succeed(Command::new("cc").args(flags).arg(output));
}

/// A release build that is laid out as a package's, though its 32-bit layer is only a stand-in.
/// VKPICK_TESTS_RELEASE names the command of a real package to take instead.
static RELEASE: LazyLock<PathBuf> = LazyLock::new(|| {
    if let Some(command) = std::env::var_os("VKPICK_TESTS_RELEASE") {
        return command.into();
    }
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("package");
    let stand_in = directory.join("i386.so");
    if !stand_in.exists() {
        fs::create_dir_all(&directory).unwrap();
        build_for_i386("-shared", &stand_in);
    }
    let mut build = cargo(&["build", "--release", "--package=vkpick", "--bin=vkpick"]);
    succeed(
        build
            .env("VKPICK_BUILD_LAYER32", stand_in)
            .arg("--target-dir")
            .arg(&directory),
    );
    directory.join("release/vkpick")
});

impl World {
    /// As `bare`, with the release build as its command.
    pub fn released(stack: Stack) -> Self {
        let mut world = Self::bare(stack);
        world.command = RELEASE.clone();
        world
    }

    /// The system's stack, with the loader of this directory in target/rig/loaders.
    pub fn released_on(loader: &str) -> Self {
        let world = Self::released(Stack::System);
        world.link(
            rig(&format!("loaders/{loader}/libvulkan.so.1")),
            "lib/libvulkan.so.1",
        );
        world
    }

    /// The loader's answers to the three queries that need no instance.
    pub fn queries(&self, variables: &[&str]) -> Value {
        self.job(variables, json!({ "all_queries": true })).report()["queries"].take()
    }

    pub fn loader_is_before(&self, version: [u32; 3]) -> bool {
        let own: [u32; 3] = serde_json::from_value(self.queries(&[])["version"].take()).unwrap();
        own < version
    }
}

fn installed(world: World, gpus: &[&str]) -> World {
    world.gpus(gpus).vkpick(&["install"]).ok();
    world
}

/// As `worlds`, with the release build.
pub fn released_worlds(gpus: &[&str]) -> impl Iterator<Item = World> {
    stacks().map(|stack| installed(World::released(stack), gpus))
}

/// A world with no driver and no install for each loader, which includes any that you add to target/rig/loaders.
pub fn on_each_loader() -> impl Iterator<Item = World> {
    let mut loaders = Vec::new();
    if OTHER_LOADERS
        .iter()
        .all(|name| has(rig("loaders").join(name)))
    {
        let directories = fs::read_dir(rig("loaders")).unwrap();
        loaders.extend(
            directories.map(|directory| directory.unwrap().file_name().into_string().unwrap()),
        );
    }
    loaders.sort();
    let others = loaders.into_iter().map(|loader| {
        println!("on loader {loader}");
        World::released_on(&loader)
    });
    stacks().map(World::released).chain(others)
}

/// The same with these GPUs and the layer installed.
pub fn installed_on_each_loader(gpus: &[&str]) -> impl Iterator<Item = World> {
    on_each_loader().map(|world| installed(world, gpus))
}

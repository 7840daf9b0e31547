//! The programs, libraries and downloads that the tests use.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use parking_lot::Mutex;

use super::wine;
pub use crate::needs::*;

pub const ON_WINE: bool = crate::ON_WINE;

pub const VKPICK: &str = env!("CARGO_BIN_EXE_vkpick");
pub const LAYER: &str = "VK_LAYER_VKPICK_select";
pub const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";

/// A loader with its validation layer, lavapipe and tools.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stack {
    /// The distribution's; 1.3.239 on Debian 12.
    System,
    /// 1.4.341, from conda-forge.
    New,
    /// 1.4.309 for Windows, with no other layer. Only the `wine` tests use it, and they use no other.
    Wine,
}

impl Stack {
    pub fn prefix(self) -> PathBuf {
        if self == Self::System {
            "/usr".into()
        } else {
            rig("new-stack")
        }
    }

    pub fn program(self, name: &str) -> PathBuf {
        self.prefix().join("bin").join(name)
    }
}

/// Never empty: no opt-out covers the system's stack.
pub fn stacks() -> impl Iterator<Item = Stack> {
    let all: &[Stack] = if ON_WINE {
        &[Stack::Wine]
    } else {
        &[Stack::System, Stack::New]
    };
    all.iter()
        .copied()
        .filter(|stack| *stack != Stack::New || has(stack.program("vulkaninfo")))
}

pub fn is_root() -> bool {
    // SAFETY: geteuid has no conditions.
    unsafe { libc::geteuid() == 0 }
}

pub fn unshare_flag() -> &'static str {
    if is_root() { "-m" } else { "-Urm" }
}

pub fn has_namespaces() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        Command::new("unshare")
            .args([unshare_flag(), "true"])
            .output()
            .is_ok_and(|output| output.status.success())
    });
    can_run(*WORKS, "mount namespaces")
}

pub fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(CHECKOUT).args(arguments);
    cargo
}

pub fn built(name: &str) -> PathBuf {
    Path::new(VKPICK).with_file_name(name)
}

/// `cargo test` builds neither the library nor, with `--test e2e`, the examples.
static EXAMPLES: LazyLock<PathBuf> = LazyLock::new(|| {
    let profile = if cfg!(debug_assertions) {
        "dev"
    } else {
        "release"
    };
    succeed(&mut cargo(&[
        "build",
        "--lib",
        "--examples",
        "--profile",
        profile,
    ]));
    built("examples")
});

/// The layer as plain `cargo build` gives it.
pub fn plain_library() -> PathBuf {
    EXAMPLES.with_file_name("libvkpick.so")
}

pub fn headless() -> PathBuf {
    if ON_WINE {
        wine::program("examples/headless.exe")
    } else {
        EXAMPLES.join("headless")
    }
}

pub fn simulated_driver() -> PathBuf {
    if ON_WINE {
        wine::wide_program("examples/sim_driver.dll")
    } else {
        EXAMPLES.join("libsim_driver.so")
    }
}

/// A build of the layer with overflow checks, symbols and INJECT_PANIC.
pub static DEBUG_LAYER: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("debug-layer");
    let mut build = cargo(&[
        "rustc",
        "--lib",
        "--crate-type=cdylib",
        "--no-default-features",
        "--features=inject-panics",
    ]);
    succeed(build.arg("--target-dir").arg(&directory));
    directory.join("debug/libvkpick.so")
});

/// The bytes of a shared library, from a C file in tests/rig. Each is compiled once in a run.
pub fn c_library(source: &str, flags: &[&str]) -> Vec<u8> {
    static COMPILED: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());
    COMPILED
        .lock()
        .entry(format!("{source} {flags:?}"))
        .or_insert_with(|| compile(source, flags))
        .clone()
}

fn compile(source: &str, flags: &[&str]) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let library = directory.path().join("library.so");
    succeed(
        Command::new("cc")
            .args(["-shared", "-fPIC", "-Wall", "-Werror", "-I"])
            .arg(rig("new-stack/include"))
            .arg(format!("{CHECKOUT}/tests/rig/{source}"))
            .args(flags)
            .arg("-o")
            .arg(&library),
    );
    fs::read(library).unwrap()
}

pub const WGPU_COMPUTE: &str = "
import wgpu
adapters = [it for it in wgpu.gpu.enumerate_adapters_sync() if it.info['backend_type'] == 'Vulkan']
adapters[0].request_device_sync().create_buffer(size=16, usage='STORAGE')
print('picked', adapters[0].info['device'])";

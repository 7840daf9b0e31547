//! With the `embed` feature, builds the layer for the command to carry.
//!
//! Cargo installs only binaries and, on stable, lets none depend on a cdylib. So this runs a second
//! Cargo. It builds this package's library, because `cargo package` leaves the workspace's members out.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// Names a 32-bit build of the layer for a 64-bit command to carry too.
const COMPANION: &str = "VKPICK_BUILD_LAYER32";

/// While the command itself is a debug build, the layer is optimised but quick to build again.
const QUICK_BUILD: [(&str, &str); 3] = [
    ("CARGO_PROFILE_RELEASE_LTO", "off"),
    ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16"),
    ("CARGO_PROFILE_RELEASE_INCREMENTAL", "true"),
];

fn variable(name: &str) -> io::Result<String> {
    env::var(name).map_err(|error| io::Error::other(format!("{name}: {error}")))
}

fn build_layer(target_dir: &Path) -> io::Result<Vec<u8>> {
    let target = variable("TARGET")?;
    let is_release = variable("PROFILE")? == "release";
    let profile_changes: &[(&str, &str)] = if is_release { &[] } else { &QUICK_BUILD };
    let status = Command::new(variable("CARGO")?)
        .args([
            "rustc",
            "--locked",
            "--release",
            "--package=vkpick",
            "--lib",
            "--crate-type=cdylib",
        ])
        .args(["--no-default-features", "--target", &target, "--target-dir"])
        .arg(target_dir)
        .env("CARGO_BUILD_BUILD_DIR", target_dir)
        .env_remove("CARGO_FEATURE_EMBED")
        .envs(profile_changes.iter().copied())
        .stdout(io::stderr())
        .status()?;
    if !status.success() {
        return Err(io::Error::other("building the layer failed"));
    }
    let library = if target.contains("windows") {
        "vkpick.dll"
    } else {
        "libvkpick.so"
    };
    fs::read(target_dir.join(target).join("release").join(library))
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=scripts/build.rs");
    if env::var_os("CARGO_FEATURE_EMBED").is_none() {
        return Ok(());
    }
    let out_dir = PathBuf::from(variable("OUT_DIR")?);
    // Clippy makes no binary, so there is nothing to carry the layer in.
    if cfg!(clippy) {
        return ["layer", "layer32"]
            .iter()
            .try_for_each(|name| fs::write(out_dir.join(name), []));
    }
    for input in ["src", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    println!("cargo::rerun-if-env-changed={COMPANION}");
    let companion = match env::var(COMPANION) {
        Ok(path) => {
            println!("cargo::rerun-if-changed={path}");
            fs::read(path)?
        }
        Err(_) => Vec::new(),
    };
    fs::write(out_dir.join("layer"), build_layer(&out_dir.join("target"))?)?;
    fs::write(out_dir.join("layer32"), companion)
}

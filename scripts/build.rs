//! Builds libvkpick.so for the command to carry.
//!
//! Cargo installs only binaries and, on stable, lets none depend on a cdylib. So this runs a second
//! Cargo on the same package without the `cli` feature, which also keeps the command's crates out of
//! the layer.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const LIBRARY: &str = "libvkpick.so";
/// Names a 32-bit build of the layer for a 64-bit command to carry too.
const COMPANION: &str = "VKPICK_BUILD_LAYER32";

fn variable(name: &str) -> io::Result<String> {
    env::var(name).map_err(|error| io::Error::other(format!("{name}: {error}")))
}

fn build_layer(target_dir: &Path) -> io::Result<Vec<u8>> {
    let target = variable("TARGET")?;
    let status = Command::new(variable("CARGO")?)
        .args(["rustc", "--lib", "--crate-type=cdylib", "--no-default-features"])
        .args(["--profile=layer", "--target", &target, "--target-dir"])
        .arg(target_dir)
        // Unloading a Rust library leaves thread-exit callbacks pointing at unmapped code.
        .args(["--", "-Clink-arg=-Wl,-z,nodelete"])
        .env("CARGO_BUILD_BUILD_DIR", target_dir)
        .env_remove("CARGO_FEATURE_CLI")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .stdout(io::stderr())
        .status()?;
    if !status.success() {
        return Err(io::Error::other("building the layer failed"));
    }
    fs::read(target_dir.join(target).join("layer").join(LIBRARY))
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=scripts/build.rs");
    if env::var_os("CARGO_FEATURE_CLI").is_none() {
        return Ok(());
    }
    for input in ["src", "manifest/policy.toml", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
    println!("cargo::rerun-if-env-changed={COMPANION}");

    let out_dir = PathBuf::from(variable("OUT_DIR")?);
    let build_dir = out_dir.ancestors().find(|dir| dir.ends_with("build"));
    let profile_dir = build_dir.and_then(Path::parent).unwrap_or(&out_dir);
    // Beside the profiles, so that debug, release and clippy share one build.
    let layer = build_layer(&profile_dir.with_file_name("layer-build"))?;
    let companion = match env::var(COMPANION) {
        Ok(path) => {
            println!("cargo::rerun-if-changed={path}");
            fs::read(path)?
        }
        Err(_) => Vec::new(),
    };
    fs::write(out_dir.join("layer"), &layer)?;
    fs::write(out_dir.join("layer32"), &companion)?;

    // By rename: writing over a library crashes the programs that have it loaded.
    let staged = profile_dir.join("libvkpick.tmp");
    fs::write(&staged, &layer)?;
    fs::rename(staged, profile_dir.join(LIBRARY))?;

    let mut hasher = DefaultHasher::new();
    (layer, companion).hash(&mut hasher);
    println!("cargo::rustc-env=LAYER_HASH={:016x}", hasher.finish());
    Ok(())
}

//! What a test needs from outside, and what happens when it is missing.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub fn rig(path: &str) -> PathBuf {
    Path::new(CHECKOUT).join("target/rig").join(path)
}

/// Lists, between commas, the tests that may pass without running.
const OPT_OUT: &str = "VKPICK_TESTS_WITHOUT";

/// If `ready` is false the test fails, unless the user has opted out of that test by name.
pub fn can_run(ready: bool, need: &str) -> bool {
    if !ready {
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let opted_out = std::env::var(OPT_OUT).unwrap_or_default();
        let is_excused = opted_out
            .split(',')
            .any(|name| name == test || test.starts_with(&format!("{name}::")));
        assert!(
            is_excused,
            "CANNOT RUN: it needs {need}. To go without it, add {test} to {OPT_OUT}"
        );
        // Past the test runner's capture.
        std::io::stderr()
            .write_all(format!("\nNOT RUN {test}: it needs {need}\n").as_bytes())
            .unwrap();
    }
    ready
}

pub fn has(path: impl AsRef<Path>) -> bool {
    can_run(
        path.as_ref().exists(),
        &format!(
            "{}, which scripts/test.sh installs",
            path.as_ref().display()
        ),
    )
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

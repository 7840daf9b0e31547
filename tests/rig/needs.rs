//! What a test needs from outside, and what happens when it is missing.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

pub fn rig(path: &str) -> PathBuf {
    Path::new(CHECKOUT).join("target/rig").join(path)
}

/// If `ready` is false, says so past the test runner's capture, and fails in CI.
pub fn can_run(ready: bool, need: &str) -> bool {
    if !ready {
        let message =
            format!("CANNOT RUN {}: it needs {need}", std::thread::current().name().unwrap_or("a test"));
        assert!(std::env::var_os("CI").is_none(), "{message}");
        std::io::stderr().write_all(format!("\n{message}\n").as_bytes()).unwrap();
    }
    ready
}

pub fn has(path: impl AsRef<Path>) -> bool {
    can_run(path.as_ref().exists(), &format!("{}, which scripts/test.sh installs", path.as_ref().display()))
}

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

//! Other processes, which the command cannot look into here.

use std::io;
use std::path::Path;

use crate::system::platform::Running;

fn only_on_linux<T>() -> io::Result<T> {
    Err(io::Error::other(
        "`vkpick ps` and --pid are for Linux; on Windows, log = \"info\" shows each program's GPU",
    ))
}

pub fn running_programs(_: &str) -> io::Result<Vec<Running>> {
    only_on_linux()
}

pub fn running_program(_: u32, _: &str) -> io::Result<Running> {
    only_on_linux()
}

pub fn boot_time() -> Option<std::time::SystemTime> {
    None
}

pub fn running_names() -> Vec<String> {
    Vec::new()
}

pub fn read_record(_: &Path, _: usize) -> io::Result<Vec<u8>> {
    only_on_linux()
}

/// Only this process's can be read.
pub fn is_in_an_environment(text: &str) -> bool {
    std::env::vars_os().any(|(_, value)| value.to_string_lossy().contains(text))
}

//! Other processes, which the command cannot look into here.

use std::io;
use std::path::Path;

use crate::platform::Running;

fn only_on_linux<T>() -> io::Result<T> {
    Err(io::Error::other(
        "`vkpick ps` and --pid are for Linux; on Windows, log = \"info\" shows each program's GPU",
    ))
}

pub fn running_programs(_: &str, _: bool) -> io::Result<Vec<Running>> {
    only_on_linux()
}

pub fn running_program(_: u32, _: &str) -> io::Result<Running> {
    only_on_linux()
}

pub fn read_record(_: &Path, _: usize) -> io::Result<Vec<u8>> {
    only_on_linux()
}

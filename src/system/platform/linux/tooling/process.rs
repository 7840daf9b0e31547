//! Control of the command's own process.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use libloading::Library;

/// The signals that the command does not leave ignored, and whether it inherited each so. Rust's runtime
/// resets SIGPIPE for a child, and while SIGCHLD is ignored no child can be waited for.
static WAS_IGNORED: [(libc::c_int, AtomicBool); 2] = [
    (libc::SIGPIPE, AtomicBool::new(false)),
    (libc::SIGCHLD, AtomicBool::new(false)),
];

/// To be called before `main`: by then Rust's runtime has replaced what the command inherited.
pub fn note_inheritance() {
    for (signal, was_ignored) in &WAS_IGNORED {
        // SAFETY: no handler is installed.
        let inherited = unsafe { libc::signal(*signal, libc::SIG_DFL) };
        was_ignored.store(inherited == libc::SIG_IGN, Ordering::Relaxed);
    }
}

/// Runs a program in the command's place, with the signals that the command inherited.
pub fn become_program(command: &mut Command) -> io::Result<ExitCode> {
    let restore = || {
        for (signal, was_ignored) in &WAS_IGNORED {
            if was_ignored.load(Ordering::Relaxed) {
                // SAFETY: no handler is installed.
                unsafe { libc::signal(*signal, libc::SIG_IGN) };
            }
        }
        Ok(())
    };
    // SAFETY: the closure makes only calls that are safe between fork and exec.
    unsafe { command.pre_exec(restore) };
    Err(command.exec())
}

/// Loads a library as the Vulkan loader does.
///
/// # Safety
/// Its constructors run.
pub unsafe fn open_library(path: &Path) -> Result<Library, libloading::Error> {
    // SAFETY: the caller's promise.
    unsafe { Library::new(path) }
}

/// Returns the real stdout, and sends what libraries print there to stderr.
pub fn take_stdout() -> io::Result<File> {
    let real = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(real.into())
}

pub fn die_after(seconds: u32) {
    // SAFETY: alarm has no conditions.
    unsafe { libc::alarm(seconds) };
}

/// Exits without running the drivers' exit handlers.
pub fn exit_at_once() -> ! {
    // SAFETY: _exit has no conditions.
    unsafe { libc::_exit(0) }
}

pub fn describe_death(status: ExitStatus) -> String {
    match status.signal() {
        Some(libc::SIGALRM) => "hung".to_owned(),
        Some(signal) => format!("crashed with signal {signal}"),
        None => format!("ended the process ({status})"),
    }
}

//! Control of the command's own process.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use libloading::Library;

static INHERITED_IGNORED_SIGPIPE: AtomicBool = AtomicBool::new(false);

/// To be called before `main`: by then Rust's runtime has replaced what the command inherited.
pub fn note_inheritance() {
    // SAFETY: zero is a valid `sigaction`.
    let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
    // SAFETY: with no new action, the call only reads.
    unsafe { libc::sigaction(libc::SIGPIPE, std::ptr::null(), &mut action) };
    INHERITED_IGNORED_SIGPIPE.store(action.sa_sigaction == libc::SIG_IGN, Ordering::Relaxed);
}

/// Runs a program in the command's place, with the signals that the command inherited.
pub fn become_program(command: &mut Command) -> io::Result<ExitCode> {
    if INHERITED_IGNORED_SIGPIPE.load(Ordering::Relaxed) {
        // SAFETY: the closure makes one call, which is safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGPIPE, libc::SIG_IGN);
                Ok(())
            })
        };
    }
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

//! Control of the command's own process.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use libloading::Library;
use libloading::os::windows::{
    self, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR,
};
use windows_sys::Win32::Foundation::{TRUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Console::{STD_OUTPUT_HANDLE, SetConsoleCtrlHandler, SetStdHandle};
use windows_sys::Win32::System::Diagnostics::Debug::{
    SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

/// Rust's runtime changes nothing here that a child would inherit.
pub fn note_inheritance() {}

/// Runs a program and exits with its status, all 32 bits of it.
pub fn become_program(command: &mut Command) -> io::Result<ExitCode> {
    // Ctrl-C reaches the program too, which decides what it means. A child does not inherit a handler.
    unsafe extern "system" fn wait_on(_: u32) -> i32 {
        TRUE
    }
    // SAFETY: the handler does nothing.
    unsafe { SetConsoleCtrlHandler(Some(wait_on), TRUE) };
    std::process::exit(command.status()?.code().unwrap_or(1))
}

/// Loads a library as the Vulkan loader does, which on a second try searches the library's own directory
/// for the DLLs that it needs.
///
/// # Safety
/// Its constructors run.
pub unsafe fn open_library(path: &Path) -> Result<Library, libloading::Error> {
    // SAFETY: the caller's promise.
    let error = match unsafe { Library::new(path) } {
        Ok(library) => return Ok(library),
        Err(error) => error,
    };
    let directories = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
    // SAFETY: the caller's promise.
    match unsafe { windows::Library::load_with_flags(path, directories) } {
        Ok(library) => Ok(library.into()),
        Err(_) => Err(error),
    }
}

/// Returns the real stdout, and sends what libraries print there to stderr.
pub fn take_stdout() -> io::Result<File> {
    let real = io::stdout().as_handle().try_clone_to_owned()?;
    // SAFETY: stderr's handle stays open.
    unsafe { SetStdHandle(STD_OUTPUT_HANDLE, io::stderr().as_raw_handle()) };
    Ok(real.into())
}

fn terminate(status: u32) -> ! {
    // SAFETY: it has no conditions.
    unsafe { TerminateProcess(GetCurrentProcess(), status) };
    std::process::abort()
}

/// A crash, too, then ends the process at once and opens no dialog.
pub fn die_after(seconds: u32) {
    // SAFETY: it has no conditions.
    unsafe { SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX) };
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(seconds.into()));
        terminate(WAIT_TIMEOUT)
    });
}

/// Exits without running the drivers' exit handlers.
pub fn exit_at_once() -> ! {
    terminate(0)
}

pub fn describe_death(status: ExitStatus) -> String {
    match status.code().map(i32::cast_unsigned) {
        Some(WAIT_TIMEOUT) => "hung".to_owned(),
        Some(code @ 0x8000_0000..) => format!("crashed with exception {code:#x}"),
        _ => format!("ended the process ({status})"),
    }
}

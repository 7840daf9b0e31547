//! Writes that can neither kill the program nor hang it.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io;
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::ptr::null_mut;

use rustix::fs::{FileType, fstat};

use crate::system::platform::TEMPORARY_PREFIX;

/// How long a full pipe may hold up the program before the text is dropped.
const PATIENCE_MS: c_int = 50;

pub fn write_to_stderr(text: &[u8]) {
    // SAFETY: F_GETFD takes no pointer, and fails on a closed descriptor.
    let flags = unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) };
    // An inherited stderr is never close-on-exec. One that is, is a file that took a free number.
    if flags == 0 {
        let _ = write_quietly(rustix::stdio::stderr(), text);
    }
}

fn is_a_file(fd: BorrowedFd<'_>) -> bool {
    fstat(fd).is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_file())
}

pub fn is_stderr_a_file() -> bool {
    is_a_file(rustix::stdio::stderr())
}

pub fn append_to_file(path: &str, text: &[u8]) -> io::Result<()> {
    let file = File::options()
        .append(true)
        .create(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(path)?;
    write_quietly(file.as_fd(), text)
}

/// By rename, so that no reader sees half of it.
pub fn replace_small_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let staged = path.with_file_name(format!("{TEMPORARY_PREFIX}{:06x}", std::process::id()));
    let file = File::create_new(&staged)?;
    let written = write_quietly(file.as_fd(), content).and_then(|()| fs::rename(&staged, path));
    if written.is_err() {
        let _ = fs::remove_file(&staged);
    }
    written
}

fn write_quietly(fd: BorrowedFd<'_>, text: &[u8]) -> io::Result<()> {
    without_signals(|| write_when_ready(fd, text))
}

/// Writes with the dangerous signals blocked for this thread, and takes back one that the write raised.
/// With SIGTTOU blocked as well, a terminal lets a background job write instead of stopping it.
pub(super) fn without_signals(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let dangerous = Signals::of(&[libc::SIGPIPE, libc::SIGXFSZ, libc::SIGTTOU]);
    let programs_mask = dangerous.change_mask(libc::SIG_BLOCK);
    // A signal of the program's own can be waiting only if the program has blocked it.
    let programs_own = if programs_mask.has(libc::SIGPIPE) || programs_mask.has(libc::SIGXFSZ) {
        Signals::pending()
    } else {
        Signals::of(&[])
    };

    let outcome = write();
    if let Err(error) = &outcome
        && let Some(signal) = signal_raised_with(error)
        && !programs_own.has(signal)
    {
        Signals::of(&[signal]).discard_pending();
    }
    programs_mask.change_mask(libc::SIG_SETMASK);
    outcome
}

/// A broken pipe or a file-size limit also raises a signal, which kills a C program.
fn signal_raised_with(error: &io::Error) -> Option<c_int> {
    match error.raw_os_error()? {
        libc::EPIPE => Some(libc::SIGPIPE),
        libc::EFBIG => Some(libc::SIGXFSZ),
        _ => None,
    }
}

fn write_when_ready(fd: BorrowedFd<'_>, mut text: &[u8]) -> io::Result<()> {
    let may_block = !is_a_file(fd);
    while !text.is_empty() {
        if may_block && !becomes_ready(fd) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        // A ready pipe takes this much without blocking.
        let length = text.len().min(libc::PIPE_BUF);
        // SAFETY: the length is within `text`.
        let written = unsafe { libc::write(fd.as_raw_fd(), text.as_ptr().cast(), length) };
        if written <= 0 {
            return Err(io::Error::last_os_error());
        }
        text = text.get(written.unsigned_abs()..).unwrap_or_default();
    }
    Ok(())
}

fn becomes_ready(fd: BorrowedFd<'_>) -> bool {
    let mut request = libc::pollfd {
        fd: fd.as_raw_fd(),
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: the pointer is to one `pollfd`.
    unsafe { libc::poll(&mut request, 1, PATIENCE_MS) == 1 }
}

struct Signals(libc::sigset_t);

impl Signals {
    fn of(signals: &[c_int]) -> Self {
        // SAFETY: zero is the empty set.
        let mut set = unsafe { zeroed() };
        for signal in signals {
            // SAFETY: the set is valid.
            unsafe { libc::sigaddset(&mut set, *signal) };
        }
        Self(set)
    }

    fn pending() -> Self {
        let mut pending = Self::of(&[]);
        // SAFETY: the set is valid.
        unsafe { libc::sigpending(&mut pending.0) };
        pending
    }

    fn has(&self, signal: c_int) -> bool {
        // SAFETY: the set is valid.
        unsafe { libc::sigismember(&self.0, signal) == 1 }
    }

    /// Applies these to the thread's mask, and returns the mask from before.
    fn change_mask(&self, how: c_int) -> Self {
        let mut previous = Self::of(&[]);
        // SAFETY: both sets are valid.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut previous.0) };
        previous
    }

    fn discard_pending(&self) {
        // SAFETY: the set is valid, the details may be null, and zero is a timeout that does not wait.
        unsafe { libc::sigtimedwait(&self.0, null_mut(), &zeroed()) };
    }
}

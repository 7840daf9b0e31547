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
    let staged = path.with_file_name(format!(".vkpick{}", std::process::id()));
    let file = File::create_new(&staged)?;
    let written = write_quietly(file.as_fd(), content).and_then(|()| fs::rename(&staged, path));
    written.inspect_err(|_| drop(fs::remove_file(&staged)))
}

fn write_when_ready(fd: BorrowedFd<'_>, mut text: &[u8]) -> io::Result<()> {
    let may_block = !FileType::from_raw_mode(fstat(fd)?.st_mode).is_file();
    let fd = fd.as_raw_fd();
    while !text.is_empty() {
        let mut request = libc::pollfd {
            fd,
            events: libc::POLLOUT,
            revents: 0,
        };
        // SAFETY: the pointer is to one `pollfd`.
        if may_block && unsafe { libc::poll(&mut request, 1, PATIENCE_MS) } != 1 {
            return Err(io::ErrorKind::TimedOut.into());
        }
        // SAFETY: the length is within `text`. A ready pipe takes PIPE_BUF bytes without blocking.
        match unsafe { libc::write(fd, text.as_ptr().cast(), text.len().min(libc::PIPE_BUF)) } {
            written @ 1.. => text = text.get(written.unsigned_abs()..).unwrap_or_default(),
            _ => return Err(io::Error::last_os_error()),
        }
    }
    Ok(())
}

/// A broken pipe or a file-size limit raises a signal that kills a C program. This blocks both for
/// the thread, and takes back the one that the write raised. With SIGTTOU blocked as well, a terminal
/// lets a background job write instead of stopping it.
fn write_quietly(fd: BorrowedFd<'_>, text: &[u8]) -> io::Result<()> {
    const FATAL: [(c_int, c_int); 2] = [(libc::EPIPE, libc::SIGPIPE), (libc::EFBIG, libc::SIGXFSZ)];
    // SAFETY: zero is an empty signal set and a zero timeout, every pointer is to a local or
    // allowed to be null, and the thread's mask is put back.
    unsafe {
        let [mut blocked, mut previous, mut pending, mut raised] = [zeroed::<libc::sigset_t>(); 4];
        for signal in FATAL
            .map(|(_, signal)| signal)
            .into_iter()
            .chain([libc::SIGTTOU])
        {
            libc::sigaddset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut previous);
        // A signal of the program's own can be waiting only if the program has blocked it.
        if FATAL
            .iter()
            .any(|(_, signal)| libc::sigismember(&previous, *signal) == 1)
        {
            libc::sigpending(&mut pending);
        }
        let outcome = write_when_ready(fd, text);
        let code = outcome.as_ref().err().and_then(io::Error::raw_os_error);
        if let Some((_, signal)) = FATAL.into_iter().find(|(error, _)| Some(*error) == code)
            && libc::sigismember(&pending, signal) == 0
        {
            libc::sigaddset(&mut raised, signal);
            libc::sigtimedwait(&raised, null_mut(), &zeroed());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous, null_mut());
        outcome
    }
}

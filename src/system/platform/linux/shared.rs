//! Memory that another process of the same user can read, through a memfd in /proc/PID/fd.
//!
//! All system calls are made at the start. The descriptor is then left open for readers, and never
//! touched again, because the program may close it and reuse its number. Writes go through a mapping.
//!
//! A child of `fork` inherits the descriptor but not the mapping. That is how a reader tells whose the
//! memory is, in any PID namespace. The child itself knows by a page that the kernel wipes.

use std::ffi::c_void;
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};
use std::ptr::null_mut;

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};
use rustix::io::fcntl_dupfd_cloexec;
use rustix::mm::{Advice, MapFlags, ProtFlags, madvise, mmap, mmap_anonymous, munmap};

use super::output::without_signals;
use super::seccomp;

/// The descriptor lies this far above the first free one. So it is never 0 to 2, and it is not taken
/// from a program that is about to run out.
const SPARE_DESCRIPTORS: i32 = 8;
const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// It is never unmapped.
pub struct SharedMemory {
    start: *mut u8,
    length: usize,
    /// True in the process that made it, and zero in its children.
    is_ours: *const bool,
}

// SAFETY: both mappings belong to the process, and only `&mut self` writes to them.
unsafe impl Send for SharedMemory {}

fn new_file(name: &str, length: usize) -> io::Result<OwnedFd> {
    let first = memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    let file = fcntl_dupfd_cloexec(&first, first.as_raw_fd() + SPARE_DESCRIPTORS)?;
    // Under `ulimit -f`, this raises SIGXFSZ.
    without_signals(|| Ok(ftruncate(&file, length as u64)?))?;
    // If anyone could shrink the file, our next write would raise SIGBUS.
    fcntl_add_seals(&file, SealFlags::SHRINK)?;
    Ok(file)
}

/// A new mapping. It is taken down again unless it is kept.
struct Mapping {
    start: *mut c_void,
    length: usize,
}

impl Mapping {
    /// A page that is zero in a child of `fork`.
    fn wiped_on_fork() -> io::Result<Self> {
        let length = size_of::<bool>();
        // SAFETY: the kernel picks the address, so no memory of the program's is replaced.
        let start = unsafe { mmap_anonymous(null_mut(), length, READ_WRITE, MapFlags::PRIVATE) }?;
        Self { start, length }.advised(Advice::LinuxWipeOnFork)
    }

    /// The file, which a child of `fork` does not have mapped.
    fn lost_on_fork(file: &OwnedFd, length: usize) -> io::Result<Self> {
        // SAFETY: the kernel picks the address, so no memory of the program's is replaced.
        let start = unsafe { mmap(null_mut(), length, READ_WRITE, MapFlags::SHARED, file, 0) }?;
        Self { start, length }.advised(Advice::LinuxDontFork)
    }

    fn advised(self, advice: Advice) -> io::Result<Self> {
        // SAFETY: the mapping is ours, and nothing refers to it yet.
        unsafe { madvise(self.start, self.length, advice) }?;
        Ok(self)
    }

    /// It stays for good: in a child, its addresses may come to hold something else.
    fn keep<T>(self) -> *mut T {
        ManuallyDrop::new(self).start.cast()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and was never handed out.
        let _ = unsafe { munmap(self.start, self.length) };
    }
}

impl SharedMemory {
    /// Unless `is_demanded`, it makes nothing under a seccomp filter that might kill for it.
    pub fn new(name: &str, length: usize, is_demanded: bool) -> io::Result<Self> {
        if !is_demanded && !seccomp::is_record_safe() {
            return Err(io::Error::other(
                "a seccomp filter may forbid it; record = true overrides that",
            ));
        }
        let file = new_file(name, length)?;
        let flag = Mapping::wiped_on_fork()?;
        let start = Mapping::lost_on_fork(&file, length)?.keep();
        let is_ours: *mut bool = flag.keep();
        // SAFETY: the page is ours, and writable.
        unsafe { is_ours.write(true) };
        let _left_open = file.into_raw_fd();
        Ok(Self {
            start,
            length,
            is_ours,
        })
    }

    /// Whether this is a child of the process that made it.
    pub fn is_inherited(&self) -> bool {
        // SAFETY: the page stays mapped, in children too, and holds 0 or 1.
        !unsafe { self.is_ours.read_volatile() }
    }

    /// Writes at the start. It makes no system call.
    pub fn write(&mut self, bytes: &[u8]) {
        if self.is_inherited() || bytes.len() > self.length {
            return;
        }
        // SAFETY: in this process the mapping exists and is long enough. No reference points into it.
        unsafe {
            self.start
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
    }
}

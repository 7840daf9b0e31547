//! What the simulated driver and the headless program need from the operating system.

// Each of the two uses a part, and every unsafe operation is a system call with its documented contract.
#![allow(dead_code, clippy::undocumented_unsafe_blocks)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

pub use os::*;

unsafe extern "C" {
    pub fn atexit(handler: extern "C" fn()) -> c_int;
    pub fn _exit(status: c_int) -> !;
    pub fn getenv(name: *const c_char) -> *const c_char;
    pub fn system(command: *const c_char) -> c_int;
}

#[cfg(unix)]
mod os {
    use super::*;

    pub const LOADER: &str = "libvulkan.so.1";
    pub const WINDOW_SURFACE: &str = "VK_KHR_xcb_surface";

    pub unsafe fn start_program(seconds_to_live: u32) {
        // Rust ignores this signal; a C program dies of it.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::alarm(seconds_to_live);
    }

    pub fn library_at(address: *const c_void) -> String {
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            assert_ne!(libc::dladdr(address, &mut info), 0);
            CStr::from_ptr(info.dli_fname)
                .to_string_lossy()
                .into_owned()
        }
    }

    pub fn pin(loaded_library: &str) {
        let path = std::ffi::CString::new(loaded_library).unwrap();
        unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_NODELETE) };
    }

    pub unsafe fn allocate(size: usize, alignment: usize) -> *mut c_void {
        libc::memalign(alignment, size)
    }

    pub unsafe fn reallocate(old: *mut c_void, size: usize, _: usize) -> *mut c_void {
        libc::realloc(old, size)
    }

    pub unsafe fn free(memory: *mut c_void) {
        libc::free(memory);
    }

    pub unsafe fn map(size: usize) -> *mut u8 {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        libc::mmap(
            null_mut(),
            size,
            libc::PROT_READ | libc::PROT_WRITE,
            flags,
            -1,
            0,
        )
        .cast()
    }

    pub unsafe fn make_read_only(start: *mut u8, size: usize) -> bool {
        libc::mprotect(start.cast(), size, libc::PROT_READ) == 0
    }

    pub unsafe fn unmap(start: *mut u8, size: usize) {
        libc::munmap(start.cast(), size);
    }

    /// In KiB. Resident memory would also count what malloc merely keeps for later.
    pub unsafe fn memory_in_use() -> i64 {
        let heap = libc::mallinfo();
        i64::from(heap.uordblks + heap.hblkhd) / 1024
    }

    /// In KiB.
    pub fn resident_memory() -> i64 {
        memory_total("Rss:")
    }

    /// In KiB: what no other process could share, which leaves out the pages of a file that were only read.
    pub fn private_memory() -> i64 {
        memory_total("Anonymous:")
    }

    fn memory_total(label: &str) -> i64 {
        let totals = std::fs::read_to_string("/proc/self/smaps_rollup").unwrap();
        totals
            .lines()
            .find_map(|line| {
                line.strip_prefix(label)?
                    .trim()
                    .strip_suffix(" kB")?
                    .parse()
                    .ok()
            })
            .unwrap()
    }

    /// The child gets `None`. The parent waits, and gets the child's status.
    pub unsafe fn fork() -> Option<c_int> {
        let (child, mut status) = (libc::fork(), -1);
        (child != 0).then(|| {
            libc::waitpid(child, &mut status, 0);
            status
        })
    }

    /// Without the lock that Rust's own function takes.
    pub unsafe fn set_variable(name: &CStr, value: &CStr) {
        libc::setenv(name.as_ptr(), value.as_ptr(), 1);
    }

    pub unsafe fn close_stderr() {
        libc::close(libc::STDERR_FILENO);
    }

    pub unsafe fn detach() {
        (0..=libc::STDERR_FILENO).for_each(|stream| _ = libc::close(stream));
    }
}

#[cfg(windows)]
mod os {
    use std::os::windows::io::AsRawHandle;

    use super::*;

    pub const LOADER: &str = "vulkan-1.dll";
    pub const WINDOW_SURFACE: &str = "VK_KHR_win32_surface";

    unsafe extern "C" {
        #[link_name = "_aligned_malloc"]
        pub fn allocate(size: usize, alignment: usize) -> *mut c_void;
        #[link_name = "_aligned_realloc"]
        pub fn reallocate(old: *mut c_void, size: usize, alignment: usize) -> *mut c_void;
        #[link_name = "_aligned_free"]
        pub fn free(memory: *mut c_void);
    }

    unsafe extern "system" {
        fn GetModuleHandleExW(
            flags: u32,
            name_or_address: *const c_void,
            module: &mut usize,
        ) -> i32;
        fn GetModuleFileNameW(module: usize, path: *mut u16, room: u32) -> u32;
        fn VirtualAlloc(start: *mut u8, size: usize, kind: u32, protection: u32) -> *mut u8;
        fn VirtualProtect(start: *mut u8, size: usize, protection: u32, former: &mut u32) -> i32;
        fn VirtualFree(start: *mut u8, size: usize, kind: u32) -> i32;
        fn K32GetProcessMemoryInfo(process: isize, counters: *mut usize, size: u32) -> i32;
        fn SetEnvironmentVariableA(name: *const c_char, value: *const c_char) -> i32;
        fn SetStdHandle(stream: i32, handle: usize) -> i32;
        fn CloseHandle(handle: *mut c_void) -> i32;
        fn FreeConsole() -> i32;
    }

    pub unsafe fn start_program(seconds_to_live: u32) {
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_secs(seconds_to_live.into()));
            std::process::abort();
        });
    }

    pub fn library_at(address: *const c_void) -> String {
        const BY_ADDRESS_AND_UNCOUNTED: u32 = 4 | 2;
        let (mut module, mut path) = (0, [0; 1024]);
        let length = unsafe {
            assert_ne!(
                GetModuleHandleExW(BY_ADDRESS_AND_UNCOUNTED, address, &mut module),
                0
            );
            GetModuleFileNameW(module, path.as_mut_ptr(), path.len() as u32)
        };
        String::from_utf16_lossy(&path[..length as usize])
    }

    pub fn pin(loaded_library: &str) {
        const PIN: u32 = 1;
        let path: Vec<u16> = loaded_library.encode_utf16().chain([0]).collect();
        assert_ne!(
            unsafe { GetModuleHandleExW(PIN, path.as_ptr().cast(), &mut 0) },
            0
        );
    }

    pub unsafe fn map(size: usize) -> *mut u8 {
        const COMMIT_AND_RESERVE: u32 = 0x3000;
        const READ_WRITE: u32 = 4;
        VirtualAlloc(null_mut(), size, COMMIT_AND_RESERVE, READ_WRITE)
    }

    pub unsafe fn make_read_only(start: *mut u8, size: usize) -> bool {
        const READ_ONLY: u32 = 2;
        VirtualProtect(start, size, READ_ONLY, &mut 0) != 0
    }

    pub unsafe fn unmap(start: *mut u8, _: usize) {
        const RELEASE: u32 = 0x8000;
        VirtualFree(start, 0, RELEASE);
    }

    pub unsafe fn memory_in_use() -> i64 {
        resident_memory()
    }

    /// The benchmark does not run here.
    pub fn private_memory() -> i64 {
        resident_memory()
    }

    /// In KiB.
    pub fn resident_memory() -> i64 {
        const THIS_PROCESS: isize = -1;
        // Two 32-bit fields and the peak come first.
        const WORKING_SET: usize = 8 / size_of::<usize>() + 1;
        let mut counters = [0; WORKING_SET + 7];
        let size = size_of_val(&counters) as u32;
        assert_ne!(
            unsafe { K32GetProcessMemoryInfo(THIS_PROCESS, counters.as_mut_ptr(), size) },
            0
        );
        (counters[WORKING_SET] / 1024) as i64
    }

    pub unsafe fn fork() -> Option<c_int> {
        panic!("Windows has no fork")
    }

    pub unsafe fn set_variable(name: &CStr, value: &CStr) {
        SetEnvironmentVariableA(name.as_ptr(), value.as_ptr());
    }

    pub unsafe fn close_stderr() {
        CloseHandle(std::io::stderr().as_raw_handle());
    }

    pub unsafe fn detach() {
        const STANDARD_STREAMS: [i32; 3] = [-10, -11, -12];
        FreeConsole();
        for stream in STANDARD_STREAMS {
            SetStdHandle(stream, 0);
        }
    }
}

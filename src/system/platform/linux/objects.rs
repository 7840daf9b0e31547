//! The program and the libraries that the dynamic linker has loaded.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::ptr::{self, NonNull};

use elf::abi;

#[cfg(target_pointer_width = "64")]
type ProgramHeader = libc::Elf64_Phdr;
#[cfg(target_pointer_width = "32")]
type ProgramHeader = libc::Elf32_Phdr;

/// A program or library that stays in memory for `'a`.
pub(super) struct Object<'a> {
    path: &'a [u8],
    /// What the addresses in its file are relative to.
    pub base: usize,
    headers: &'a [ProgramHeader],
}

impl Object<'_> {
    /// Empty for the program itself.
    pub fn file_name(&self) -> &[u8] {
        self.path
            .rsplit(|byte| *byte == b'/')
            .next()
            .unwrap_or_default()
    }

    /// The addresses of each segment of this kind that has all these flags.
    pub fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        self.headers
            .iter()
            .filter(move |header| header.p_type == kind && header.p_flags & flags == flags)
            .map(|header| self.addresses_of(header))
    }

    /// The loaded segment that holds an address, if it has these flags.
    pub fn segment_at(&self, address: usize, flags: u32) -> Option<Range<usize>> {
        self.segments(abi::PT_LOAD, flags)
            .find(|segment| segment.contains(&address))
    }

    fn addresses_of(&self, header: &ProgramHeader) -> Range<usize> {
        let start = self.base.wrapping_add(header.p_vaddr as usize);
        start..start.wrapping_add(header.p_memsz as usize)
    }

    fn addresses(&self) -> Range<usize> {
        let ends = self
            .headers
            .iter()
            .map(|header| self.addresses_of(header).end);
        self.base..ends.max().unwrap_or(self.base)
    }
}

/// What the dynamic linker has given. Its error is taken back, since the program's next `dlerror` would get it.
pub(super) fn checked(found: *mut c_void) -> Option<NonNull<c_void>> {
    if found.is_null() {
        // SAFETY: it only reads and clears this thread's own error.
        unsafe { libc::dlerror() };
    }
    NonNull::new(found)
}

/// A reference that keeps a loaded library in memory.
pub(super) struct Handle(NonNull<c_void>);

impl Handle {
    pub fn of_loaded(path: &CStr) -> Option<Self> {
        // SAFETY: with RTLD_NOLOAD, dlopen only finds a library that is there, and runs no code.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        checked(handle).map(Self)
    }

    /// In the library, or in those that it needs.
    pub fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is open, and the name is a C string.
        checked(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this gives back only our own reference.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

type Visitor<'a> = &'a mut dyn FnMut(Object<'_>) -> ControlFlow<()>;

/// Shows `visit` each object until it breaks. It runs in a C callback, where a panic aborts and where
/// glibc holds the dynamic linker's lock, so it should only compare and copy.
fn visit_objects(mut visit: Visitor<'_>) {
    // SAFETY: `on_object` uses the pointer as the visitor that it is, and only during the call.
    unsafe { libc::dl_iterate_phdr(Some(on_object), (&raw mut visit).cast()) };
}

/// # Safety
/// `info` comes from `dl_iterate_phdr`, and `visit` points to a `Visitor`.
unsafe extern "C" fn on_object(
    info: *mut libc::dl_phdr_info,
    _: usize,
    visit: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    let (info, visit) = unsafe { (&*info, &mut *visit.cast::<Visitor<'_>>()) };
    let path = if info.dlpi_name.is_null() {
        c""
    } else {
        // SAFETY: libc gives the name as a C string.
        unsafe { CStr::from_ptr(info.dlpi_name) }
    };
    // SAFETY: libc gives that many headers.
    let headers = unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
    let object = Object {
        path: path.to_bytes(),
        base: info.dlpi_addr as usize,
        headers,
    };
    visit(object).is_break().into()
}

/// Does some work, which must not panic, while glibc holds the dynamic linker's lock. musl holds none.
pub(super) fn under_linkers_lock(mut work: impl FnMut()) {
    visit_objects(&mut |_| {
        work();
        ControlFlow::Break(())
    });
}

/// The object that has code at an address.
///
/// # Safety
/// That object stays loaded for `'a`.
pub(super) unsafe fn object_with_code_at<'a>(address: usize) -> Option<Object<'a>> {
    // SAFETY: the caller's promise.
    unsafe { first_object(|object| object.segment_at(address, abi::PF_X).is_some()) }
}

/// # Safety
/// The object of that path stays loaded for `'a`.
pub(super) unsafe fn object_at_path<'a>(path: &CStr) -> Option<Object<'a>> {
    // SAFETY: the caller's promise.
    unsafe { first_object(|object| object.path == path.to_bytes()) }
}

/// The path is copied in the callback, since another thread may unload its library after.
pub(super) fn path_of_loaded(file_name: &str) -> Option<CString> {
    let mut found = None;
    visit_objects(&mut |object| {
        if file_name.is_empty() || object.file_name() != file_name.as_bytes() {
            return ControlFlow::Continue(());
        }
        found = CString::new(object.path).ok();
        ControlFlow::Break(())
    });
    found
}

/// # Safety
/// The first object that is wanted stays loaded for `'a`.
unsafe fn first_object<'a>(is_wanted: impl Fn(&Object<'_>) -> bool) -> Option<Object<'a>> {
    let mut found = None;
    visit_objects(&mut |object| {
        if !is_wanted(&object) {
            return ControlFlow::Continue(());
        }
        found = Some((
            ptr::from_ref(object.path),
            object.base,
            ptr::from_ref(object.headers),
        ));
        ControlFlow::Break(())
    });
    let (path, base, headers) = found?;
    // SAFETY: libc keeps an object's name and headers while it is loaded, which the caller promises.
    let (path, headers) = unsafe { (&*path, &*headers) };
    Some(Object {
        path,
        base,
        headers,
    })
}

/// The addresses of the loaded library of this name, which is without `lib` and `.so`.
pub fn loaded_library(name: &str) -> Option<Range<usize>> {
    let mut found = None;
    visit_objects(&mut |object| {
        let file = object.file_name();
        let after_name = file
            .strip_prefix(b"lib")
            .unwrap_or(file)
            .strip_prefix(name.as_bytes());
        if !after_name.is_some_and(|rest| rest.starts_with(b".so")) {
            return ControlFlow::Continue(());
        }
        found = Some(object.addresses());
        ControlFlow::Break(())
    });
    found
}

/// Their file names. Each is copied in the callback, since another thread may unload its library after.
pub fn loaded_libraries() -> Vec<String> {
    let mut names = Vec::new();
    visit_objects(&mut |object| {
        let name = object.file_name();
        if !name.is_empty() {
            names.push(String::from_utf8_lossy(name).into_owned());
        }
        ControlFlow::Continue(())
    });
    names
}

//! Windows' own libraries, loaded on first use so that the layer brings none into a program unasked.

use libloading::os::windows::{LOAD_LIBRARY_SEARCH_SYSTEM32, Library};

pub(super) fn system_library(name: &str) -> Option<Library> {
    // SAFETY: it is one of Windows' own, which every graphics driver loads as well.
    unsafe { Library::load_with_flags(name, LOAD_LIBRARY_SEARCH_SYSTEM32) }.ok()
}

/// # Safety
/// `F` is the type of that function.
pub(super) unsafe fn function<F: Copy>(library: &Option<Library>, name: &str) -> Option<F> {
    // SAFETY: the caller's promise; the library is never unloaded.
    unsafe { library.as_ref()?.get::<F>(name) }
        .ok()
        .map(|symbol| *symbol)
}

/// The text in a buffer that Windows has filled.
pub(super) fn text_in(buffer: &[u16]) -> String {
    let text = buffer.split(|unit| *unit == 0).next();
    String::from_utf16_lossy(text.unwrap_or_default())
}

//! Helpers for Vulkan's C conventions.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use ash::vk;

/// How often a list may change under us before we give up.
const MAX_ATTEMPTS: usize = 8;
/// A count beyond this is a driver's error, not a reason to allocate.
const MAX_ITEMS: u32 = 1 << 14;

/// An item of a Vulkan list.
///
/// # Safety
/// Unless `HAS_HEADER`, all zeros must be a valid value.
pub unsafe trait Item: Clone + Default {
    /// Whether it starts with an `sType`, which must be set before a driver fills it in.
    const HAS_HEADER: bool = false;
}

// SAFETY: a handle is a number.
unsafe impl Item for vk::PhysicalDevice {}
// SAFETY: it holds only numbers.
unsafe impl Item for vk::ExtensionProperties {}
// SAFETY: it has a header.
unsafe impl Item for vk::PhysicalDeviceGroupProperties<'_> {
    const HAS_HEADER: bool = true;
}

/// Fetches the first `count` items of a list, or fewer.
pub fn fetch_some<T: Item>(
    mut count: u32,
    call: impl Fn(&mut u32, *mut T) -> vk::Result,
) -> (Vec<T>, vk::Result) {
    let room = count as usize;
    let mut items: Vec<T> = Vec::with_capacity(room);
    if T::HAS_HEADER {
        items.resize(room, T::default());
    } else {
        // SAFETY: there is that much room, and zeros are valid. This is ten times as fast as `resize`.
        unsafe {
            items.as_mut_ptr().write_bytes(0, room);
            items.set_len(room);
        }
    }
    let result = call(&mut count, items.as_mut_ptr());
    items.truncate(count as usize);
    (items, result)
}

/// Fetches a whole list by Vulkan's two-call protocol. A `guess` that is large enough saves the
/// counting call; with 0, it counts first.
pub fn fetch_all<T: Item>(
    guess: u32,
    call: impl Fn(&mut u32, *mut T) -> vk::Result,
) -> Result<Vec<T>, vk::Result> {
    let mut capacity = guess;
    for _ in 0..MAX_ATTEMPTS {
        if capacity == 0 {
            match call(&mut capacity, null_mut()) {
                vk::Result::SUCCESS if capacity == 0 => return Ok(Vec::new()),
                vk::Result::SUCCESS | vk::Result::INCOMPLETE => {}
                error => return Err(error),
            }
        }
        match fetch_some(capacity.clamp(1, MAX_ITEMS), &call) {
            (items, vk::Result::SUCCESS) => return Ok(items),
            (_, vk::Result::INCOMPLETE) => capacity = 0,
            (_, error) => return Err(error),
        }
    }
    Err(vk::Result::ERROR_INITIALIZATION_FAILED)
}

/// The bytes of a fixed-size string, which a driver may have left without its terminator.
pub fn bytes_of(text: &[c_char]) -> &[u8] {
    if text.last() == Some(&0) {
        // SAFETY: the C library's search, which is the quicker, stops at the last byte if not before.
        return unsafe { CStr::from_ptr(text.as_ptr()) }.to_bytes();
    }
    let length = text.iter().take_while(|byte| **byte != 0).count();
    // SAFETY: the length is within `text`, and every `c_char` is valid as a `u8`.
    unsafe { std::slice::from_raw_parts(text.as_ptr().cast(), length) }
}

pub fn text_of(text: &[c_char]) -> String {
    String::from_utf8_lossy(bytes_of(text)).into_owned()
}

/// # Safety
/// `text` is null or a C string.
pub unsafe fn text_at(text: *const c_char) -> Option<String> {
    if text.is_null() {
        return None;
    }
    // SAFETY: the caller's promise, and it is not null.
    let text = unsafe { CStr::from_ptr(text) };
    Some(text.to_string_lossy().into_owned())
}

/// # Safety
/// `items` points to `count` items that outlive `'a`, unless it is null or `count` is 0.
pub unsafe fn slice_at<'a, T>(items: *const T, count: u32) -> &'a [T] {
    if items.is_null() || count == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(items, count as usize) }
}

/// Looks up a command. Unlike ash's tables, it gives `None` for a missing one, not a stub that panics.
///
/// # Safety
/// `F` is the function pointer type of the command `name`, and `instance` is valid for `lookup`.
pub unsafe fn command<F>(
    lookup: vk::PFN_vkGetInstanceProcAddr,
    instance: vk::Instance,
    name: &CStr,
) -> Option<F> {
    const { assert!(size_of::<F>() == size_of::<vk::PFN_vkVoidFunction>()) };
    // SAFETY: the caller's promise about `instance`.
    let function = unsafe { lookup(instance, name.as_ptr()) }?;
    // SAFETY: the caller's promise about `F`.
    Some(unsafe { std::mem::transmute_copy(&function) })
}

const HEADER_WORDS: usize = size_of::<vk::BaseOutStructure<'_>>() / size_of::<u32>();

/// A Vulkan struct of any type, in aligned memory that stays put when this value moves.
pub struct OwnedStruct(Vec<u64>);

impl OwnedStruct {
    pub fn zeroed(stype: u32, size: usize) -> Self {
        let bytes = size.max(size_of::<vk::BaseOutStructure<'_>>());
        let mut owned = Self(vec![0; bytes.div_ceil(size_of::<u64>())]);
        owned.words()[0] = stype;
        owned
    }

    pub fn header(&mut self) -> *mut vk::BaseOutStructure<'static> {
        self.0.as_mut_ptr().cast()
    }

    fn words(&mut self) -> &mut [u32] {
        // SAFETY: the same memory, as twice as many items of half the size.
        unsafe { std::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), self.0.len() * 2) }
    }

    /// What follows the header; in a feature struct, the booleans.
    pub fn body(&mut self) -> &mut [u32] {
        &mut self.words()[HEADER_WORDS..]
    }
}

/// Answers either call of the two-call protocol.
///
/// # Safety
/// `count` is valid, and `out` is null or has room for `*count` items.
pub unsafe fn answer<T, Out>(
    list: Result<Vec<T>, vk::Result>,
    count: *mut u32,
    out: *mut Out,
    write: impl Fn(&T, *mut Out),
) -> vk::Result {
    let items = match list {
        Ok(items) => items,
        Err(error) => {
            // SAFETY: the caller's promise.
            unsafe { *count = 0 };
            return error;
        }
    };
    if out.is_null() {
        // SAFETY: the caller's promise.
        unsafe { *count = items.len() as u32 };
        return vk::Result::SUCCESS;
    }
    // SAFETY: the caller's promise.
    let room = unsafe { *count } as usize;
    let fitting = &items[..items.len().min(room)];
    for (index, item) in fitting.iter().enumerate() {
        // SAFETY: the index is below `room`.
        write(item, unsafe { out.add(index) });
    }
    // SAFETY: the caller's promise.
    unsafe { *count = fitting.len() as u32 };
    if fitting.len() < items.len() {
        vk::Result::INCOMPLETE
    } else {
        vk::Result::SUCCESS
    }
}

//! Allocation callbacks that the driver can recognise by their user data.

use std::ffi::c_void;

use ash::vk;

use crate::platform;

unsafe extern "system" fn allocate(
    _: *mut c_void,
    size: usize,
    alignment: usize,
    _: vk::SystemAllocationScope,
) -> *mut c_void {
    platform::allocate(size, alignment)
}

unsafe extern "system" fn reallocate(
    _: *mut c_void,
    old: *mut c_void,
    size: usize,
    alignment: usize,
    _: vk::SystemAllocationScope,
) -> *mut c_void {
    platform::reallocate(old, size, alignment)
}

unsafe extern "system" fn free(_: *mut c_void, memory: *mut c_void) {
    platform::free(memory);
}

pub fn callbacks() -> vk::AllocationCallbacks<'static> {
    vk::AllocationCallbacks::default()
        .user_data(std::ptr::without_provenance_mut(4242))
        .pfn_allocation(Some(allocate))
        .pfn_reallocation(Some(reallocate))
        .pfn_free(Some(free))
}

//! The hooks for the two lists that need no instance.
//!
//! They run before any driver is loaded, which is the one moment at which `skip_drivers` can act.
//! No answer is changed. The hooks only tell the loader which drivers to leave out.
//!
//! Say that a program on a laptop asks for the instance extensions, and its policy allows only the
//! integrated GPU. `choice` finds that nvidia.json is not needed. The hook follows the query's
//! links to their end, which is a function of the loader, and so learns which library to redirect.
//! Then it passes the query on. From now on the loader reads "nvidia.json" in
//! VK_LOADER_DRIVERS_DISABLE, and never loads that driver.

use std::ffi::{c_char, c_void};

use ash::vk;

use super::{choice, filter};
use crate::layer::guard::guarded;
use crate::system::log::Log;
use crate::system::platform;

/// `VkEnumerateInstanceLayerPropertiesChain` and its kin, which differ only in the type of `function`.
#[repr(C)]
struct QueryLink<F> {
    header: [u32; 3],
    /// The next layer's hook, or in the last link the loader's own function.
    function: F,
    next: *const Self,
}

/// The address of the function in the last link, which lies in the loader that is calling us.
///
/// # Safety
/// `link` is the one that the loader passed to a hook.
unsafe fn address_in_loader(mut link: *const QueryLink<*const c_void>) -> usize {
    let mut address = 0;
    // SAFETY: the caller's promise. The loader's list ends in null.
    while let Some(current) = unsafe { link.as_ref() } {
        address = current.function.addr();
        link = current.next;
    }
    address
}

/// # Safety
/// `link` is the one that the loader passed to a hook.
unsafe fn skip_drivers(link: *const QueryLink<*const c_void>) {
    let Some(choice) = choice::choose_once() else {
        return;
    };
    // SAFETY: the caller's promise.
    let in_loader = unsafe { address_in_loader(link) };
    // SAFETY: the loader is calling us, so it stays loaded.
    let given = unsafe { platform::give_loader_filter(in_loader, filter::read) };
    if let Err(why) = given {
        choice.log.warn(format_args!("skipping no driver: {why}"));
    }
}

macro_rules! query_hooks {
    ($($hook:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// # Safety
        /// The loader's contract, and Vulkan's for the query.
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $hook(
            link: *const QueryLink<unsafe extern "system" fn(*const c_void, $($type),*) -> vk::Result>,
            $($argument: $type),*
        ) -> vk::Result {
            guarded(&Log::default(), "choice of drivers", || {
                // SAFETY: the caller's promise.
                unsafe { skip_drivers(link.cast()) }
            });
            // SAFETY: the caller's promise.
            unsafe { ((*link).function)((*link).next.cast(), $($argument),*) }
        }
    )*};
}

// A manifest names each as `vkpick_` and its command.
query_hooks! {
    vkpick_vkEnumerateInstanceLayerProperties(count: *mut u32, out: *mut vk::LayerProperties);
    vkpick_vkEnumerateInstanceExtensionProperties(layer: *const c_char, count: *mut u32, out: *mut vk::ExtensionProperties);
}

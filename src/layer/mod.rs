//! The entry points that the Vulkan loader calls.
//!
//! # Safety
//!
//! Two contracts make the hooks sound, and each `unsafe` block names the one that it rests on.
//! - *Vulkan's*: the caller passes valid handles and pointers, as the command's specification demands.
//! - *The loader's*: create calls carry its link nodes, and handles start with a dispatch pointer.
//!
//! Our own work runs inside `guarded`. The program's call goes down outside it, so a panic costs
//! our changes and never repeats or loses the call.

mod abi;
pub mod chain;
mod debug;
mod device;
mod enumerate;
mod instance;
mod masks;
mod physical;
mod pre_instance;
mod setup;
mod snapshot;
mod state;
mod tools;

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use ash::vk;

use crate::log::Log;
use state::{ALIAS, CORE, DEVICES, INSTANCES};

/// The export through which the loader finds every hook of an instance or a device.
///
/// # Safety
/// `negotiation` points to a `VkNegotiateLayerInterface`.
#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(
    negotiation: *mut abi::Negotiation,
) -> vk::Result {
    // SAFETY: the loader's contract.
    let Some(negotiation) =
        unsafe { negotiation.as_mut() }.filter(|it| it.version >= abi::INTERFACE_VERSION)
    else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    negotiation.version = abi::INTERFACE_VERSION;
    negotiation.get_instance_proc_addr = Some(get_instance_proc_addr);
    negotiation.get_device_proc_addr = Some(get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = None;
    vk::Result::SUCCESS
}

/// Runs our own work, and gives `None` if it panics.
fn guarded<T>(log: &Log, step: &str, work: impl FnOnce() -> T) -> Option<T> {
    // The hook belongs to this library's own copy of std. The default one writes to stderr unguarded.
    static SILENCE_PANICS: Once = Once::new();
    let attempt = catch_unwind(AssertUnwindSafe(|| {
        SILENCE_PANICS.call_once(|| std::panic::set_hook(Box::new(|_| {})));
        #[cfg(feature = "inject-panics")]
        assert!(
            !std::env::var("INJECT_PANIC").is_ok_and(|place| place == step),
            "injected"
        );
        work()
    }));
    let report = |panic: Box<dyn std::any::Any + Send>| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        let message = format_args!(
            "internal error in the {step} ({}); the call goes through unchanged",
            cause.unwrap_or("?")
        );
        let _ = catch_unwind(AssertUnwindSafe(|| log.error(message)));
    };
    attempt.map_err(report).ok()
}

/// Checks a hook against its command's type, and erases the type.
macro_rules! hook {
    ($function:expr, $type:ident) => {
        // SAFETY: the caller casts it back to the type of the command that it asked for.
        Some(unsafe { std::mem::transmute::<vk::$type, unsafe extern "system" fn()>($function) })
    };
}

fn device_hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkGetDeviceProcAddr" => hook!(get_device_proc_addr, PFN_vkGetDeviceProcAddr),
        b"vkDestroyDevice" => hook!(device::destroy, PFN_vkDestroyDevice),
        _ => None,
    }
}

/// Hooks that are asked for before we know the instance.
fn lifecycle_hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkGetInstanceProcAddr" => hook!(get_instance_proc_addr, PFN_vkGetInstanceProcAddr),
        b"vkCreateInstance" => hook!(instance::create, PFN_vkCreateInstance),
        b"vkDestroyInstance" => hook!(instance::destroy, PFN_vkDestroyInstance),
        b"vkCreateDevice" => hook!(device::create, PFN_vkCreateDevice),
        _ => device_hook(name),
    }
}

/// Hooks that exist only where the next layer has the command.
fn policy_hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkEnumeratePhysicalDevices" => hook!(enumerate::devices, PFN_vkEnumeratePhysicalDevices),
        b"vkEnumeratePhysicalDeviceGroups" => {
            hook!(
                enumerate::groups::<CORE>,
                PFN_vkEnumeratePhysicalDeviceGroups
            )
        }
        b"vkEnumeratePhysicalDeviceGroupsKHR" => {
            hook!(
                enumerate::groups::<ALIAS>,
                PFN_vkEnumeratePhysicalDeviceGroups
            )
        }
        b"vkGetPhysicalDeviceToolProperties" => {
            hook!(tools::list::<CORE>, PFN_vkGetPhysicalDeviceToolProperties)
        }
        b"vkGetPhysicalDeviceToolPropertiesEXT" => {
            hook!(tools::list::<ALIAS>, PFN_vkGetPhysicalDeviceToolProperties)
        }
        _ => None,
    }
}

/// Hooks that exist only where, besides that, something may be masked.
fn mask_hook(name: &[u8]) -> vk::PFN_vkVoidFunction {
    match name {
        b"vkEnumerateDeviceExtensionProperties" => {
            hook!(
                physical::extensions,
                PFN_vkEnumerateDeviceExtensionProperties
            )
        }
        b"vkGetPhysicalDeviceFeatures" => {
            hook!(physical::features, PFN_vkGetPhysicalDeviceFeatures)
        }
        b"vkGetPhysicalDeviceFeatures2" => {
            hook!(
                physical::features2::<CORE>,
                PFN_vkGetPhysicalDeviceFeatures2
            )
        }
        b"vkGetPhysicalDeviceFeatures2KHR" => {
            hook!(
                physical::features2::<ALIAS>,
                PFN_vkGetPhysicalDeviceFeatures2
            )
        }
        _ => None,
    }
}

unsafe extern "system" fn get_instance_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: Vulkan's contract, for the name and the handle.
    unsafe {
        let bytes = CStr::from_ptr(name).to_bytes();
        lifecycle_hook(bytes).or_else(|| {
            let instance = INSTANCES.get(handle)?;
            let lower = (instance.next.lookup)(handle, name)?;
            let ours = |(setup, _): (&setup::Setup, _)| {
                policy_hook(bytes).or_else(|| mask_hook(bytes).filter(|_| setup.has_masks))
            };
            instance.active().and_then(ours).or(Some(lower))
        })
    }
}

/// Every other command resolves straight to the next layer, so nothing of ours runs per frame.
unsafe extern "system" fn get_device_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: Vulkan's contract, for the name and the handle.
    unsafe {
        device_hook(CStr::from_ptr(name).to_bytes())
            .or_else(|| (DEVICES.get(handle)?.lookup)(handle, name))
    }
}

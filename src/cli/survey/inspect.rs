//! The child process that loads Vulkan and reports its devices, so that a driver's crash or hang
//! does not take the command with it.

use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use ash::vk;
use libloading::Library;
use vkpick::device::Record;
use vkpick::ffi::{command, fetch_all};
use vkpick::plan::InstanceTerms;
use vkpick::platform::tooling;
use vkpick::policy::Policy;
use vkpick::probe::{Probed, Queries};
use vkpick::registry::Api;

use crate::survey::{Failure, Survey};

const NEWEST: Api = Api(1, 4);
const TIME_LIMIT_SECONDS: u32 = 30;

/// The library stays loaded: the process ends without tearing anything down.
fn symbol(library: &Path, names: &[&str]) -> Result<*const c_void, String> {
    let cause = |error: libloading::Error| {
        std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
    };
    // SAFETY: this runs the library's constructors, as the loader would, in a process made for it.
    let library = Box::leak(Box::new(unsafe { Library::new(library) }.map_err(cause)?));
    // SAFETY: the symbol is taken only as an address.
    let found = names
        .iter()
        .find_map(|name| unsafe { library.get::<*const c_void>(*name) }.ok());
    found
        .map(|address| *address)
        .ok_or_else(|| format!("it has no {}", names[0]))
}

fn locate_driver(library: &Path) -> Result<PathBuf, Failure> {
    let entry = symbol(
        library,
        &[
            "vk_icdGetInstanceProcAddr",
            "vk_icdNegotiateLoaderICDInterfaceVersion",
            "vkGetInstanceProcAddr",
        ],
    );
    Ok(
        tooling::library_at(entry.map_err(Failure::BadLibrary)?.addr())
            .unwrap_or_else(|| library.to_owned()),
    )
}

/// # Safety
/// `lookup` is the loader's vkGetInstanceProcAddr.
unsafe fn records(
    lookup: vk::PFN_vkGetInstanceProcAddr,
    api: Api,
) -> Result<Vec<Record>, vk::Result> {
    const MISSING: vk::Result = vk::Result::ERROR_UNKNOWN;
    let (terms, _) = InstanceTerms::planned(&Policy::default(), api, Vec::new());
    let names: Vec<CString> = terms
        .extensions
        .iter()
        .flat_map(|name| CString::new(name.as_str()))
        .collect();
    let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let application = vk::ApplicationInfo::default().api_version(vk::make_api_version(
        0,
        terms.api.0,
        terms.api.1,
        0,
    ));
    let info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_extension_names(&names);
    let mut instance = vk::Instance::null();
    // SAFETY: each name is that of its type, and the instance is never destroyed.
    unsafe {
        let create: vk::PFN_vkCreateInstance =
            command(lookup, instance, c"vkCreateInstance").ok_or(MISSING)?;
        create(&info, std::ptr::null(), &mut instance).result()?;
        let queries = Queries::load(lookup, instance, &terms).ok_or(MISSING)?;
        let list: vk::PFN_vkEnumeratePhysicalDevices =
            command(lookup, instance, c"vkEnumeratePhysicalDevices").ok_or(MISSING)?;
        let handles = fetch_all(0, |count, items| list(instance, count, items))?;
        Ok(handles
            .into_iter()
            .map(|handle| Probed::new(&queries, handle).record())
            .collect())
    }
}

/// # Safety
/// `lookup` is the loader's vkGetInstanceProcAddr.
unsafe fn loader_version(lookup: vk::PFN_vkGetInstanceProcAddr) -> [u32; 3] {
    let mut version = vk::API_VERSION_1_0;
    // SAFETY: the name is that of the type, and the command needs no instance.
    unsafe {
        let ask = command::<vk::PFN_vkEnumerateInstanceVersion>(
            lookup,
            vk::Instance::null(),
            c"vkEnumerateInstanceVersion",
        );
        let _ = ask.map(|ask| ask(&mut version));
    }
    [
        vk::api_version_major,
        vk::api_version_minor,
        vk::api_version_patch,
    ]
    .map(|part| part(version))
}

/// Its version. That query loads no driver, so it is safe in this process.
pub fn installed_loader() -> Option<[u32; 3]> {
    let lookup = symbol(Path::new(tooling::LOADER), &["vkGetInstanceProcAddr"]).ok()?;
    // SAFETY: that is the type of the symbol.
    Some(unsafe {
        loader_version(std::mem::transmute::<
            *const c_void,
            vk::PFN_vkGetInstanceProcAddr,
        >(lookup))
    })
}

fn survey(api: Api, driver: Option<&Path>) -> Result<Survey, Failure> {
    let library = driver.map(locate_driver).transpose()?;
    let lookup = symbol(Path::new(tooling::LOADER), &["vkGetInstanceProcAddr"])
        .map_err(Failure::NoLoader)?;
    // SAFETY: that is the type of the symbol.
    let (loader, listed) = unsafe {
        let lookup = std::mem::transmute::<*const c_void, vk::PFN_vkGetInstanceProcAddr>(lookup);
        (loader_version(lookup), records(lookup, api))
    };
    let devices = match listed {
        Ok(devices) => devices,
        // How the loader says "no driver" and "no device".
        Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_INITIALIZATION_FAILED) => {
            Vec::new()
        }
        Err(error) => return Err(Failure::Broken(format!("failed: {error}"))),
    };
    Ok(Survey {
        loader,
        devices,
        library,
    })
}

/// `driver` is a driver's library, to load and locate first.
pub fn report(api: Option<Api>, driver: Option<&Path>) -> Result<ExitCode> {
    tooling::die_after(TIME_LIMIT_SECONDS);
    serde_json::to_writer(
        std::io::BufWriter::new(tooling::take_stdout()?),
        &survey(api.unwrap_or(NEWEST), driver),
    )?;
    tooling::exit_at_once()
}

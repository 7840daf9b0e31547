//! The child process that loads Vulkan and reports its devices, so that a driver's crash or hang
//! does not take the command with it.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ash::vk;
use libloading::Library;
use vkpick::device::Record;
use vkpick::plan::InstanceTerms;
use vkpick::platform::host;
use vkpick::probe::raw::{command, fetch_all};
use vkpick::probe::{Probed, Queries};
use vkpick::registry::Api;

use crate::Result;
use crate::survey::{Failure, Survey};

const TIME_LIMIT_SECONDS: u32 = 30;

/// The library stays loaded: the process ends without tearing anything down.
fn symbol(library: &Path, names: &[&str]) -> std::result::Result<*const c_void, String> {
    let cause = |error: libloading::Error| {
        std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string)
    };
    // SAFETY: this runs the library's constructors, as the loader would, in a process made for it.
    let library = Box::leak(Box::new(unsafe { Library::new(library) }.map_err(cause)?));
    // SAFETY: the symbol is taken only as an address.
    let found = names.iter().find_map(|name| unsafe { library.get::<*const c_void>(*name) }.ok());
    found.map(|address| *address).ok_or_else(|| format!("it has no {}", names[0]))
}

fn locate_driver(library: &Path) -> std::result::Result<PathBuf, Failure> {
    let entry = symbol(
        library,
        &["vk_icdGetInstanceProcAddr", "vk_icdNegotiateLoaderICDInterfaceVersion", "vkGetInstanceProcAddr"],
    );
    Ok(host::library_at(entry.map_err(Failure::BadLibrary)?.addr()).unwrap_or_else(|| library.to_owned()))
}

/// # Safety
/// `lookup` is the loader's vkGetInstanceProcAddr.
unsafe fn records(lookup: vk::PFN_vkGetInstanceProcAddr) -> std::result::Result<Vec<Record>, vk::Result> {
    const MISSING: vk::Result = vk::Result::ERROR_UNKNOWN;
    let terms = InstanceTerms { api: Api(1, 4), extensions: Vec::new() };
    let application =
        vk::ApplicationInfo::default().api_version(vk::make_api_version(0, terms.api.0, terms.api.1, 0));
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    let mut instance = vk::Instance::null();
    // SAFETY: each name is that of its type, and the instance is never destroyed.
    unsafe {
        let create: vk::PFN_vkCreateInstance =
            command(lookup, instance, c"vkCreateInstance").ok_or(MISSING)?;
        create(&info, std::ptr::null(), &mut instance).result()?;
        let queries = Queries::load(lookup, instance, &terms).ok_or(MISSING)?;
        let list: vk::PFN_vkEnumeratePhysicalDevices =
            command(lookup, instance, c"vkEnumeratePhysicalDevices").ok_or(MISSING)?;
        let record = |handle| {
            let device = Probed::new(&queries, handle);
            let record = device.record();
            device.failure().map_or(Ok(record), |_| Err(MISSING))
        };
        fetch_all(0, |count, items| list(instance, count, items))?.into_iter().map(record).collect()
    }
}

fn survey(driver: Option<&Path>) -> std::result::Result<Survey, Failure> {
    let library = driver.map(locate_driver).transpose()?;
    let lookup = symbol(Path::new(host::LOADER), &["vkGetInstanceProcAddr"]).map_err(Failure::NoLoader)?;
    // SAFETY: that is the type of the symbol.
    match unsafe { records(std::mem::transmute::<*const c_void, vk::PFN_vkGetInstanceProcAddr>(lookup)) } {
        Ok(devices) => Ok(Survey { devices, library }),
        // How the loader says "no driver" and "no device".
        Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_INITIALIZATION_FAILED) => {
            Ok(Survey { devices: Vec::new(), library })
        }
        Err(error) => Err(Failure::Broken(format!("failed: {error}"))),
    }
}

/// `driver` is a driver's library, to load and locate first.
pub fn report(driver: Option<&Path>) -> Result<ExitCode> {
    host::die_after(TIME_LIMIT_SECONDS);
    let stdout = host::take_stdout().map_err(|error| error.to_string())?;
    serde_json::to_writer(std::io::BufWriter::new(stdout), &survey(driver))
        .map_err(|error| error.to_string())?;
    host::exit_at_once()
}

//! The child process that loads Vulkan and reports its devices, so that a driver's crash or hang
//! does not take the command with it.

use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use ash::vk;
use vkpick::core::device::DeviceInfo;
use vkpick::core::loader::LoaderVersion;
use vkpick::core::plan::InstanceConfig;
use vkpick::core::policy::Policy;
use vkpick::core::registry::Api;
use vkpick::system::ffi::{command, fetch_all};
use vkpick::system::platform::tooling;
use vkpick::system::probe::{Probed, Queries};

use super::{Enumeration, ProbeError};

const NEWEST: Api = Api(1, 4);
const TIME_LIMIT_SECONDS: u32 = 30;

/// The system's own words, which libloading wraps in a general message.
fn cause_of(error: libloading::Error) -> String {
    match std::error::Error::source(&error) {
        Some(cause) => cause.to_string(),
        None => error.to_string(),
    }
}

/// The address of the first of `names` that the library has. The library stays loaded: the process
/// ends without tearing anything down.
fn symbol(library: &Path, names: &[&str]) -> Result<Option<*const c_void>, String> {
    // SAFETY: this runs the library's constructors, as the loader would, in a process made for it.
    let library = unsafe { tooling::open_library(library) }.map_err(cause_of)?;
    let library = Box::leak(Box::new(library));
    for name in names {
        // SAFETY: the symbol is taken only as an address.
        if let Ok(address) = unsafe { library.get::<*const c_void>(*name) } {
            return Ok(Some(*address));
        }
    }
    Ok(None)
}

/// Loads a driver, and gives the path at which the dynamic linker found it.
fn locate_driver(library: &Path) -> Result<PathBuf, ProbeError> {
    let entry_points = [
        "vk_icdGetInstanceProcAddr",
        "vk_icdNegotiateLoaderICDInterfaceVersion",
        "vkGetInstanceProcAddr",
    ];
    let entry_point = symbol(library, &entry_points)
        .map_err(ProbeError::BadLibrary)?
        .ok_or(ProbeError::NotADriver)?;
    Ok(tooling::library_at(entry_point.addr()).unwrap_or_else(|| library.to_owned()))
}

/// Loads the Vulkan loader, and gives its vkGetInstanceProcAddr.
fn open_loader() -> Result<vk::PFN_vkGetInstanceProcAddr, String> {
    let address = symbol(Path::new(tooling::LOADER), &["vkGetInstanceProcAddr"])?
        .ok_or("it has no vkGetInstanceProcAddr")?;
    // SAFETY: that is the type of the symbol.
    Ok(unsafe { std::mem::transmute::<*const c_void, vk::PFN_vkGetInstanceProcAddr>(address) })
}

/// # Safety
/// `lookup` is the loader's vkGetInstanceProcAddr.
unsafe fn records(
    lookup: vk::PFN_vkGetInstanceProcAddr,
    asked: InstanceConfig,
) -> Result<Vec<DeviceInfo>, vk::Result> {
    const MISSING: vk::Result = vk::Result::ERROR_UNKNOWN;
    let (config, _) = asked.planned(&Policy::default());
    let names: Vec<CString> = config
        .extensions
        .iter()
        .flat_map(|name| CString::new(name.as_str()))
        .collect();
    let name_pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let version = vk::make_api_version(0, config.api.0, config.api.1, 0);
    let application = vk::ApplicationInfo::default().api_version(version);
    let info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_extension_names(&name_pointers);
    let mut instance = vk::Instance::null();
    // SAFETY: each name is that of its type, and the instance is never destroyed.
    unsafe {
        let create: vk::PFN_vkCreateInstance =
            command(lookup, instance, c"vkCreateInstance").ok_or(MISSING)?;
        create(&info, std::ptr::null(), &mut instance).result()?;
        let queries = Queries::load(lookup, instance, &config).ok_or(MISSING)?;
        let list: vk::PFN_vkEnumeratePhysicalDevices =
            command(lookup, instance, c"vkEnumeratePhysicalDevices").ok_or(MISSING)?;
        let handles = fetch_all(0, |count, items| list(instance, count, items))?;
        Ok(handles
            .into_iter()
            .map(|handle| Probed::new(&queries, handle).info())
            .collect())
    }
}

/// # Safety
/// `lookup` is the loader's vkGetInstanceProcAddr.
unsafe fn loader_version(lookup: vk::PFN_vkGetInstanceProcAddr) -> LoaderVersion {
    let mut version = vk::API_VERSION_1_0;
    // SAFETY: the name is that of the type, and the command needs no instance.
    unsafe {
        let ask = command::<vk::PFN_vkEnumerateInstanceVersion>(
            lookup,
            vk::Instance::null(),
            c"vkEnumerateInstanceVersion",
        );
        // A loader of Vulkan 1.0 lacks it.
        if let Some(ask) = ask {
            let _ = ask(&mut version);
        }
    }
    LoaderVersion::from_packed(version)
}

/// The installed loader's version. That query loads no driver, so it needs no child process.
pub fn installed_loader() -> Option<LoaderVersion> {
    let lookup = open_loader().ok()?;
    // SAFETY: `lookup` is the loader's.
    Some(unsafe { loader_version(lookup) })
}

fn enumerate(api: Api, driver: Option<&Path>) -> Result<Enumeration, ProbeError> {
    let library = driver.map(locate_driver).transpose()?;
    let lookup = open_loader().map_err(ProbeError::NoLoader)?;
    // SAFETY: `lookup` is the loader's.
    let loader = unsafe { loader_version(lookup) };
    // SAFETY: as above.
    let listed = unsafe { records(lookup, InstanceConfig::bare(api, loader)) };
    let devices = match listed {
        Ok(devices) => devices,
        // How the loader says "no driver" and "no device".
        Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_INITIALIZATION_FAILED) => {
            Vec::new()
        }
        Err(error) => return Err(ProbeError::Broken(format!("failed: {error}"))),
    };
    Ok(Enumeration {
        loader,
        only_basic_queries: devices
            .iter()
            .map(|device| device.only_basic_queries)
            .collect(),
        devices,
        library,
    })
}

/// `vkpick inspect`: prints the probe as JSON. `driver` is a library to load and locate first.
pub fn report(api: Option<Api>, driver: Option<&Path>) -> Result<ExitCode> {
    tooling::die_after(TIME_LIMIT_SECONDS);
    // Before any driver is loaded, so that what it prints stays out of the answer.
    let stdout = std::io::BufWriter::new(tooling::take_stdout()?);
    let answer = enumerate(api.unwrap_or(NEWEST), driver);
    serde_json::to_writer(stdout, &answer)?;
    tooling::exit_at_once()
}

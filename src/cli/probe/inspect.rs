//! The child process that loads Vulkan and reports its devices, so that a driver's crash or hang
//! does not take the command with it.

use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::ptr::null;

use anyhow::Result;
use ash::vk;
use parking_lot::Mutex;
use vkpick::core::loader::LoaderVersion;
use vkpick::core::plan::InstanceConfig;
use vkpick::core::policy::Policy;
use vkpick::core::registry::Api;
use vkpick::system::ffi::{command, fetch_all, text_at};
use vkpick::system::platform::{self, tooling};
use vkpick::system::probe::{Probed, Queries};
use vkpick::system::trial::{self, Report};

use super::loader_log::LoaderLog;
use super::{Enumeration, ProbeError};

const TIME_LIMIT_SECONDS: u32 = 30;
const MISSING: vk::Result = vk::Result::ERROR_UNKNOWN;

type Messages = Mutex<Vec<String>>;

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
/// `data` is valid, and `messages` points to a `Messages`.
unsafe extern "system" fn on_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the caller's promise.
    let (text, messages) = unsafe { (text_at((*data).p_message), &*messages.cast::<Messages>()) };
    messages.lock().extend(text);
    vk::FALSE
}

fn listener(messages: &'static Messages) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
    type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
    vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::INFO | Severity::WARNING | Severity::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::GENERAL)
        .pfn_user_callback(Some(on_message))
        .user_data(std::ptr::from_ref(messages).cast_mut().cast())
}

/// The instance is never destroyed.
///
/// # Safety
/// `lookup` is the loader's vkGetInstanceProcAddr.
unsafe fn create_instance(
    lookup: vk::PFN_vkGetInstanceProcAddr,
    config: &InstanceConfig,
    messages: &'static Messages,
) -> Result<vk::Instance, vk::Result> {
    let names: Vec<CString> = config
        .extensions
        .iter()
        .flat_map(|name| CString::new(name.as_str()))
        .chain([vk::EXT_DEBUG_UTILS_NAME.to_owned()])
        .collect();
    let name_pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let version = vk::make_api_version(0, config.api.0, config.api.1, 0);
    let application = vk::ApplicationInfo::default().api_version(version);
    let mut while_creating = listener(messages);
    let info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_extension_names(&name_pointers)
        .push_next(&mut while_creating);
    let (mut instance, mut messenger) = Default::default();
    // SAFETY: each name is that of its type, and the requests are valid.
    unsafe {
        let create: vk::PFN_vkCreateInstance =
            command(lookup, instance, c"vkCreateInstance").ok_or(MISSING)?;
        create(&info, null(), &mut instance).result()?;
        let listen: vk::PFN_vkCreateDebugUtilsMessengerEXT =
            command(lookup, instance, c"vkCreateDebugUtilsMessengerEXT").ok_or(MISSING)?;
        // Without it, only the name of a driver that fails is lost.
        let _ = listen(instance, &listener(messages), null(), &mut messenger);
    }
    Ok(instance)
}

/// `None` if our layer is not in the chain, or is of another release.
///
/// # Safety
/// `instance` has just listed its devices.
unsafe fn ask_our_layer(instance: vk::Instance) -> Option<Report> {
    let library = platform::loaded_library("vkpick")?;
    let export = platform::export_beside(library.start, trial::EXPORT)?;
    let mut length = 0;
    // SAFETY: that is the type of the export, which gives so many bytes for good.
    let bytes = unsafe {
        let export: trial::Export = std::mem::transmute(export);
        let start = export(instance, &mut length);
        std::slice::from_raw_parts(start, length)
    };
    let report: Report = postcard::from_bytes(bytes).ok()?;
    (report.0 == env!("CARGO_PKG_VERSION")).then_some(report)
}

/// Adds what it learns to `found`, even if it then fails.
///
/// # Safety
/// `lookup` is the loader's vkGetInstanceProcAddr.
unsafe fn list_devices(
    lookup: vk::PFN_vkGetInstanceProcAddr,
    api: Api,
    messages: &'static Messages,
    found: &mut Enumeration,
) -> Result<(), vk::Result> {
    let (config, _) = InstanceConfig::bare(api, found.loader).planned(&Policy::default());
    // SAFETY: the caller's promise. The name is that of the type, and the instance stays alive.
    unsafe {
        let instance = create_instance(lookup, &config, messages)?;
        let queries = Queries::load(lookup, instance, &config).ok_or(MISSING)?;
        let list: vk::PFN_vkEnumeratePhysicalDevices =
            command(lookup, instance, c"vkEnumeratePhysicalDevices").ok_or(MISSING)?;
        let handles = fetch_all(0, |count, items| list(instance, count, items));
        if let Some((_, received)) = ask_our_layer(instance) {
            (found.is_this_release, found.received) = (true, received);
        }
        for handle in handles? {
            found.devices.push(Probed::new(&queries, handle).info());
        }
    }
    Ok(())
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

fn enumerate(api: Option<Api>, driver: Option<&Path>) -> Result<Enumeration, ProbeError> {
    let library = driver.map(locate_driver).transpose()?;
    let lookup = open_loader().map_err(ProbeError::NoLoader)?;
    let mut found = Enumeration {
        // SAFETY: `lookup` is the loader's.
        loader: unsafe { loader_version(lookup) },
        library,
        ..Enumeration::default()
    };
    let keeps_layers = found.loader >= LoaderVersion::KEEPS_OLDER_LAYERS;
    let api = api.unwrap_or(if keeps_layers { Api(1, 4) } else { Api(1, 3) });
    let messages: &Messages = Box::leak(Box::default());
    // SAFETY: `lookup` is the loader's.
    match unsafe { list_devices(lookup, api, messages, &mut found) } {
        // The last two are how the loader says "no driver" and "no device".
        Ok(())
        | Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_INITIALIZATION_FAILED) => {}
        Err(error) => return Err(ProbeError::Broken(format!("failed: {error}"))),
    }
    found.log = LoaderLog(messages.lock().clone());
    Ok(found)
}

/// `vkpick inspect`: prints the probe as JSON. `driver` is a library to load and locate first.
pub fn report(api: Option<Api>, driver: Option<&Path>) -> Result<ExitCode> {
    tooling::die_after(TIME_LIMIT_SECONDS);
    // Before any driver is loaded, so that what it prints stays out of the answer.
    let stdout = std::io::BufWriter::new(tooling::take_stdout()?);
    let answer = enumerate(api, driver);
    serde_json::to_writer(stdout, &answer)?;
    tooling::exit_at_once()
}

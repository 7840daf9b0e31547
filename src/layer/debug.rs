//! Our debug messenger, which prints what the driver and the lower layers say.

use std::ffi::{c_char, c_void};

use ash::vk;

use super::guard::guarded;
use crate::ffi::{command, text_at};
use crate::log::Log;
use crate::policy::{Debug, LogLevel};

type Severity = vk::DebugUtilsMessageSeverityFlagsEXT;
type ReportFlags = vk::DebugReportFlagsEXT;

/// Errors and warnings are shown at any log level: our messenger stops validation's own printing.
const SEVERITIES: [(&str, LogLevel, Severity, ReportFlags); 5] = [
    ("error", LogLevel::Off, Severity::ERROR, ReportFlags::ERROR),
    (
        "warning",
        LogLevel::Off,
        Severity::WARNING,
        ReportFlags::WARNING,
    ),
    (
        "warning",
        LogLevel::Off,
        Severity::WARNING,
        ReportFlags::PERFORMANCE_WARNING,
    ),
    (
        "info",
        LogLevel::Info,
        Severity::INFO,
        ReportFlags::INFORMATION,
    ),
    (
        "verbose",
        LogLevel::Debug,
        Severity::VERBOSE,
        ReportFlags::DEBUG,
    ),
];

/// # Safety
/// `log` is the one given to `Listener::new`, and `texts` are null or C strings.
unsafe fn relay(log: *mut c_void, severity: Option<&str>, texts: [*const c_char; 2]) -> vk::Bool32 {
    // SAFETY: the caller's promise.
    let (log, [source, message]) = unsafe {
        (
            &*log.cast::<Log>(),
            texts.map(|text| text_at(text).unwrap_or_default()),
        )
    };
    guarded(log, "messenger", || {
        let text = format!("{} [{source}] {message}", severity.unwrap_or("message"));
        text.lines().for_each(|line| log.line(line));
    });
    // True would make the program's call fail.
    vk::FALSE
}

unsafe extern "system" fn on_message(
    severity: Severity,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    log: *mut c_void,
) -> vk::Bool32 {
    let word = SEVERITIES
        .iter()
        .find(|row| severity.contains(row.2))
        .map(|row| row.0);
    // SAFETY: Vulkan's contract.
    unsafe { relay(log, word, [(*data).p_message_id_name, (*data).p_message]) }
}

unsafe extern "system" fn on_report(
    flags: ReportFlags,
    _: vk::DebugReportObjectTypeEXT,
    _object: u64,
    _location: usize,
    _code: i32,
    source: *const c_char,
    message: *const c_char,
    log: *mut c_void,
) -> vk::Bool32 {
    let word = SEVERITIES
        .iter()
        .find(|row| flags.contains(row.3))
        .map(|row| row.0);
    // SAFETY: Vulkan's contract.
    unsafe { relay(log, word, [source, message]) }
}

/// The description of a messenger.
#[derive(Clone, Copy)]
pub enum Listener {
    Utils(vk::DebugUtilsMessengerCreateInfoEXT<'static>),
    Report(vk::DebugReportCallbackCreateInfoEXT<'static>),
}

pub enum Messenger {
    Utils(
        vk::DebugUtilsMessengerEXT,
        vk::PFN_vkDestroyDebugUtilsMessengerEXT,
    ),
    Report(
        vk::DebugReportCallbackEXT,
        vk::PFN_vkDestroyDebugReportCallbackEXT,
    ),
}

impl Listener {
    /// `log` must stay where it is until the instance is destroyed.
    pub fn new(mode: Debug, log: &Log) -> Option<Self> {
        let shown = SEVERITIES.iter().filter(|row| log.shows(row.1));
        let (severities, flags) = shown
            .fold((Severity::empty(), ReportFlags::empty()), |sum, row| {
                (sum.0 | row.2, sum.1 | row.3)
            });
        let log = std::ptr::from_ref(log).cast_mut().cast();
        type Kind = vk::DebugUtilsMessageTypeFlagsEXT;
        match mode {
            Debug::Off => None,
            Debug::Utils => Some(Self::Utils(
                vk::DebugUtilsMessengerCreateInfoEXT::default()
                    .message_severity(severities)
                    .message_type(Kind::GENERAL | Kind::VALIDATION | Kind::PERFORMANCE)
                    .pfn_user_callback(Some(on_message))
                    .user_data(log),
            )),
            Debug::Report => Some(Self::Report(
                vk::DebugReportCallbackCreateInfoEXT::default()
                    .flags(flags)
                    .pfn_callback(Some(on_report))
                    .user_data(log),
            )),
        }
    }

    /// Puts this in front of a chain, and returns the new head.
    pub fn chain_before(&mut self, chain: *const c_void) -> *const c_void {
        match self {
            Self::Utils(info) => {
                info.p_next = chain;
                std::ptr::from_ref(info).cast()
            }
            Self::Report(info) => {
                info.p_next = chain;
                std::ptr::from_ref(info).cast()
            }
        }
    }

    /// # Safety
    /// `instance` is valid for `lookup` and has the debug extension; `allocator` is valid or null.
    pub unsafe fn attach(
        mut self,
        lookup: vk::PFN_vkGetInstanceProcAddr,
        instance: vk::Instance,
        allocator: *const vk::AllocationCallbacks<'_>,
    ) -> Option<Messenger> {
        self.chain_before(std::ptr::null());
        // SAFETY: the caller's promise; each name is that of its type.
        unsafe {
            match self {
                Self::Utils(info) => {
                    let create: vk::PFN_vkCreateDebugUtilsMessengerEXT =
                        command(lookup, instance, c"vkCreateDebugUtilsMessengerEXT")?;
                    let destroy = command(lookup, instance, c"vkDestroyDebugUtilsMessengerEXT")?;
                    let mut handle = vk::DebugUtilsMessengerEXT::null();
                    create(instance, &info, allocator, &mut handle)
                        .result()
                        .ok()?;
                    Some(Messenger::Utils(handle, destroy))
                }
                Self::Report(info) => {
                    let create: vk::PFN_vkCreateDebugReportCallbackEXT =
                        command(lookup, instance, c"vkCreateDebugReportCallbackEXT")?;
                    let destroy = command(lookup, instance, c"vkDestroyDebugReportCallbackEXT")?;
                    let mut handle = vk::DebugReportCallbackEXT::null();
                    create(instance, &info, allocator, &mut handle)
                        .result()
                        .ok()?;
                    Some(Messenger::Report(handle, destroy))
                }
            }
        }
    }
}

impl Messenger {
    /// # Safety
    /// It is called once, with the instance and a compatible allocator of `attach`.
    pub unsafe fn detach(
        &self,
        instance: vk::Instance,
        allocator: *const vk::AllocationCallbacks<'_>,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Utils(handle, destroy) => destroy(instance, *handle, allocator),
                Self::Report(handle, destroy) => destroy(instance, *handle, allocator),
            }
        }
    }
}

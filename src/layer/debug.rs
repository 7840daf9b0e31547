//! Our debug messenger, which prints what the driver and the lower layers say.

use std::ffi::{c_char, c_void};
use std::ptr::null;
use std::sync::Arc;

use ash::vk;

use super::guard::guarded;
use crate::core::policy::{Debug, LogLevel};
use crate::system::ffi::{command, text_at};
use crate::system::log::Log;

type MessageSeverity = vk::DebugUtilsMessageSeverityFlagsEXT;
type MessageTypes = vk::DebugUtilsMessageTypeFlagsEXT;
type ReportFlags = vk::DebugReportFlagsEXT;

/// One grade of message, as each of the two extensions names it.
struct Grade {
    word: &'static str,
    shown_from: LogLevel,
    severity: MessageSeverity,
    flags: ReportFlags,
}

/// Errors and warnings are shown at any log level: our messenger stops validation's own printing.
const GRADES: [Grade; 5] = [
    Grade {
        word: "error",
        shown_from: LogLevel::Off,
        severity: MessageSeverity::ERROR,
        flags: ReportFlags::ERROR,
    },
    Grade {
        word: "warning",
        shown_from: LogLevel::Off,
        severity: MessageSeverity::WARNING,
        flags: ReportFlags::WARNING,
    },
    Grade {
        word: "warning",
        shown_from: LogLevel::Off,
        severity: MessageSeverity::WARNING,
        flags: ReportFlags::PERFORMANCE_WARNING,
    },
    Grade {
        word: "info",
        shown_from: LogLevel::Info,
        severity: MessageSeverity::INFO,
        flags: ReportFlags::INFORMATION,
    },
    Grade {
        word: "verbose",
        shown_from: LogLevel::Debug,
        severity: MessageSeverity::VERBOSE,
        flags: ReportFlags::DEBUG,
    },
];

/// # Safety
/// `log` is that of a live `Listener`, and the two texts are null or C strings.
unsafe fn relay(
    log: *mut c_void,
    grade: Option<&Grade>,
    source: *const c_char,
    message: *const c_char,
) -> vk::Bool32 {
    // SAFETY: the caller's promise.
    let log = unsafe { &*log.cast::<Log>() };
    guarded(log, "messenger", || {
        // SAFETY: the caller's promise.
        let source = unsafe { text_at(source) }.unwrap_or_default();
        // SAFETY: the caller's promise.
        let message = unsafe { text_at(message) }.unwrap_or_default();
        let word = grade.map_or("message", |grade| grade.word);
        for line in format!("{word} [{source}] {message}").lines() {
            log.line(line);
        }
    });
    // True would make the program's call fail.
    vk::FALSE
}

unsafe extern "system" fn on_message(
    severity: MessageSeverity,
    _: MessageTypes,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    log: *mut c_void,
) -> vk::Bool32 {
    let grade = GRADES
        .iter()
        .find(|grade| severity.contains(grade.severity));
    // SAFETY: Vulkan's contract.
    unsafe { relay(log, grade, (*data).p_message_id_name, (*data).p_message) }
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
    let grade = GRADES.iter().find(|grade| flags.contains(grade.flags));
    // SAFETY: Vulkan's contract.
    unsafe { relay(log, grade, source, message) }
}

/// The description of a messenger, and the log that its callback writes to. It must be kept until the
/// instance that it was given to is destroyed.
pub struct Listener {
    info: CreateInfo,
    _log: Arc<Log>,
}

enum CreateInfo {
    Utils(vk::DebugUtilsMessengerCreateInfoEXT<'static>),
    Report(vk::DebugReportCallbackCreateInfoEXT<'static>),
}

/// A live messenger, and the command that destroys it.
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
    pub fn new(mode: Debug, log: Arc<Log>) -> Option<Self> {
        let mut severities = MessageSeverity::empty();
        let mut flags = ReportFlags::empty();
        for grade in GRADES.iter().filter(|grade| log.shows(grade.shown_from)) {
            severities |= grade.severity;
            flags |= grade.flags;
        }
        let user_data = Arc::as_ptr(&log).cast_mut().cast();
        let info = match mode {
            Debug::Off => return None,
            Debug::Utils => CreateInfo::Utils(
                vk::DebugUtilsMessengerCreateInfoEXT::default()
                    .message_severity(severities)
                    .message_type(
                        MessageTypes::GENERAL
                            | MessageTypes::VALIDATION
                            | MessageTypes::PERFORMANCE,
                    )
                    .pfn_user_callback(Some(on_message))
                    .user_data(user_data),
            ),
            Debug::Report => CreateInfo::Report(
                vk::DebugReportCallbackCreateInfoEXT::default()
                    .flags(flags)
                    .pfn_callback(Some(on_report))
                    .user_data(user_data),
            ),
        };
        Some(Self { info, _log: log })
    }

    /// Puts this in front of a chain, and returns the new head.
    pub fn chain_before(&mut self, chain: *const c_void) -> *const c_void {
        match &mut self.info {
            CreateInfo::Utils(info) => {
                info.p_next = chain;
                std::ptr::from_ref(info).cast()
            }
            CreateInfo::Report(info) => {
                info.p_next = chain;
                std::ptr::from_ref(info).cast()
            }
        }
    }

    /// # Safety
    /// `instance` is valid for `lookup`, has the debug extension, and does not outlive this listener.
    /// `allocator` is valid or null.
    pub unsafe fn attach(
        &self,
        lookup: vk::PFN_vkGetInstanceProcAddr,
        instance: vk::Instance,
        allocator: *const vk::AllocationCallbacks<'_>,
    ) -> Option<Messenger> {
        match self.info {
            // SAFETY: the caller's promise.
            CreateInfo::Utils(info) => unsafe { attach_utils(info, lookup, instance, allocator) },
            // SAFETY: the caller's promise.
            CreateInfo::Report(info) => unsafe { attach_report(info, lookup, instance, allocator) },
        }
    }
}

/// # Safety
/// As for `Listener::attach`.
unsafe fn attach_utils(
    mut info: vk::DebugUtilsMessengerCreateInfoEXT<'_>,
    lookup: vk::PFN_vkGetInstanceProcAddr,
    instance: vk::Instance,
    allocator: *const vk::AllocationCallbacks<'_>,
) -> Option<Messenger> {
    // SAFETY: the caller's promise, and the name is that of the type.
    let create: vk::PFN_vkCreateDebugUtilsMessengerEXT =
        unsafe { command(lookup, instance, c"vkCreateDebugUtilsMessengerEXT") }?;
    // SAFETY: as above.
    let destroy = unsafe { command(lookup, instance, c"vkDestroyDebugUtilsMessengerEXT") }?;
    info.p_next = null();
    let mut handle = vk::DebugUtilsMessengerEXT::null();
    // SAFETY: the caller's promise.
    let result = unsafe { create(instance, &info, allocator, &mut handle) };
    if result != vk::Result::SUCCESS {
        return None;
    }
    Some(Messenger::Utils(handle, destroy))
}

/// # Safety
/// As for `Listener::attach`.
unsafe fn attach_report(
    mut info: vk::DebugReportCallbackCreateInfoEXT<'_>,
    lookup: vk::PFN_vkGetInstanceProcAddr,
    instance: vk::Instance,
    allocator: *const vk::AllocationCallbacks<'_>,
) -> Option<Messenger> {
    // SAFETY: the caller's promise, and the name is that of the type.
    let create: vk::PFN_vkCreateDebugReportCallbackEXT =
        unsafe { command(lookup, instance, c"vkCreateDebugReportCallbackEXT") }?;
    // SAFETY: as above.
    let destroy = unsafe { command(lookup, instance, c"vkDestroyDebugReportCallbackEXT") }?;
    info.p_next = null();
    let mut handle = vk::DebugReportCallbackEXT::null();
    // SAFETY: the caller's promise.
    let result = unsafe { create(instance, &info, allocator, &mut handle) };
    if result != vk::Result::SUCCESS {
        return None;
    }
    Some(Messenger::Report(handle, destroy))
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

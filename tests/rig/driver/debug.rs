//! The debug extensions, with room for one listener.

use std::ffi::{CStr, c_void};
use std::sync::Mutex;

use ash::vk;

type Listener = Box<dyn Fn(&CStr) + Send>;

static LISTENER: Mutex<Option<Listener>> = Mutex::new(None);

unsafe fn listen(handle: *mut u64, listener: Listener) -> vk::Result {
    *LISTENER.lock().unwrap() = Some(listener);
    *handle = 1;
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn create_messenger(
    _: vk::Instance,
    info: *const vk::DebugUtilsMessengerCreateInfoEXT<'_>,
    _: *const c_void,
    handle: *mut u64,
) -> vk::Result {
    let (callback, data) = (
        (*info).pfn_user_callback.unwrap(),
        (*info).p_user_data as usize,
    );
    let listener = move |text: &CStr| {
        let message = vk::DebugUtilsMessengerCallbackDataEXT::default()
            .message_id_name(c"utils")
            .message(text);
        callback(
            vk::DebugUtilsMessageSeverityFlagsEXT::WARNING,
            vk::DebugUtilsMessageTypeFlagsEXT::GENERAL,
            &message,
            data as _,
        );
    };
    listen(handle, Box::new(listener))
}

pub unsafe extern "system" fn create_callback(
    _: vk::Instance,
    info: *const vk::DebugReportCallbackCreateInfoEXT<'_>,
    _: *const c_void,
    handle: *mut u64,
) -> vk::Result {
    let (callback, data) = ((*info).pfn_callback.unwrap(), (*info).p_user_data as usize);
    let listener = move |text: &CStr| {
        callback(
            vk::DebugReportFlagsEXT::WARNING,
            vk::DebugReportObjectTypeEXT::UNKNOWN,
            0,
            0,
            0,
            c"report".as_ptr(),
            text.as_ptr(),
            data as _,
        );
    };
    listen(handle, Box::new(listener))
}

pub unsafe extern "system" fn destroy() {
    *LISTENER.lock().unwrap() = None;
}

pub fn say(text: &CStr) {
    LISTENER
        .lock()
        .unwrap()
        .iter()
        .for_each(|listener| listener(text));
}

//! The loader, and one instance.

use std::ffi::{CString, c_char};

use ash::vk;

use crate::Job;

pub struct Loader {
    pub entry: ash::Entry,
    destroy_device: vk::PFN_vkDestroyDevice,
    _library: libloading::Library,
}

impl Loader {
    pub unsafe fn open() -> Self {
        let library = libloading::Library::new(crate::platform::LOADER).unwrap();
        let get_instance_proc_addr = *library.get("vkGetInstanceProcAddr").unwrap();
        Self {
            entry: ash::Entry::from_static_fn(ash::StaticFn {
                get_instance_proc_addr,
            }),
            destroy_device: *library.get("vkDestroyDevice").unwrap(),
            _library: library,
        }
    }
}

pub struct Session {
    pub instance: ash::Instance,
    pub allocator: Option<vk::AllocationCallbacks<'static>>,
    destroy_device: vk::PFN_vkDestroyDevice,
}

pub fn c_string(text: &str) -> CString {
    CString::new(text).unwrap()
}

fn pointers(names: &[CString]) -> Vec<*const c_char> {
    names.iter().map(|name| name.as_ptr()).collect()
}

impl Session {
    pub unsafe fn start(loader: &Loader, job: &Job) -> Result<Self, vk::Result> {
        match job.query.as_deref() {
            Some("version") => drop(loader.entry.try_enumerate_instance_version()?),
            Some("layers") => drop(loader.entry.enumerate_instance_layer_properties()?),
            Some(_) => drop(loader.entry.enumerate_instance_extension_properties(None)?),
            None => {}
        }
        job.sets_later
            .iter()
            .for_each(|(name, value)| std::env::set_var(name, value));
        let [name, engine] = [&job.name, &job.engine].map(|text| text.as_deref().map(c_string));
        let mut application = vk::ApplicationInfo::default().api_version(vk::make_api_version(
            0,
            1,
            job.api.unwrap_or(0),
            0,
        ));
        application.p_application_name =
            name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr());
        application.p_engine_name = engine
            .as_ref()
            .map_or(std::ptr::null(), |name| name.as_ptr());
        let layers: Vec<CString> = job.layers.iter().map(|name| c_string(name)).collect();
        let mut extensions: Vec<CString> = job
            .instance_extensions
            .iter()
            .map(|name| c_string(name))
            .collect();
        if job.thorough && job.api.unwrap_or(0) == 0 {
            extensions.push(ash::khr::device_group_creation::NAME.into());
        }
        let (layers, extensions) = (pointers(&layers), pointers(&extensions));
        let mut info = vk::InstanceCreateInfo::default()
            .enabled_layer_names(&layers)
            .enabled_extension_names(&extensions);
        if job.api.is_some() {
            info = info.application_info(&application);
        }
        let allocator = job.allocator.then(crate::allocator::callbacks);
        Ok(Self {
            instance: loader.entry.create_instance(&info, allocator.as_ref())?,
            allocator,
            destroy_device: loader.destroy_device,
        })
    }

    pub fn raw_allocator(&self) -> *const vk::AllocationCallbacks<'static> {
        self.allocator
            .as_ref()
            .map_or(std::ptr::null(), std::ptr::from_ref)
    }

    /// Without vkGetDeviceProcAddr, which on loader 1.3.239 crashes while another thread destroys an instance.
    pub unsafe fn destroy(&self, device: vk::Device) {
        (self.destroy_device)(device, self.raw_allocator());
    }

    /// Counts and fills once. Unlike ash, it does not loop on `VK_INCOMPLETE`.
    pub unsafe fn devices(&self) -> Result<Vec<vk::PhysicalDevice>, vk::Result> {
        let call = self.instance.fp_v1_0().enumerate_physical_devices;
        let mut count = 0;
        call(self.instance.handle(), &mut count, std::ptr::null_mut()).result()?;
        let mut devices = vec![vk::PhysicalDevice::null(); count as usize];
        call(self.instance.handle(), &mut count, devices.as_mut_ptr()).result()?;
        devices.truncate(count as usize);
        Ok(devices)
    }

    /// The simulated driver's label for a device, which it keeps in the cache UUID; else its name.
    pub unsafe fn label(&self, device: vk::PhysicalDevice) -> String {
        let properties = self.instance.get_physical_device_properties(device);
        let uuid = String::from_utf8_lossy(&properties.pipeline_cache_uuid)
            .trim_end_matches('\0')
            .to_owned();
        let is_simulated = properties.limits.max_image_dimension2_d == 0;
        if is_simulated {
            uuid
        } else {
            properties
                .device_name_as_c_str()
                .unwrap()
                .to_string_lossy()
                .into_owned()
        }
    }

    pub unsafe fn labels(&self) -> Vec<String> {
        self.devices()
            .unwrap()
            .into_iter()
            .map(|device| self.label(device))
            .collect()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        unsafe { self.instance.destroy_instance(self.allocator.as_ref()) };
    }
}

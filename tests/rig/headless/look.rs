//! One instance's life: list, create, compute, destroy.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use ash::vk::{self, Handle};
use serde_json::{Value, json};

use crate::Job;
use crate::session::{Loader, Session, c_string};

/// Calls with every array length, and checks the count, the result, and that no slot too many is written.
pub unsafe fn with_each_length<T: Clone, Key: PartialEq + std::fmt::Debug>(
    blank: T,
    key: impl Fn(&T) -> Key,
    call: impl Fn(&mut u32, *mut T) -> vk::Result,
) -> Vec<T> {
    let mut total = 0;
    assert_eq!(call(&mut total, null_mut()), vk::Result::SUCCESS);
    let mut whole: Vec<T> = Vec::new();
    for room in (0..=total + 1).rev() {
        let (mut items, mut count) = (vec![blank.clone(); total as usize + 2], room);
        let result = call(&mut count, items.as_mut_ptr());
        assert_eq!(
            (count, result),
            (
                room.min(total),
                if room < total {
                    vk::Result::INCOMPLETE
                } else {
                    vk::Result::SUCCESS
                }
            )
        );
        assert!(
            items
                .split_off(count as usize)
                .iter()
                .all(|item| key(item) == key(&blank)),
            "a slot past the count was written"
        );
        if room > total {
            whole = items;
        } else {
            assert!(
                items
                    .iter()
                    .zip(&whole)
                    .all(|(item, expected)| key(item) == key(expected)),
                "a short list is no prefix"
            );
        }
    }
    whole
}

unsafe fn groups(loader: &Loader, session: &Session, job: &Job) -> Value {
    let handle = session.instance.handle();
    let call = match job.api.unwrap_or(0) {
        0 => {
            ash::khr::device_group_creation::Instance::new(&loader.entry, &session.instance)
                .fp()
                .enumerate_physical_device_groups_khr
        }
        _ => session.instance.fp_v1_1().enumerate_physical_device_groups,
    };
    if let Err(error) = call(handle, &mut 0, null_mut()).result() {
        return json!(error.as_raw());
    }
    let key = |group: &vk::PhysicalDeviceGroupProperties<'_>| {
        (
            group.s_type.as_raw(),
            group.physical_devices_as_slice().to_vec(),
        )
    };
    let groups = with_each_length(
        vk::PhysicalDeviceGroupProperties::default(),
        key,
        |count, out| call(handle, count, out),
    );
    assert!(
        groups
            .iter()
            .all(|group| group.physical_device_count > 1 || group.subset_allocation == vk::FALSE)
    );
    groups
        .iter()
        .map(|group| {
            group
                .physical_devices_as_slice()
                .iter()
                .map(|device| session.label(*device))
                .collect::<Value>()
        })
        .collect()
}

unsafe fn tools(session: &Session, device: vk::PhysicalDevice) -> Value {
    let call = session
        .instance
        .fp_v1_3()
        .get_physical_device_tool_properties;
    let tools = with_each_length(
        vk::PhysicalDeviceToolProperties::default(),
        |tool| tool.name,
        |count, out| call(device, count, out),
    );
    let text = |text: Result<&CStr, _>| text.map(|text| text.to_string_lossy().into_owned()).ok();
    tools
        .iter()
        .map(|tool| {
            json!([
                text(tool.name_as_c_str()),
                text(tool.layer_as_c_str()),
                tool.purposes.as_raw()
            ])
        })
        .collect()
}

/// The file name of the library that a command lies in.
unsafe fn home_of(command: vk::PFN_vkVoidFunction) -> Option<String> {
    Some(
        crate::platform::library_at(command? as *const _)
            .rsplit(['/', '\\'])
            .next()?
            .to_owned(),
    )
}

unsafe fn answers_without_instance(entry: &ash::Entry) -> Result<Value, vk::Result> {
    let text = |name: &[c_char]| CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned();
    let version = entry.try_enumerate_instance_version()?.unwrap_or_default();
    let layers = entry.enumerate_instance_layer_properties()?;
    let extensions = entry.enumerate_instance_extension_properties(None)?;
    Ok(json!({
        "version": [vk::api_version_major(version), vk::api_version_minor(version), vk::api_version_patch(version)],
        "layers": Vec::from_iter(layers.iter().map(|layer| text(&layer.layer_name))),
        "extensions": Vec::from_iter(extensions.iter().map(|it| text(&it.extension_name))),
    }))
}

unsafe fn use_instance(loader: &Loader, job: &Job, report: &mut Value) -> Result<(), vk::Result> {
    if job.all_queries {
        report["queries"] = answers_without_instance(&loader.entry)?;
    }
    let session = Session::start(loader, job)?;
    let instance = &session.instance;
    if job.thorough {
        report["groups"] = groups(loader, &session, job);
    }
    let devices = session.devices()?;
    report["devices"] = devices
        .iter()
        .map(|device| session.label(*device))
        .collect();
    if job.thorough {
        let call = instance.fp_v1_0().enumerate_physical_devices;
        let blank = vk::PhysicalDevice::from_raw(0xdead);
        assert_eq!(
            with_each_length(
                blank,
                |device| *device,
                |count, out| call(instance.handle(), count, out)
            ),
            devices
        );
    }
    if job.tools {
        report["tools"] = tools(&session, devices[job.device]);
    }
    if job.figures {
        let ask = |device: &vk::PhysicalDevice| {
            crate::figures::by_form(&loader.entry, instance, *device, job)
        };
        report["figures"] = devices.iter().map(ask).collect();
    }
    if let Some(wanted) = &job.offers {
        let entry = &loader.entry;
        let ask = || {
            devices
                .iter()
                .map(|device| crate::offer::offer(entry, &session, *device, wanted))
                .collect::<Value>()
        };
        report["offers"] = ask();
        std::thread::scope(|scope| {
            for _ in 0..8 {
                // Listing again makes the layer work on its state meanwhile.
                scope.spawn(|| {
                    (0..10).for_each(|_| {
                        assert!(session.devices().is_ok() && ask() == report["offers"])
                    })
                });
            }
        });
    }
    if let Some(wanted) = &job.glance {
        report["glance"] = crate::offer::glance(&session, devices[job.device], wanted, job.api)?;
    }
    if let Some(wanted) = &job.takes_all {
        report["taken"] = crate::offer::take_all(&session, devices[job.device], wanted)?;
    }
    for request in &job.requests {
        let device = ash::Device::load(
            instance.fp_v1_0(),
            request.create(&session, &devices, job.device)?,
        );
        for name in &job.resolve {
            let for_instance = loader
                .entry
                .get_instance_proc_addr(instance.handle(), c_string(name).as_ptr());
            let for_device =
                instance.get_device_proc_addr(device.handle(), c_string(name).as_ptr());
            report["resolved"][name] =
                json!({ "instance": home_of(for_instance), "device": home_of(for_device) });
        }
        if let Some(shader) = &job.shader {
            report["numbers"] = crate::compute::run(
                instance,
                devices[job.device],
                &device,
                shader,
                job.only_compiles,
            );
        }
        device.destroy_device(session.allocator.as_ref());
    }
    Ok(())
}

pub unsafe fn look(loader: &Loader, job: &Job) -> Value {
    let mut report = json!({ "devices": [] });
    report["result"] = json!(
        use_instance(loader, job, &mut report)
            .err()
            .unwrap_or(vk::Result::SUCCESS)
            .as_raw()
    );
    report
}

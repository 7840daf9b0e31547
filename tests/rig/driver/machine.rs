//! The fixture: which devices there are, and which faults to inject.

use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use ash::vk;
use serde::Deserialize;

use crate::features::{BASIC_EXTENSIONS, FEATURES, Offer};
use crate::platform;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gpu {
    pub model: String,
    report: u32,
    pub name: String,
    /// Replaces the name; 256 of them leave no terminator.
    pub name_bytes: Vec<u8>,
    pub r#type: String,
    pub id: [u32; 2],
    pub api: [u32; 3],
    /// `VkDriverId`, packed version and `driverInfo`.
    pub driver: (i32, u32, String),
    pub heaps: Vec<i64>,
    pub heap_count: Option<u32>,
    /// The MiB of each heap that are in use, by VK_EXT_memory_budget.
    pub usage: u64,
    pub bus: Option<u32>,
    /// The byte that fills the UUID; by default it follows from the bus.
    pub uuid: Option<u8>,
    pub luid: Option<u8>,
    /// N for `cardN` and `renderD<128+N>`.
    pub card: Option<i64>,
    pub group: Option<u32>,
    /// Features and extensions to remove, to add, and to advertise but refuse.
    lacks: Vec<String>,
    has: Vec<String>,
    pub refuses: Vec<String>,
    pub refusal: Option<i32>,
    /// What listing its extensions fails with.
    pub extensions_error: Option<i32>,
    /// Made-up extensions fill the list to this length.
    extension_count: usize,
    #[serde(skip)]
    pub extensions: Vec<vk::ExtensionProperties>,
}

/// The `nth` call of a command, from 1, gives `result`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fault {
    call: String,
    nth: usize,
    result: i32,
    #[serde(default)]
    forever: bool,
    /// Counting calls are spared.
    #[serde(default)]
    fills_only: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Machine {
    device: Vec<Gpu>,
    /// The devices while SIM_REPLUGGED is set. They take over the handles of the first list.
    replugged: Vec<Gpu>,
    /// As with NVIDIA's driver, there is no device if a list of EGL's vendors lacks this name.
    egl_vendor: Option<String>,
    /// There is no device while this variable is set.
    hidden_if_set: Option<String>,
    fail: Option<Fault>,
    /// Entry points that the driver lacks.
    pub missing: Vec<String>,
    /// This many counting calls report one item too few.
    undercounts: usize,
    /// Crash when the devices are listed.
    pub crash: bool,
    /// The same, but only while this variable is set.
    pub crash_if_set: Option<String>,
    /// Never return from listing the devices.
    pub hang: bool,
    /// Log each question about a device.
    pub logs_queries: bool,
}

impl Gpu {
    pub fn offers(&self, name: &str, offer: Offer) -> bool {
        let lacks = self
            .lacks
            .iter()
            .any(|lacked| lacked == name || (lacked == "everything" && offer == Offer::SmallTypes));
        self.has.iter().any(|had| had == name) || (offer != Offer::OnRequest && !lacks)
    }

    pub fn supports(&self, feature: &str) -> bool {
        FEATURES
            .iter()
            .any(|row| row.name == feature && self.offers(feature, row.offer))
    }

    pub fn lists(&self, extension: &str) -> bool {
        self.extensions.iter().any(|listed| {
            listed
                .extension_name_as_c_str()
                .is_ok_and(|name| name.to_bytes() == extension.as_bytes())
        })
    }

    /// `model@bus`, which is also the pipeline-cache UUID, so that even a Vulkan 1.0 program can tell twins apart.
    pub fn label(&self) -> String {
        self.bus
            .map_or(self.model.clone(), |bus| format!("{}@{bus}", self.model))
    }

    fn list_extensions(&mut self) {
        let located = [
            self.bus.map(|_| "VK_EXT_pci_bus_info"),
            self.card.map(|_| "VK_EXT_physical_device_drm"),
        ];
        let usual = BASIC_EXTENSIONS
            .into_iter()
            .filter(|name| self.offers(name, Offer::Always))
            .chain(located.into_iter().flatten());
        let mut names: Vec<String> = usual
            .map(str::to_owned)
            .chain(
                self.has
                    .iter()
                    .filter(|name| name.starts_with("VK_"))
                    .cloned(),
            )
            .collect();
        // Real drivers list VK_EXT_pci_bus_info about three quarters of the way down.
        let real = names.len();
        names.extend((real..self.extension_count).map(|index| format!("VK_EXT_simulated_{index}")));
        let before = (names.len() - real) * 3 / 4;
        names.rotate_right(before);
        self.extensions = names.iter().map(|name| extension(name)).collect();
    }
}

pub fn extension(name: &str) -> vk::ExtensionProperties {
    let mut properties = vk::ExtensionProperties {
        spec_version: 1,
        ..Default::default()
    };
    fill(&mut properties.extension_name, name.as_bytes());
    properties
}

pub fn fill(text: &mut [std::ffi::c_char], bytes: &[u8]) {
    text.fill(0);
    text.iter_mut()
        .zip(bytes)
        .for_each(|(slot, byte)| *slot = *byte as _);
}

fn own_path() -> String {
    platform::library_at(own_path as *const _)
}

fn load() -> Machine {
    // Unloading would leak the fixture, and reset the count of calls.
    platform::pin(&own_path());
    let models: toml::Table = include_str!("../../fixtures/models.toml").parse().unwrap();
    let mut fixture: toml::Table = std::fs::read_to_string(own_path() + ".toml")
        .unwrap()
        .parse()
        .unwrap();
    let lists = fixture
        .iter_mut()
        .filter(|(key, _)| matches!(key.as_str(), "device" | "replugged"));
    for device in lists.flat_map(|(_, list)| list.as_array_mut().unwrap()) {
        let mut merged = models[device["model"].as_str().unwrap()]
            .as_table()
            .unwrap()
            .clone();
        merged.extend(device.as_table().unwrap().clone());
        *device = merged.into();
    }
    let mut machine: Machine = fixture.try_into().unwrap();
    machine
        .device
        .iter_mut()
        .chain(&mut machine.replugged)
        .for_each(Gpu::list_extensions);
    machine
}

pub fn machine() -> &'static Machine {
    static MACHINE: OnceLock<Machine> = OnceLock::new();
    MACHINE.get_or_init(load)
}

impl Machine {
    pub fn gpus(&self) -> &[Gpu] {
        if self
            .hidden_if_set
            .as_ref()
            .and_then(std::env::var_os)
            .is_some()
        {
            return &[];
        }
        let egl_vendors = std::env::var("__EGL_VENDOR_LIBRARY_FILENAMES");
        if let (Some(vendor), Ok(files)) = (&self.egl_vendor, egl_vendors)
            && !files.contains(vendor)
        {
            return &[];
        }
        if !self.replugged.is_empty() && std::env::var_os("SIM_REPLUGGED").is_some() {
            &self.replugged
        } else {
            &self.device
        }
    }

    pub fn slots(&self) -> usize {
        self.device.len().max(self.replugged.len())
    }

    pub fn fault(&self, call: &str, is_counting: bool) -> Option<vk::Result> {
        static CALLS: AtomicUsize = AtomicUsize::new(1);
        let fault = self
            .fail
            .as_ref()
            .filter(|fault| fault.call == call && !(is_counting && fault.fills_only))?;
        let nth = CALLS.fetch_add(1, Ordering::Relaxed);
        (nth == fault.nth || (fault.forever && nth > fault.nth)).then(|| {
            record(serde_json::json!({ "event": "fault" }));
            vk::Result::from_raw(fault.result)
        })
    }

    pub fn undercounts_now(&self) -> bool {
        static COUNTS: AtomicUsize = AtomicUsize::new(0);
        self.undercounts > 0 && COUNTS.fetch_add(1, Ordering::Relaxed) < self.undercounts
    }
}

/// Only if the log exists, so that benchmarks and stress tests write nothing.
pub fn is_recording() -> bool {
    static IS_RECORDING: OnceLock<bool> = OnceLock::new();
    *IS_RECORDING.get_or_init(|| std::fs::exists(own_path() + ".log").unwrap_or(false))
}

pub fn record(event: serde_json::Value) {
    if is_recording() {
        let mut log = std::fs::File::options()
            .append(true)
            .open(own_path() + ".log")
            .unwrap();
        log.write_all(format!("{event}\n").as_bytes()).unwrap();
    }
}

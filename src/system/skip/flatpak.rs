//! Makes a Flatpak's inventory from the devices of a program that has loaded every driver.
//!
//! The command cannot inspect a runtime's drivers, and the layer cannot tell which library gave a device. But
//! a runtime has only the usual drivers, under their usual names.

use std::path::Path;

use super::store::{library_named_by, stamped};
use crate::core::device::names::driver::{ANV, HASVK, LAVAPIPE, NVIDIA, NVK, RADV};
use crate::core::device::{Device, DeviceInfo};
use crate::core::loader::LoaderVersion;
use crate::core::skip::inventory::{Icd, IcdManifest, IcdStatus, Inventory, gpus_in};
use crate::core::text::file_name;
use crate::system::manifests::DRIVERS;
use crate::system::platform::{self, OWN};

const SOFTWARE: &str = "libvulkan_lvp.so";
/// A device is that of the first driver that it has.
const LIBRARIES: [(u32, &str); 6] = [
    (NVIDIA, "libGLX_nvidia.so.0"),
    (RADV, "libvulkan_radeon.so"),
    (HASVK, "libvulkan_intel_hasvk.so"),
    (ANV, "libvulkan_intel.so"),
    (NVK, "libvulkan_nouveau.so"),
    (LAVAPIPE, SOFTWARE),
];

fn is_from(library: &str, device: &DeviceInfo) -> bool {
    let own = LIBRARIES.iter().find(|(id, _)| device.has_driver(*id));
    own.is_some_and(|(_, name)| *name == library)
}

fn read_manifest(path: &Path) -> IcdManifest {
    let names = library_named_by(path).unwrap_or_default();
    let library = Path::new(&names);
    IcdManifest {
        file: stamped(path),
        library: library.is_absolute().then(|| stamped(library)),
        names,
    }
}

/// `None` unless each GPU has a device, since a layer may have hidden one, and each device has a driver.
pub fn inventory_of(mut seen: Vec<DeviceInfo>) -> Option<Inventory> {
    let machine = platform::machine_stamp();
    let addresses: Vec<String> = seen
        .iter()
        .flat_map(|it| Some(it.pci?.to_string()))
        .collect();
    let has_device = |gpu: &Vec<&str>| addresses.iter().any(|address| address == gpu[0]);
    if !gpus_in(&machine).iter().all(has_device) {
        return None;
    }
    let paths = DRIVERS.paths(&OWN);
    let mut manifests: Vec<IcdManifest> = paths.iter().map(|path| read_manifest(path)).collect();
    let mut drivers = Vec::new();
    while let Some(first) = manifests.first() {
        let library = file_name(&first.names).to_owned();
        let devices = Vec::from_iter(seen.extract_if(.., |device| is_from(&library, device)));
        // It has its device on every machine.
        if library == SOFTWARE && devices.is_empty() {
            return None;
        }
        let own = manifests.extract_if(.., |it| file_name(&it.names) == library);
        drivers.push(Icd {
            manifests: own.collect(),
            outcome: IcdStatus::Devices(devices),
        });
    }
    seen.is_empty().then_some(Inventory {
        // An older one only ignores the filter.
        loader: LoaderVersion::HAS_DRIVER_FILTERS,
        bitness: usize::BITS,
        machine,
        has_idle_gpu: false,
        drivers,
    })
}

//! Compares the GPUs on the PCI bus with Vulkan's devices.

use vkpick::core::device::ids::Pci;
use vkpick::core::device::names::vendor;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::record::DeviceRecord;
use vkpick::core::text::{joined, word_for};
use vkpick::system::platform::{PciGpu, tooling};

use crate::diagnostic::{Diagnostic, Kind};

/// Other vendors' GPUs, such as a server's management console, have no Vulkan driver to install.
const VENDORS_WITH_DRIVERS: [u32; 3] = [vendor::AMD, vendor::INTEL, vendor::NVIDIA];

/// By address, or by model for a device whose address is not known.
fn is_at(gpu: &PciGpu, address: Option<Pci>, ids: (u32, u32)) -> bool {
    match address {
        Some(address) => address == gpu.address,
        None => ids == (gpu.vendor_id, gpu.device_id),
    }
}

pub fn has_device(gpu: &PciGpu, devices: &[DeviceInfo]) -> bool {
    let ids = |device: &DeviceInfo| (device.identity.vendor_id, device.identity.device_id);
    devices
        .iter()
        .any(|device| is_at(gpu, device.pci(), ids(device)))
}

fn should_have_device(gpu: &PciGpu) -> bool {
    // A card on vfio-pci is set aside for a virtual machine.
    let is_set_aside = gpu.kernel_driver.as_deref() == Some("vfio-pci");
    VENDORS_WITH_DRIVERS.contains(&gpu.vendor_id) && !is_set_aside
}

/// The GPUs on the bus that should have a Vulkan device, and have none.
pub fn gpus_without_device(devices: &[DeviceInfo]) -> Vec<PciGpu> {
    let mut gpus = tooling::pci_gpus();
    gpus.retain(|gpu| should_have_device(gpu) && !has_device(gpu, devices));
    gpus
}

/// The same, among the devices that reached running programs.
pub fn gpus_without_record(devices: &[&DeviceRecord]) -> Vec<PciGpu> {
    let mut gpus = gpus_without_device(&[]);
    gpus.retain(|gpu| {
        !devices
            .iter()
            .any(|device| is_at(gpu, device.pci, device.ids))
    });
    gpus
}

/// The start of a sentence, as in "the amd GPU at 0000:03:00.0 (1002:744c) has".
pub fn describe(gpus: &[PciGpu]) -> String {
    let name = |gpu: &PciGpu| {
        let vendor = word_for(vendor::WORDS, &gpu.vendor_id).unwrap_or_default();
        format!(
            "the {vendor} GPU at {} ({:04x}:{:04x})",
            gpu.address, gpu.vendor_id, gpu.device_id
        )
    };
    let verb = if gpus.len() == 1 { "has" } else { "have" };
    format!("{} {verb}", joined(gpus.iter().map(name), " and "))
}

/// The one line that the commands other than `doctor` have for such GPUs.
pub fn remark_on(gpus: &[PciGpu]) -> Option<Diagnostic> {
    if gpus.is_empty() {
        return None;
    }
    let cause = format!("{} no Vulkan device", describe(gpus));
    Some(
        Kind::MissingGpu
            .note(cause)
            .cure("`vkpick doctor` looks for the cause"),
    )
}

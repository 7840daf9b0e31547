//! Compares the GPUs on the PCI bus with Vulkan's devices.

use vkpick::core::device::names::vendor;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::system::platform::{PciGpu, tooling};

/// Other vendors' GPUs, such as a server's management console, have no Vulkan driver to install.
const VENDORS_WITH_DRIVERS: [u32; 3] = [vendor::AMD, vendor::INTEL, vendor::NVIDIA];

fn is_device_of(gpu: &PciGpu, device: &DeviceInfo) -> bool {
    let identity = &device.identity;
    match device.pci() {
        Some(address) => address == gpu.address,
        None => identity.vendor_id == gpu.vendor_id && identity.device_id == gpu.device_id,
    }
}

fn should_have_device(gpu: &PciGpu) -> bool {
    // A card on vfio-pci is set aside for a virtual machine.
    let is_set_aside = gpu.kernel_driver.as_deref() == Some("vfio-pci");
    VENDORS_WITH_DRIVERS.contains(&gpu.vendor_id) && !is_set_aside
}

/// The GPUs on the bus that should have a Vulkan device, and have none.
pub fn gpus_without_device(devices: &[DeviceInfo]) -> impl Iterator<Item = PciGpu> {
    tooling::pci_gpus()
        .into_iter()
        .filter(should_have_device)
        .filter(|gpu| !devices.iter().any(|device| is_device_of(gpu, device)))
}

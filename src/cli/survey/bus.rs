//! Compares the GPUs on the PCI bus with Vulkan's devices.

use vkpick::device::names::vendor;
use vkpick::device::{Device, Record};
use vkpick::platform::{PciGpu, tooling};

/// Other vendors' GPUs, such as a server's management console, have no Vulkan driver to install.
const VENDORS_WITH_DRIVERS: [u32; 3] = [vendor::AMD, vendor::INTEL, vendor::NVIDIA];

/// The GPUs on the bus that should have a Vulkan device, and have none.
pub fn gpus_without_device(devices: &[Record]) -> impl Iterator<Item = PciGpu> {
    tooling::pci_gpus().into_iter().filter(|gpu| {
        let is_it = |device: &Record| match device.pci() {
            Some(address) => address == gpu.address,
            None => {
                (device.identity.vendor_id, device.identity.device_id)
                    == (gpu.vendor_id, gpu.device_id)
            }
        };
        // A card on vfio-pci is set aside for a virtual machine.
        !devices.iter().any(is_it)
            && gpu.kernel_driver.as_deref() != Some("vfio-pci")
            && VENDORS_WITH_DRIVERS.contains(&gpu.vendor_id)
    })
}

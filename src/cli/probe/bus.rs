//! Compares the GPUs that the kernel knows of with Vulkan's devices.

use vkpick::core::device::ids::Pci;
use vkpick::core::device::{Device, DeviceInfo};
use vkpick::core::text::joined;
use vkpick::system::platform::{PciGpu, tooling};

use super::families::Family;
use crate::diagnostic::{Diagnostic, Kind};

const NVIDIA: &str = "10de:";
/// Those whose GPUs always have a Vulkan driver, and report their own IDs through it.
const PC_VENDORS: [&str; 3] = ["1002:", "8086:", NVIDIA];
/// They set a card aside for a virtual machine.
const PLACEHOLDERS: [&str; 2] = ["vfio-pci", "pci-stub"];

/// A GPU, with or without a Vulkan driver.
pub struct Gpu {
    /// Its PCI address, or else its name on the board.
    place: String,
    pub address: Option<Pci>,
    /// As `Family` has them.
    pub ids: String,
    pub kernel_driver: Option<String>,
}

fn as_text((vendor_id, device_id): (u32, u32)) -> String {
    format!("{vendor_id:04x}:{device_id:04x}")
}

pub fn ids_of(device: &DeviceInfo) -> String {
    as_text((device.identity.vendor_id, device.identity.device_id))
}

impl From<PciGpu> for Gpu {
    fn from(gpu: PciGpu) -> Self {
        Self {
            place: gpu.address.to_string(),
            address: Some(gpu.address),
            ids: as_text((gpu.vendor_id, gpu.device_id)),
            kernel_driver: gpu.kernel_driver,
        }
    }
}

impl Gpu {
    /// The row for its kernel driver, or else its first.
    pub fn family(&self) -> Option<&'static Family> {
        let bound = self.kernel_driver.as_deref().unwrap_or_default();
        let fitting = Family::all_for(&self.ids).find(|family| family.works_with(bound));
        fitting.or_else(|| Family::all_for(&self.ids).next())
    }

    pub fn is_a_pcs(&self) -> bool {
        PC_VENDORS.iter().any(|vendor| self.ids.starts_with(vendor))
    }

    /// By address, or by model where one is not known.
    fn is_at(&self, address: Option<Pci>, ids: &str) -> bool {
        match address.zip(self.address) {
            Some((theirs, own)) => theirs == own,
            None => ids.starts_with(&self.ids),
        }
    }

    /// Any other than a PC's counts as missing only while there is no hardware device at all.
    pub fn is_among(&self, devices: &[DeviceInfo]) -> bool {
        devices.iter().any(|device| {
            self.is_at(device.pci(), &ids_of(device)) || !(self.is_a_pcs() || device.is_software())
        })
    }
}

fn on_pci_bus() -> Vec<Gpu> {
    let mut gpus: Vec<Gpu> = tooling::pci_gpus().into_iter().map(Gpu::from).collect();
    // A container may not show the bus.
    if let Some(node) = tooling::nvidia_nodes().first()
        && !gpus.iter().any(|gpu| gpu.ids.starts_with(NVIDIA))
    {
        gpus.push(Gpu {
            place: node.display().to_string(),
            address: None,
            ids: NVIDIA.to_owned(),
            kernel_driver: Some("nvidia".to_owned()),
        });
    }
    gpus.retain(|gpu| !PLACEHOLDERS.contains(&gpu.kernel_driver.as_deref().unwrap_or_default()));
    gpus
}

/// Those of boards, of virtual machines and of other vendors.
pub fn other_gpus() -> Vec<Gpu> {
    let mut gpus = on_pci_bus();
    gpus.retain(|gpu| !gpu.is_a_pcs());
    for (place, ids, kernel_driver) in tooling::board_devices() {
        if place.ends_with(".gpu") || Family::all_for(&ids).next().is_some() {
            gpus.push(Gpu {
                place,
                address: None,
                ids,
                kernel_driver,
            });
        }
    }
    gpus
}

/// The GPUs that should have a Vulkan device, and have none. Beside a PC's GPU, any other is only a console.
pub fn gpus_without_device(devices: &[DeviceInfo]) -> Vec<Gpu> {
    let mut gpus = on_pci_bus();
    gpus.retain(|gpu| gpu.is_a_pcs() && !gpu.is_among(devices));
    if gpus.is_empty() && devices.iter().all(Device::is_software) {
        gpus = other_gpus();
        gpus.retain(|gpu| gpu.family().is_some_and(|family| !family.driver.is_empty()));
    }
    gpus
}

pub fn lacks_all_of_nvidias(devices: &[DeviceInfo]) -> bool {
    let has_card = on_pci_bus().iter().any(|gpu| gpu.ids.starts_with(NVIDIA));
    has_card && !devices.iter().any(|it| ids_of(it).starts_with(NVIDIA))
}

/// The start of a sentence, as in "the amd GPU at 0000:03:00.0 (1002:744c, kernel driver amdgpu) has".
pub fn describe(gpus: &[Gpu]) -> String {
    let name = |gpu: &Gpu| {
        let family = gpu.family().map(|family| format!("{} ", family.name));
        let bound = gpu
            .kernel_driver
            .as_ref()
            .map(|name| format!(", kernel driver {name}"));
        format!(
            "the {}GPU at {} ({}{})",
            family.unwrap_or_default(),
            gpu.place,
            gpu.ids.trim_end_matches(':'),
            bound.unwrap_or_default()
        )
    };
    let verb = if gpus.len() == 1 { "has" } else { "have" };
    format!("{} {verb}", joined(gpus.iter().map(name), " and "))
}

/// The one line that the commands other than `doctor` have for such GPUs.
pub fn remark_on(gpus: &[Gpu]) -> Option<Diagnostic> {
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

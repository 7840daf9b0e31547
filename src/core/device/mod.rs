//! The facts about one Vulkan device.

pub mod ids;
mod info;
pub mod names;
mod version;

use super::registry::{Api, Extension, Feature};
use ids::{Node, Pci, Uuid};
pub use info::DeviceInfo;
use names::{DeviceType, driver, vendor};
pub use version::DriverVersion;

/// The facts that are cheap to ask for. Together they tell one device from another.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Identity {
    pub name: String,
    pub device_type: DeviceType,
    pub vendor_id: u32,
    pub device_id: u32,
    pub api_version: u32,
    pub driver_version: u32,
    pub pipeline_cache_uuid: Uuid,
    pub uuid: Option<Uuid>,
    pub luid: Option<[u8; 8]>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Driver {
    /// A `VkDriverId`.
    pub id: u32,
    pub info: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Heap {
    pub size: u64,
    pub is_device_local: bool,
}

/// What is connected to a GPU, whether that is on or off. A later kind is a stronger claim to the desktop.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum Screen {
    #[default]
    None,
    Monitor,
    /// A built-in one, as a laptop's.
    Panel,
}

/// A source of facts that never change once given.
///
/// The layer's source asks the driver on first use, so a fact that no rule needs costs nothing.
pub trait Device {
    fn identity(&self) -> &Identity;
    fn driver(&self) -> Option<&Driver>;
    fn pci(&self) -> Option<Pci>;
    fn nodes(&self) -> &[Node];
    /// The sum of the device-local heaps, in bytes.
    fn memory(&self) -> u64;
    fn heaps(&self) -> Vec<Heap>;
    /// `maxMemoryAllocationSize`; `None` if the device is too old to say.
    fn max_allocation(&self) -> Option<u64>;
    fn extensions(&self) -> Vec<String>;
    fn lists_extension(&self, name: &str) -> bool;
    fn supports(&self, feature: &Feature) -> bool;
    /// `robustBufferAccessUpdateAfterBind`, the one property that decides which features may be combined.
    fn is_robust_after_bind(&self) -> bool;
    /// `None` if the system cannot tell.
    fn display(&self) -> Option<bool>;
    fn screen(&self) -> Screen;
    fn is_boot_device(&self) -> bool;
    /// Whether its driver has been asked for its extensions in vain. Most facts are then mere blanks.
    fn has_failed(&self) -> bool;
    fn name(&self) -> &str {
        &self.identity().name
    }

    fn is_of_type(&self, wanted: DeviceType) -> bool {
        self.identity().device_type == wanted
    }

    fn api(&self) -> Api {
        Api::from_packed(self.identity().api_version)
    }

    /// Major, minor and patch.
    fn api_numbers(&self) -> [u32; 3] {
        let without_variant = self.identity().api_version & 0x1fff_ffff;
        version::unpack(without_variant)
    }

    fn driver_id(&self) -> Option<u32> {
        self.driver().map(|driver| driver.id)
    }

    fn has_driver(&self, id: u32) -> bool {
        if id != driver::HASVK {
            return self.driver_id() == Some(id);
        }
        let device_id = self.identity().device_id;
        let is_old_intel = driver::HASVK_DEVICES
            .iter()
            .any(|ids| ids.contains(&device_id));
        self.driver_id() == Some(driver::ANV) && is_old_intel
    }

    fn driver_version(&self) -> DriverVersion {
        DriverVersion::new(self.identity(), self.driver())
    }

    /// The vendor of the hardware. Honeykrisp reports Mesa's vendor ID for Apple's GPUs.
    fn vendor(&self) -> u32 {
        match self.identity().vendor_id {
            vendor::MESA if self.driver_id() == Some(driver::HONEYKRISP) => vendor::APPLE,
            id => id,
        }
    }

    /// The name counts too, because Venus passes a software device on under its own driver ID.
    fn is_software(&self) -> bool {
        self.identity().device_type == DeviceType::Cpu
            || self.name().contains("llvmpipe")
            || self.name().contains("SwiftShader")
            || matches!(
                self.driver_id(),
                Some(driver::LAVAPIPE | driver::SWIFTSHADER | driver::APE)
            )
    }

    fn drives_display(&self) -> bool {
        self.display() == Some(true)
    }

    fn is_translated(&self) -> bool {
        self.driver_id()
            .is_some_and(|id| driver::TRANSLATING.contains(&id))
    }

    /// Rounded, because drivers keep back a little, and not the same amount on identical cards.
    fn memory_gib(&self) -> u64 {
        rounded_gib(self.memory())
    }

    fn has_extension(&self, name: &str) -> bool {
        Extension::named(name).is_some_and(|known| known.is_core_in(self.api()))
            || self.lists_extension(name)
    }
}

pub fn rounded_gib(bytes: u64) -> u64 {
    const GIB: u64 = 1 << 30;
    bytes.saturating_add(GIB / 2) / GIB
}
